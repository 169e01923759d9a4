"""TextAttack's limit on the edit distance, without aligning two whole texts for each candidate."""

from typing import Any

from rapidfuzz.distance import Levenshtein, Postfix

from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.adapter.text import Swapped

_Plain: Any = textattack.constraints.overlap.LevenshteinEditDistance
BLOCK = 8  # characters
MAX_ALIGNED_CHARACTERS = 1_000  # for a text this short, the shortcut costs more than it saves


class LevenshteinEditDistance(_Plain):
    """The distance of an edit far from all earlier ones just adds to theirs."""

    def __init__(self, limit: int) -> None:
        super().__init__(limit)
        self._texts: tuple[Any, Any] = (None, None)  # the parent and the original, for the below
        self._spent = 0
        self._near: tuple[int, int] = (0, 0)  # the parent's characters that are not far

    def _check_constraint(self, candidate: Any, original: Any) -> bool:
        limit = self.max_edit_distance
        if isinstance(candidate, Swapped):
            if self._texts[0] is not candidate.parent or self._texts[1] is not original:
                self._measure(candidate.parent, original)
            if candidate.stop < self._near[0] or candidate.start > self._near[1]:
                return self._spent + Levenshtein.distance(candidate.old, candidate.new) <= limit
        return Levenshtein.distance(original.text, candidate.text, score_cutoff=limit) <= limit

    def _measure(self, parent: Any, original: Any) -> None:
        limit = self.max_edit_distance
        text, clean = parent.text, original.text
        self._texts = parent, original
        self._spent = Levenshtein.distance(clean, text, score_cutoff=limit)
        if self._spent == 0:
            self._near = (0, -1)
        elif self._spent > limit or len(text) <= MAX_ALIGNED_CHARACTERS:
            self._near = (0, len(text))
        else:
            start = len(text) - _far_from(text[::-1], clean[::-1], limit)
            self._near = (start, _far_from(text, clean, limit))


def _far_from(text: str, clean: str, limit: int) -> int:
    """A place by which any alignment within the limit matches the texts' common end with itself.

    Of `limit + 1` blocks of that end, the alignment keeps one whole, and moves it by at most twice
    the limit. So if none of them recurs that nearby, it has matched that one with itself.
    """
    shift = 2 * limit
    blocks = 0
    for start in range(len(text) - Postfix.similarity(text, clean) + shift, len(text), BLOCK):
        block = text[start : start + BLOCK]
        around = start - shift, start + BLOCK + shift
        blocks += text.find(block, *around) == text.rfind(block, *around)
        if blocks > limit:
            return min(around[1], len(text))
    return len(text)
