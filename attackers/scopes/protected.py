"""Protected spans, inside any other fence."""

from collections.abc import Sequence

import numpy as np

from textsiege.attackers.fence import Fence, NameSlot
from textsiege.core.examples import Answer
from textsiege.core.spans import MARKER, Spans, links_in, marked, moved
from textsiege.core.task import Scores
from textsiege.core.text import Text, field_of


class Protected(Fence):
    is_open = False

    def __init__(self, inner: Fence) -> None:
        super().__init__(inner.target)
        self._inner = inner
        self._text = inner.target.attacked

    def spans(self, edited: str) -> Spans | None:
        return moved(self._text, self.target.spans, edited)

    def breach(self, edited: str) -> str | None:
        if self.spans(edited) is None:
            return "it edits a protected span"
        if self.target.task.marked_spans and MARKER.search(f" {edited} "):
            return "it writes a marker"
        return self._inner.breach(edited)

    def open_spans(self, edited: str) -> list[tuple[int, int]]:
        remaining = self._inner.open_spans(edited)
        for closed_from, closed_to in self.spans(edited) or ():
            halves = (
                ((start, min(stop, closed_from)), (max(start, closed_to), stop))
                for start, stop in remaining
            )
            remaining = [(start, stop) for pair in halves for start, stop in pair if start < stop]
        return remaining

    def for_victim(self, edited: str) -> Text:
        target = self.target
        count = target.task.marked_spans
        if not target.is_marked:
            return target.with_attacked(edited)
        if (spans := self.spans(edited)) is None:  # a search's probe has lost one, so add them all
            edited, spans = MARKER.sub("", edited), ()
            for start, stop in target.spans[:count]:
                spans += ((len(edited) + 1, len(edited) + 1 + stop - start),)
                edited += f" {self._text[start:stop]}"
        return target.with_attacked(
            marked(edited, spans[:count], links_in(field_of(target.text, target.field)))
        )

    def name_slots(self, count: int) -> list[NameSlot]:
        return self._inner.name_slots(count)

    def gold(self, edited: str) -> Answer | None:
        return self._inner.gold(edited)

    def counted(self, answer: Answer, edited: str) -> Answer:
        return self._inner.counted(answer, edited)

    def is_right(self, answer: Answer, edited: str) -> bool:
        return self._inner.is_right(answer, edited)

    def margins(self, logits: Sequence[Scores], texts: Sequence[str]) -> np.ndarray:
        return self._inner.margins(logits, texts)
