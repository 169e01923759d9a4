"""A model as the way to load it, which is all that a worker is sent."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from textsiege.bench.plugins.loading import Plugin
from textsiege.core.tasks.base import Task
from textsiege.core.tasks.tagging import Tagging
from textsiege.core.text import Text
from textsiege.core.victim import Victim
from textsiege.defenders.base import Defender
from textsiege.defenders.composition import victim_of
from textsiege.defenders.model import io
from textsiege.defenders.model.classifier import Classifier
from textsiege.defenders.model.heads import SEQUENCE, Head
from textsiege.defenders.victims.answering import AnsweringFunction
from textsiege.defenders.victims.answers import giving_tables
from textsiege.defenders.victims.external import Function
from textsiege.defenders.victims.function import FunctionVictim
from textsiege.defenders.victims.linking_function import LinkingFunction
from textsiege.defenders.victims.tagging_function import TaggingFunction

from .deployed import LanguageModel, ServedModel
from .folders import Stamp, model_files, stamp_of

CHANGED = "its files changed during the run. Run again"
OTHER_ON_IMPORT = (
    "it gives other scores each time that it is imported. Load a stored model in its file, or seed "
    "its training"
)


class StoredModel(NamedTuple):
    folder: Path
    max_length: int | None = None
    columns: list[int] | None = None
    stamp: Stamp = ()  # of a folder that others may write to
    head: Head = SEQUENCE
    builder: Defender | None = None  # the plug-in whose layers it has
    base: Path | None = None  # if `folder` holds an adapter

    def load(self, device: str) -> Classifier:
        build = self.builder.build if self.builder else None
        classifier = io.load(self.folder, self.max_length, self.head, build, self.base)
        self.check_unchanged()
        classifier.columns = self.columns
        return classifier.to(device)

    def check_unchanged(self) -> None:
        if self.stamp and stamp_of(*self._folders) != self.stamp:
            raise io.ModelError(CHANGED)

    @property
    def weight_bytes(self) -> int:
        weights = (file for each in self._folders for file in model_files(each, ["*.safetensors"]))
        return sum(file.stat().st_size for file in weights)

    @property
    def _folders(self) -> list[Path]:
        return [self.folder, self.base] if self.base else [self.folder]


@dataclass(frozen=True)
class DefendedModel:
    stored: StoredModel
    defender: Defender
    probes: Sequence[Text]

    def load(self, device: str) -> Victim:
        return victim_of(self.defender, self.stored.load(device), self.probes)

    @property
    def weight_bytes(self) -> int:
        return self.stored.weight_bytes


@dataclass(frozen=True)
class FunctionModel:
    source: Plugin | Function  # one that is only in memory cannot go to a worker
    probes: Sequence[Text]
    columns: list[int] | None = None
    fingerprint: list[Any] | None = None  # its logits on the probes, unless they vary
    classes: Sequence[str] = ()  # the data's, which name its columns unless it does
    positive: str | None = None  # of a detector
    weight_bytes = 0

    @property
    def function(self) -> Function:
        return Function.of(self.source.found) if isinstance(self.source, Plugin) else self.source

    def load(self, device: str) -> Victim:
        source = self.function
        scores = giving_tables(source.scores, source.classes or self.classes, self.positive)
        victim = FunctionVictim(
            scores, self.probes, None, self.columns, source.randomised, source.behind
        )
        if self.fingerprint and not np.allclose(
            victim.logits(self.probes), self.fingerprint, rtol=1e-3, atol=1e-3
        ):
            raise io.ModelError(OTHER_ON_IMPORT)
        return victim


@dataclass(frozen=True, kw_only=True)
class AnsweringModel(FunctionModel):
    """A function that tags or links."""

    task: Task

    def load(self, device: str) -> AnsweringFunction:
        kind = TaggingFunction if isinstance(self.task, Tagging) else LinkingFunction
        victim = kind(self.function.scores, self.probes, self.task)
        stored = [answer for answer, _ in self.fingerprint or ()]
        if stored and victim.answers(victim.probes) != stored:
            raise io.ModelError(OTHER_ON_IMPORT)
        return victim


Loadable = StoredModel | DefendedModel | FunctionModel | LanguageModel | ServedModel
