"""The keys of a stored config that a report reads. The full schema would import its plug-ins."""

from typing import Any

from msgspec import Struct


class _Named(Struct):
    name: str
    kind: str


class ReportedTraining(Struct):
    backbone: str
    epochs: int
    batch_size: int
    learning_rate: float
    layers: int | None = None


class _Threat(Struct):
    preset: str


class _Resources(Struct):
    set: str


class _Data(Struct):
    source: str | None = None
    train: str | list[str] | None = None
    validation: str | None = None
    test: str | None = None


class _MainData(_Data, kw_only=True):
    sample: int


class _TestSet(_Data, kw_only=True):
    name: str


class ReportedConfig(Struct):
    seeds: list[int]
    data: _MainData
    model: dict[str, Any]  # a `ReportedTraining`, if the row is trained here
    threat: _Threat
    resources: _Resources
    defenders: list[_Named]
    attacks: list[_Named]
    test_sets: list[_TestSet]
