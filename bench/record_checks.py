"""What must be true of a stored record, whoever wrote it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from textsiege.attackers.base import Edit, Target, Victim
from textsiege.attackers.judge import broken_limit
from textsiege.attackers.resources import Resources
from textsiege.attackers.settings import Settings

from .dataset import example_id
from .records import Record, checksum, text_of

TIE = 1e-4  # in logits: another device may round a closer call the other way


@dataclass
class RecordChecker:
    victim: Victim
    resources: Resources
    predictions: pd.DataFrame
    data: dict[str, Any]  # the manifest's

    def faults(
        self, records: dict[int, Record], cell: str, settings: Settings
    ) -> Iterator[tuple[int, str]]:
        """The first fault of each record that has one, by its line number."""
        for number, record in records.items():
            if fault := self._misplaced(record, cell) or self._wrong(record, settings):
                yield number, fault
            elif record.get("checksum", checksum(record)) != checksum(record):
                yield number, "it was edited: its checksum does not match"
        self.resources.forget()

    @cached_property
    def _clean(self) -> pd.DataFrame:
        return self.predictions.set_index("example")

    def _target(self, record: Record) -> Target:
        field = int(self.data["attack_field"] == "text_pair")
        return Target(text_of(record), record["label"], 0, field)

    def _misplaced(self, record: Record, cell: str) -> str | None:
        text, example = self._target(record).text, record["example"]
        if record["cell"] != cell:
            return "it belongs to another cell"
        if example not in self._clean.index:
            return "the model has no stored prediction for its example"
        if all(example_id(text, copies) != example for copies in range(len(self._clean))):
            return "its text is not that of its example"
        if record["label"] != self._clean.loc[example, "label"]:
            return "its label is not that of its example"
        return None

    def _wrong(self, record: Record, settings: Settings) -> str | None:
        target, outcome = self._target(record), record["outcome"]
        if (outcome == "success") != (record["adversarial"] is not None):
            return f'its outcome "{outcome}" does not go with its adversarial text'
        if outcome == "error":
            return None
        clean = record["prediction"] if outcome == "skipped" else target.label
        if (record["prediction"] == target.label) != (outcome == "failed"):
            return f'its outcome "{outcome}" does not go with its prediction'
        logits = self.victim.logits([target.text])[0]
        if not _gives(logits, clean):
            return f"the model gives class {logits.argmax()} to the original text, not {clean}"
        if (stored := self._clean.loc[record["example"], "prediction"]) >= 0 and not _gives(
            logits, stored
        ):
            return "the stored clean prediction for its example is not the model's"
        if (per_word := settings.queries_per_word) and record["queries"] > max(
            1, per_word * record["words"]
        ):
            return "it spends more queries than its budget"
        return self._void_success(record, target, settings) if outcome == "success" else None

    def _void_success(self, record: Record, target: Target, settings: Settings) -> str | None:
        original, adversarial = target.attacked, record["adversarial"]
        logits = self.victim.logits([target.with_attacked(adversarial)])[0]
        if not _gives(logits, record["prediction"]):
            return (
                f"the model gives class {logits.argmax()} to the adversarial text, "
                f"not {record['prediction']}"
            )
        if not all(map(_is_edit, record["edits"])):
            return "its edits are not [position, old, new]"
        start = original[: record.get("window")]
        if not adversarial.endswith(rest := original[len(start) :]):
            return "its edits do not give its text"
        edits = [Edit(*edit) for edit in record["edits"]]
        return broken_limit(start, adversarial.removesuffix(rest), edits, settings, self.resources)


def _is_edit(value: Any) -> bool:
    return isinstance(value, list) and list(map(type, value)) == [int, str, str]


def _gives(logits: np.ndarray, prediction: int | None) -> bool:
    return prediction in range(len(logits)) and logits[prediction] >= logits.max() - TIE
