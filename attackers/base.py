"""What an attack is given: one example, as a target."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple

from textsiege.core.examples import Answer, Example
from textsiege.core.records import Edit
from textsiege.core.spans import MARKER, Spans, unmarked
from textsiege.core.task import Task
from textsiege.core.text import Text, field_of, with_field

Score = Literal["log-odds", "probability", "margin"]  # what a search raises


class ResourceError(ValueError):
    """An attack needs something that is not installed or not downloaded."""


class TransferText(NamedTuple):
    """An adversarial text that was found against another model."""

    text: str
    edits: Sequence[Edit]
    stage: str | None = None
    window: int | None = None


@dataclass(frozen=True)
class Target:
    """One example to attack. A search sees only the attacked field of a pair."""

    text: Text
    label: Answer
    seed: int
    field: int = 0
    _: KW_ONLY
    task: Task
    spans: Spans = ()  # protected, in `attacked`
    transfer_texts: tuple[TransferText, ...] | None = ()  # None if an error left them unknown

    @classmethod
    def of(cls, example: Example, seed: int, field: int, task: Task) -> "Target":
        return cls(example.text, example.label, seed, field, task=task, spans=example.spans)

    def is_right(self, answer: Answer) -> bool:
        return self.task.answers.is_right(answer, self.label)

    @property
    def is_marked(self) -> bool:
        may_be = self.spans and self.task.attacks.marked_spans
        return bool(may_be and MARKER.search(field_of(self.text, self.field)))

    @property
    def attacked(self) -> str:
        """The text that is edited, without any markers, which an attacker never sees."""
        text = field_of(self.text, self.field)
        return unmarked(text)[0] if self.is_marked else text

    def with_attacked(self, replacement: str) -> Text:
        return with_field(self.text, self.field, replacement)
