"""What must be true of a stored record, whoever wrote it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from textsiege.attackers.adapter.resource_sets import Resources
from textsiege.attackers.base import Edit, Target
from textsiege.attackers.checks.limits import check_limits
from textsiege.attackers.checks.prediction import PredictionChecker
from textsiege.attackers.scopes.fences import fence_for
from textsiege.attackers.settings import Settings
from textsiege.bench.data.dataset import example_id
from textsiege.bench.store.records import checksum, has_answers, text_of
from textsiege.core.examples import Answer, Example
from textsiege.core.lexicon import Lexicon
from textsiege.core.spans import Spans
from textsiege.core.task import Task
from textsiege.core.text import Text
from textsiege.core.victim import Victim
from textsiege.reports.manifest import DataEntry
from textsiege.reports.run_data import Record, final_label

TIE = 1e-4  # in logits: another device may round a closer call the other way


@dataclass
class RecordChecker:
    victim: Victim
    resources: Resources
    predictions: pd.DataFrame
    data: DataEntry
    task: Task

    def faults(
        self, records: dict[int, Record], cell: str, settings: Settings
    ) -> Iterator[tuple[int, str]]:
        """The first fault of each record that has one, by its line number."""
        for number, record in records.items():
            if fault := self._misplaced(record, cell) or self._wrong(record, settings):
                yield number, fault
            elif "checksum" in record and record["checksum"] != checksum(record):
                yield number, "it was edited: its checksum does not match"
        self.resources.forget()

    @cached_property
    def _clean(self) -> pd.DataFrame:
        return self.predictions.set_index("example")

    def _target(self, record: Record) -> Target:
        field = self.data.attack_index
        example = Example("", text_of(record), record["label"], _spans(record.get("spans")) or ())
        return Target.of(example, record.get("example_seed", 0), field, self.task)

    def _misplaced(self, record: Record, cell: str) -> str | None:
        text = self._target(record).text
        example = record["example"]
        if record["cell"] != cell:
            return "it belongs to another cell"
        if example not in self._clean.index:
            return "the model has no stored prediction for its example"
        if not any(
            example.endswith(example_id(text, copies)) for copies in range(len(self._clean))
        ):
            return "its text is not that of its example"
        if record["label"] != self._clean.at[example, "label"]:
            return "its label is not that of its example"
        return None

    def _wrong(self, record: Record, settings: Settings) -> str | None:
        target = self._target(record)
        outcome = record["outcome"]
        if (outcome == "success") != (record["adversarial"] is not None):
            return f'its outcome "{outcome}" does not go with its adversarial text'
        if outcome == "error":
            return None
        if not has_answers(record, self.task) or self.task.is_right(
            record["prediction"], final_label(record)
        ) != (outcome == "failed"):
            return f'its outcome "{outcome}" does not go with its prediction'
        clean = target.label if outcome == "success" else record["prediction"]
        answer = self._other_than(clean, target.text, target, "clean")
        # A success does not store its clean answer, and a task may have several right ones.
        if answer is not None and not (outcome == "success" and target.is_right(answer)):
            return f"the model gives class {answer} to the original text, not {clean}"
        stored = self._clean.at[record["example"], "prediction"]
        if (
            stored is not None
            and not self.victim.is_random
            and self._other_than(stored, target.text, target, "clean") is not None
        ):
            return "the stored clean prediction for its example is not the model's"
        if record["queries"] > settings.query_budget(record["words"]):
            return "it spends more queries than its budget"
        claims = [
            claim for claim in (record, *record.get("stages", ())) if claim["outcome"] == "success"
        ]
        faults = (self._void_success(record | claim, target, settings) for claim in claims)
        return next(filter(None, faults), None)

    def _void_success(self, record: Record, target: Target, settings: Settings) -> str | None:
        original = target.attacked
        adversarial = record["adversarial"]
        claimed = record["prediction"]
        limits = settings.of_stage(record.get("stage"))
        if limits is None:
            return "its stage is none of its attack's"
        if links := record.get("adversarial_links"):  # of swapped names, which only the data has
            target = replace(target, task=replace(self.task, lexicon=Lexicon(links=links)))
        fence = fence_for(target, limits)
        if breach := fence.breach(adversarial):
            return breach
        answer = self._other_than(claimed, fence.for_victim(adversarial), target, target.seed)
        if answer is not None:
            return f"the model gives class {answer} to the adversarial text, not {claimed}"
        if not all(map(_is_edit, record["edits"])):
            return "its edits are not [position, old, new]"
        start = original[: record.get("window")]
        rest = original[len(start) :]
        if not adversarial.endswith(rest):
            return "its edits do not give its text"
        if fence.is_right(claimed, adversarial):
            return f"the model gives the true class, {claimed}, to the adversarial text"
        if record.get("adversarial_label") != fence.gold(adversarial):
            return "its adversarial_label is not what its edits make of its label"
        if _spans(record.get("adversarial_spans")) != fence.spans(adversarial):
            return "its spans are not where its edits leave them"
        edits = [Edit(*edit) for edit in record["edits"]]
        edited = adversarial.removesuffix(rest)
        return check_limits(start, edited, edits, limits, self.resources, fence)

    def _other_than(
        self, claimed: Answer, text: Text, target: Target, occasion: object
    ) -> Answer | None:
        """The answer that the victim gives, if it is not the claimed one."""
        if self.victim.is_random:
            checker = PredictionChecker(self.victim.logits, self.victim.drawn)
            answer = checker.prediction(text, target, occasion)
            return None if answer == claimed else answer
        logits = self.victim.logits([text])[0]
        return None if self.task.could_decide(logits, claimed, TIE) else self.task.decide(logits)


def _spans(stored: list[list[int]] | None) -> Spans | None:
    return None if stored is None else tuple((start, stop) for start, stop in stored)


def _is_edit(value: Any) -> bool:
    return isinstance(value, list) and list(map(type, value)) == [int, str, str]
