"""What an attack may edit in one example, and what is then the right answer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from textsiege.attackers.base import Target
from textsiege.core.examples import Answer
from textsiege.core.spans import Span, Spans
from textsiege.core.task import Scores
from textsiege.core.text import Text


class NameSlot(NamedTuple):
    spans: list[Span]  # which all take the same name
    names: list[str]
    word: int | None = None  # the number of its first word, for a tagger


class Fence:
    """This one is open: any edit is allowed, and the label stays. `edited` is the attacked text."""

    is_open = True

    def __init__(self, target: Target) -> None:
        self.target = target

    def breach(self, edited: str) -> str | None:
        """Why this text is out of bounds, if it is."""
        return None

    def allows(self, edited: str) -> bool:
        return self.breach(edited) is None

    def open_spans(self, edited: str) -> list[tuple[int, int]]:
        """Where further edits may be allowed, in characters."""
        return [(0, len(edited))]

    def spans(self, edited: str) -> Spans | None:
        """Where the protected spans are in this text, if it has any."""
        return None

    def for_victim(self, edited: str) -> Text:
        """The whole example with this text, and with any markers."""
        return self.target.with_attacked(edited)

    def name_slots(self, count: int) -> list[NameSlot]:
        """What a swap of names may replace, with up to `count` names for each."""
        return []

    def gold(self, edited: str) -> Answer | None:
        """The right answer to this text, if edits can move it."""
        return None

    def counted(self, answer: Answer, edited: str) -> Answer:
        """The answer, without the parts that the edits leave in doubt."""
        return answer

    def is_right(self, answer: Answer, edited: str) -> bool:
        return self.target.is_right(answer)

    def margins(self, logits: Sequence[Scores], texts: Sequence[str]) -> np.ndarray:
        return self.target.task.margins(logits, self.target.label)
