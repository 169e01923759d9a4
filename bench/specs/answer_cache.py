"""Which stored answers of a function or a server a run may go on with.

Nothing shows that such a victim is still the same. So its answers, and the results that rest on
them, serve only to finish an unfinished run, or while the user keeps its `version`.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self
from uuid import uuid4

from msgspec.structs import replace

from textsiege.bench.config.schema import Config
from textsiege.bench.store.folder import RunFolder
from textsiege.core.manifest import ModelEntry
from textsiege.reports.run_data import RunData
from textsiege.victims.answer_store import AnswerStore
from textsiege.victims.drift import Success

CHANGED = "its answers have changed since they were stored, so it is attacked again."


@dataclass
class AnswerCache:
    folder: RunFolder | None = None
    asks: bool = False  # whether a server may be contacted, and an answer stored
    retry_errors: bool = False
    defenders: frozenset[str] = frozenset()  # the names in the config

    @classmethod
    def of(cls, folder: RunFolder, config: Config, retry_errors: bool, asks: bool) -> Self:
        return cls(folder, asks, retry_errors, frozenset(entry.name for entry in config.defenders))

    def store_for(self, address: str, version: str | None) -> AnswerStore:
        """The victim's latest store if it may be reused, or else a new one."""
        files = self.folder.answers.glob(f"{address}-*.sqlite") if self.folder else ()
        latest = max(files, default=None)
        if latest and (version or (self._is_unfinished and self._rows_of(latest.stem))):
            return AnswerStore(latest)
        return self.new_store(address)

    def new_store(self, address: str) -> AnswerStore:
        name = f"{address}-{time.time_ns():016x}{uuid4().hex[:6]}.sqlite"
        return AnswerStore(self.folder.answers / name if self.folder else Path(name))

    def retire(self, path: Path) -> None:
        """Keep the file, and put an empty one after it."""
        self.new_store(path.stem.partition("-")[0]).create()

    def successes(self, store: AnswerStore) -> list[Success]:
        """Those of the folder's last run that rest on these answers."""
        models = self._rows_of(store.path.stem)
        return [each for model in models if self._last for each in _successes(self._last, model)]

    @cached_property
    def _last(self) -> RunData | None:
        return self.folder.read() if self.folder and self.folder.has_manifest() else None

    def _rows_of(self, answers: str) -> list[ModelEntry]:
        if self._last is None:
            return []
        manifest = self._last.manifest
        return [m for m in manifest.models if manifest.defender(m.defender).answers == answers]

    @cached_property
    def _is_unfinished(self) -> bool:
        """A row that failed does not count, or a run with one would never be over."""
        if (run := self._last) is None:
            return False
        models = (model for model in run.manifest.models if model.defender in self.defenders)
        return any(self._lacks_work(run, model) for model in models if not model.failure)

    def _lacks_work(self, run: RunData, model: ModelEntry) -> bool:
        tables = [run.predictions[model.predictions]]
        tables += [run.test_sets[each.predictions] for each in model.test_sets]
        cells = run.manifest.cells_of(model)
        records = [record for cell in cells for record in run.sample_records(cell)]
        if any(table.empty for table in tables) or None in records:
            return True
        has_errors = any(table["error"].any() for table in tables) or any(
            record and record.outcome == "error" for record in records
        )
        return self.retry_errors and has_errors


def _successes(run: RunData, model: ModelEntry) -> Iterator[Success]:
    """In the order that they were found. A marked text is left out: its record has no markers."""
    profile = run.profiles.get(model.predictions)
    is_filtered = "with" in run.manifest.defender(model.defender).settings
    if not profile or profile.get("unsteady") or is_filtered:
        return
    task = run.task.answers.with_rule(profile)
    for cell in run.manifest.cells_of(model):
        for record in run.records[cell.key].values():
            for success in record.successes if record.marked is None else ():
                attacked = replace(success, **{run.manifest.data.attack_field: success.adversarial})
                yield Success(attacked.victim_text, success.prediction, task)
