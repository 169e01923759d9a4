"""Any model under test, behind defences that only rewrite or split a text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from textsiege.bench.specs.base import Description, VictimSpec
from textsiege.core.task import Task
from textsiege.core.victim import Victim
from textsiege.defenders.methods.filters import Filter, Windows, filtered
from textsiege.tasks.data.dataset import Dataset
from textsiege.victims.drift import Drift, Success
from textsiege.victims.filtered import FilteredVictim


@dataclass(frozen=True)
class FilteredSpec(VictimSpec):
    inner: VictimSpec
    filters: tuple[Filter, ...]
    task: Task

    @property
    def unfiltered(self) -> VictimSpec:
        return self.inner

    @property
    def is_remote(self) -> bool:
        return self.inner.is_remote

    @property
    def is_portable(self) -> bool:
        return self.inner.is_portable

    def load(self, device: str) -> Victim:
        splits = any(isinstance(each, Windows) for each in self.filters)
        parts = partial(filtered, self.filters)
        return FilteredVictim(self.inner.load(device), parts, self.task, splits)

    def fingerprint(self, settings: dict[str, Any]) -> dict[str, Any]:
        return self.inner.fingerprint(settings)

    def describe(self, dataset: Dataset) -> Description:
        return self.inner.describe(dataset)

    @property
    def gives_scores(self) -> bool:
        return self.inner.gives_scores

    @property
    def folders(self) -> tuple[Path, ...]:
        return self.inner.folders

    def in_folders(self, folders: Sequence[Path]) -> Self:
        return replace(self, inner=self.inner.in_folders(folders))

    def check_unchanged(self) -> None:
        self.inner.check_unchanged()

    @property
    def answers_file(self) -> Path | None:
        return self.inner.answers_file

    def drift(self, dataset: Dataset, successes: Sequence[Success] = ()) -> Drift:
        """Without the successes, which the model itself was never shown."""
        return self.inner.drift(dataset)


def behind(filters: tuple[Filter, ...], spec: VictimSpec, task: Task) -> VictimSpec:
    return FilteredSpec(spec, filters, task) if filters else spec
