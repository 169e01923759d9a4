"""TextAttack's constraints, with their resources handed in."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein, Postfix

from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.adapter.text import QuickText, Swapped, words_of
from textsiege.attackers.constraint import EditConstraint
from textsiege.attackers.edits import max_words
from textsiege.attackers.resources.cosine_store import Pair
from textsiege.attackers.resources.wordnet import universal_tag
from textsiege.attackers.threats import Similarity
from textsiege.core.truncation import TruncationWindow

_constraints = textattack.constraints
PreTransformationConstraint: Any = _constraints.PreTransformationConstraint
Constraint: Any = _constraints.Constraint
PartOfSpeech: Any = _constraints.grammaticality.PartOfSpeech
_PlainEditDistance: Any = _constraints.overlap.LevenshteinEditDistance

Cosines = Callable[[Sequence[Pair]], list[float]]

BLOCK = 8  # characters
MAX_ALIGNED_CHARACTERS = 1_000  # for a text this short, the shortcut costs more than it saves


class MaxWordShare(PreTransformationConstraint):
    """Stop once a share of the original words has been edited.

    `MaxWordsPerturbed` counts every word after a split one as changed, and
    `MaxModificationRate` counts a split word twice.
    """

    def __init__(self, share: float) -> None:
        self.share = share

    def _get_modifiable_indices(self, text: Any) -> set[int]:
        original_words = len(text.attack_attrs["original_index_map"])
        edited = len(text.attack_attrs["modified_indices"]) - (text.num_words - original_words)
        spent = edited >= max_words(self.share, original_words)
        return set() if spent else set(range(text.num_words))


class EditableWords(PreTransformationConstraint):
    def __init__(self, constraint: EditConstraint) -> None:
        self.constraint = constraint

    def _get_modifiable_indices(self, text: Any) -> set[int]:
        editable = {
            place for span in self.constraint.editable_spans(text.text) for place in range(*span)
        }
        indices = set()
        stop = 0
        for index, word in enumerate(text.words):
            stop = text.text.index(word, stop) + len(word)
            if editable.issuperset(range(stop - len(word), stop)):
                indices.add(index)
        return indices


class ReadWords(PreTransformationConstraint):
    """Leave alone the words that the victim cannot read."""

    def __init__(self, truncation: TruncationWindow) -> None:
        self.truncation = truncation

    def _get_modifiable_indices(self, text: Any) -> set[int]:
        start, stop = self.truncation.span(text.text)
        return set(range(len(words_of(text.text[:start])), len(words_of(text.text[:stop]))))


class AllowedEdits(Constraint):
    def __init__(self, constraint: EditConstraint) -> None:
        super().__init__(compare_against_original=True)
        self.constraint = constraint

    def _check_constraint(self, candidate: Any, _: Any) -> bool:
        return self.constraint.allows(candidate.text)


def as_textattack_constraints(constraint: EditConstraint) -> list[Any]:
    return [] if constraint.allows_all else [EditableWords(constraint), AllowedEdits(constraint)]


class SentenceSimilarity(Constraint):
    """TextAttack's `SentenceEncoder`, on cosines that are pooled and kept.

    Texts that differ only beyond the encoder's `truncation` are encoded once.
    """

    def __init__(
        self, floor: Similarity, cosines: Cosines, truncation: TruncationWindow | None = None
    ) -> None:
        super().__init__(compare_against_original=floor.against == "original")
        self._floor = floor
        self._cosines = cosines
        self._truncation = truncation

    def scores(self, pairs: Sequence[Pair]) -> np.ndarray:
        """In float32, in which TextAttack compares them with the threshold."""
        cosines = np.array(self._cosines(pairs), np.float32)
        return (
            cosines
            if self._floor.metric != "angular"
            else 1 - np.arccos(cosines.clip(-1, 1)) / np.pi
        )

    def _check_constraint(self, candidate: Any, start: Any) -> bool:
        return bool(self._check_constraint_many([candidate], start))

    def _check_constraint_many(self, candidates: list[Any], start: Any) -> list[Any]:
        floor = self._floor
        places = {
            number: next(iter(each.attack_attrs["newly_modified_indices"]))
            for number, each in enumerate(candidates)
            if floor.applies_to(each.num_words)
        }
        before = {place: self._window(start, place) for place in set(places.values())}
        pairs = [(before[place], self._window(candidates[n], place)) for n, place in places.items()]
        found = (
            [_LazyScore(self, each) for each in pairs] if floor.passes_all else self.scores(pairs)
        )
        scores = dict(zip(places, found, strict=True))
        for number, candidate in enumerate(candidates):
            candidate.attack_attrs["similarity_score"] = scores.get(number, 1.0)
        if floor.passes_all:
            return candidates
        least = np.float32(floor.threshold)
        return [each for n, each in enumerate(candidates) if scores.get(n, 1) >= least]

    def _window(self, text: Any, place: int) -> str:
        size = self._floor.window or math.inf
        if isinstance(text, QuickText):
            return text.text_window_around_index(place, size, self._truncation)
        return text.text_window_around_index(place, size)


class _LazyScore(NamedTuple):
    """With no limit, a search compares only its successes' scores, to take the most similar."""

    measure: SentenceSimilarity
    pair: Pair

    def __float__(self) -> float:
        return float(self.measure.scores([self.pair])[0])

    def __gt__(self, other: Any) -> bool:
        return float(self) > float(other)

    def __lt__(self, other: Any) -> bool:
        return float(self) < float(other)


class BundledPartOfSpeech(PartOfSpeech):
    def _get_pos(self, before: list[str], word: str, after: list[str]) -> str:
        return universal_tag(word, not before)


class LevenshteinEditDistance(_PlainEditDistance):
    """Avoids aligning two whole texts: an edit far from all earlier ones adds to their distance."""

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
