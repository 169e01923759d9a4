"""TextAttack's constraints, with their resources handed in."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein, Postfix

from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.adapter.text import QuickText, Swapped
from textsiege.attackers.constraint import EditConstraint
from textsiege.attackers.edits import max_words
from textsiege.attackers.resources.wordnet import universal_tag
from textsiege.attackers.threats import Similarity
from textsiege.core.truncation import TruncationWindow

_constraints = textattack.constraints
PreTransformationConstraint: Any = _constraints.PreTransformationConstraint
Constraint: Any = _constraints.Constraint
PartOfSpeech: Any = _constraints.grammaticality.PartOfSpeech
SentenceEncoder: Any = _constraints.semantics.sentence_encoders.SentenceEncoder
_PlainEditDistance: Any = _constraints.overlap.LevenshteinEditDistance

Encode = Callable[[Sequence[str]], list[np.ndarray]]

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


class AllowedEdits(Constraint):
    def __init__(self, constraint: EditConstraint) -> None:
        super().__init__(compare_against_original=True)
        self.constraint = constraint

    def _check_constraint(self, candidate: Any, _: Any) -> bool:
        return self.constraint.allows(candidate.text)


def as_textattack_constraints(constraint: EditConstraint) -> list[Any]:
    return [] if constraint.allows_all else [EditableWords(constraint), AllowedEdits(constraint)]


class SentenceSimilarity(SentenceEncoder):
    """Texts that differ only beyond the encoder's `truncation` are encoded once."""

    def __init__(
        self, floor: Similarity, encode: Encode, truncation: TruncationWindow | None = None
    ) -> None:
        super().__init__(
            threshold=floor.threshold,
            metric=floor.metric,
            compare_against_original=floor.against == "original",
            window_size=floor.window,
            skip_text_shorter_than_window=floor.window is not None and not floor.short_texts,
        )
        self._encode = encode
        self._truncation = truncation

    def encode(self, sentences: Sequence[str]) -> torch.Tensor:
        return torch.from_numpy(np.stack(self._encode(sentences)))

    def _score_list(self, start: Any, candidates: list[Any]) -> torch.Tensor:
        # TextAttack would encode short texts too, and then overwrite their scores with 1.
        if self.skip_text_shorter_than_window and all(
            candidate.num_words < self.window_size for candidate in candidates
        ):
            return torch.ones(len(candidates))
        if not (self._truncation and candidates):
            return super()._score_list(start, candidates)
        places = [next(iter(each.attack_attrs["newly_modified_indices"])) for each in candidates]
        before = [self._window(start, place) for place in places]
        vectors = self.encode([*before, *map(self._window, candidates, places)])
        return self.sim_metric(*vectors.chunk(2))

    def _window(self, text: Any, place: int) -> str:
        if isinstance(text, QuickText):
            return text.text_window_around_index(place, self.window_size, self._truncation)
        return text.text_window_around_index(place, self.window_size)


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
