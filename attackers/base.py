"""The plain values that enter and leave an attack."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from textsiege.core.examples import Answer, Example
from textsiege.core.spans import MARKER, Spans, unmarked
from textsiege.core.task import Task
from textsiege.core.text import Text, field_of
from textsiege.tasks.classification.task import Classification

ANY_CLASSES = Classification()  # a search never needs their names


class ResourceError(ValueError):
    """An attack needs something that is not installed or not downloaded."""


class Edit(NamedTuple):
    position: int  # of the word, in the text as the edits before it left it
    old: str
    new: str


class Candidate(NamedTuple):
    """A text that a search proposes. It is a success only once the checks have passed it."""

    text: str
    edits: tuple[Edit, ...]


class TransferText(NamedTuple):
    """An adversarial text that was found elsewhere."""

    text: str
    edits: tuple[Edit, ...]
    stage: str | None = None
    window: int | None = None


@dataclass(frozen=True)
class Target:
    """One example to attack. A search sees only the attacked field of a pair."""

    text: Text
    label: Answer
    seed: int
    field: int = 0
    transfer_texts: tuple[TransferText, ...] | None = ()  # None if an error left them unknown
    task: Task = ANY_CLASSES
    spans: Spans = ()  # protected, in `attacked`

    @classmethod
    def of(cls, example: Example, seed: int, field: int, task: Task) -> "Target":
        return cls(example.text, example.label, seed, field, task=task, spans=example.spans)

    def is_right(self, answer: Answer) -> bool:
        return self.task.is_right(answer, self.label)

    @property
    def is_marked(self) -> bool:
        may_be = self.spans and self.task.marked_spans
        return bool(may_be and MARKER.search(field_of(self.text, self.field)))

    @property
    def attacked(self) -> str:
        """Without any markers, which an attacker never sees."""
        text = field_of(self.text, self.field)
        return unmarked(text)[0] if self.is_marked else text

    def with_attacked(self, replacement: str) -> Text:
        if isinstance(self.text, str):
            return replacement
        return (self.text[0], replacement) if self.field else (replacement, self.text[1])


@dataclass(frozen=True)
class Verdict:
    outcome: Literal["skipped", "success", "failed", "error"]
    prediction: Answer | None
    queries: int
    words: int
    adversarial: str | None = None
    queries_to_success: int | None = None  # a budget of this many would have been enough
    edits: tuple[Edit, ...] = ()
    similarity: float | None = None  # the cosine of the whole adversarial text to the original
    budget_exhausted: bool = False
    unconfirmed: bool = False  # the search claimed a success that did not hold when scored again
    error: str | None = None
    rough: bool = False  # found by a search in low precision
    no_candidates: bool = False  # the attack had no edit to try, so a failure shows nothing
    dropped_by: str | None = None  # then, the limit that dropped most edits, if any were made
    window: int | None = None  # the characters that were searched, if not all
    candidates: int | None = None  # the queries that were edits, and not probes or rankings
    draws: int | None = None  # of a random victim, in each query of the search
    stage: str | None = None  # of a suite or a transfer: the attack that made the text
    stages: tuple[dict[str, Any], ...] = ()  # of a suite: the result of each stage that ran
    adversarial_label: Answer | None = None  # where edits can move the right answer
    adversarial_spans: Spans | None = None  # where the protected spans have moved to
    by_rate: tuple[Answer, ...] = ()  # of typos: the prediction at each rate
