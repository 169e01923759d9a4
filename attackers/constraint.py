"""What an attack may edit in one example, and what the right answer is after the edits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from textsiege.attackers.base import Target
from textsiege.core.examples import Answer
from textsiege.core.spans import MARKER, Span, Spans, links_in, marked, moved
from textsiege.core.task import Scores
from textsiege.core.text import Text, field_of


class NameSlot(NamedTuple):
    spans: list[Span]  # which all take the same name
    names: list[str]
    word: int | None = None  # the index of its first word, if edits are recorded by word


class EditConstraint:
    """Allows any edit outside the protected spans, and keeps the label.

    A task's scope is a subclass, which overrides `scope_violation` and `scope_spans`. In every
    method, `edited` is the attacked field after some edits.
    """

    def __init__(self, target: Target) -> None:
        self.target = target
        self.text = target.attacked
        self.allows_all = type(self) is EditConstraint and not target.spans

    def violation(self, edited: str) -> str | None:
        """Why this text is not allowed, if it is not."""
        if self.target.spans:
            if self.spans(edited) is None:
                return "it edits a protected span"
            if self.target.task.attacks.marked_spans and MARKER.search(f" {edited} "):
                return "it writes a marker"
        return self.scope_violation(edited)

    def allows(self, edited: str) -> bool:
        return self.violation(edited) is None

    def editable_spans(self, edited: str) -> list[Span]:
        """Where further edits may be allowed."""
        remaining = self.scope_spans(edited)
        for closed_from, closed_to in self.spans(edited) or ():
            halves = (
                ((start, min(stop, closed_from)), (max(start, closed_to), stop))
                for start, stop in remaining
            )
            remaining = [(start, stop) for pair in halves for start, stop in pair if start < stop]
        return remaining

    def spans(self, edited: str) -> Spans | None:
        """Where the protected spans have moved to. None if there are none, or one was edited."""
        return moved(self.text, self.target.spans, edited) if self.target.spans else None

    def for_victim(self, edited: str) -> Text:
        """The whole example with this text, and with any markers."""
        target = self.target
        if not target.is_marked:
            return target.with_attacked(edited)
        count = target.task.attacks.marked_spans
        if (spans := self.spans(edited)) is None:  # a search's probe has lost one, so add them all
            edited, spans = MARKER.sub("", edited), ()
            for start, stop in target.spans[:count]:
                spans += ((len(edited) + 1, len(edited) + 1 + stop - start),)
                edited += f" {self.text[start:stop]}"
        links = links_in(field_of(target.text, target.field))
        return target.with_attacked(marked(edited, spans[:count], links))

    def scope_violation(self, edited: str) -> str | None:
        return None

    def scope_spans(self, edited: str) -> list[Span]:
        """Where the scope may allow further edits, whatever is protected."""
        return [(0, len(edited))]

    def name_slots(self, count: int) -> list[NameSlot]:
        """What a name swap may replace, with up to `count` names for each."""
        return []

    def gold(self, edited: str) -> Answer | None:
        """The right answer to this text, if edits can change it."""
        return None

    def counted(self, answer: Answer, edited: str) -> Answer:
        """The answer, without the parts that the edits make ambiguous."""
        return answer

    def is_right(self, answer: Answer, edited: str) -> bool:
        return self.target.is_right(answer)

    def margins(self, logits: Sequence[Scores], texts: Sequence[str]) -> np.ndarray:
        return self.target.task.answers.margins(logits, self.target.label)
