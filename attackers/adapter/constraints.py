"""TextAttack's constraints, with their resources handed in."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import torch

from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.adapter.text import QuickText
from textsiege.attackers.fence import Fence
from textsiege.attackers.resources.pos import universal_tag
from textsiege.attackers.settings import Similarity
from textsiege.core.reach import Reach

_constraints = textattack.constraints
PreTransformationConstraint: Any = _constraints.PreTransformationConstraint
Constraint: Any = _constraints.Constraint
PartOfSpeech: Any = _constraints.grammaticality.PartOfSpeech
SentenceEncoder: Any = _constraints.semantics.sentence_encoders.SentenceEncoder

Encode = Callable[[Sequence[str]], list[np.ndarray]]


def word_allowance(share: float, words: int) -> int:
    return math.ceil(Fraction(str(share)) * words)  # in floats, 0.28 * 25 would round up to 8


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
        spent = edited >= word_allowance(self.share, original_words)
        return set() if spent else set(range(text.num_words))


class OpenWords(PreTransformationConstraint):
    def __init__(self, fence: Fence) -> None:
        self.fence = fence

    def _get_modifiable_indices(self, text: Any) -> set[int]:
        is_open = {place for span in self.fence.open_spans(text.text) for place in range(*span)}
        indices = set()
        stop = 0
        for index, word in enumerate(text.words):
            stop = text.text.index(word, stop) + len(word)
            if is_open.issuperset(range(stop - len(word), stop)):
                indices.add(index)
        return indices


class WithinFence(Constraint):
    def __init__(self, fence: Fence) -> None:
        super().__init__(compare_against_original=True)
        self.fence = fence

    def _check_constraint(self, candidate: Any, _: Any) -> bool:
        return self.fence.allows(candidate.text)


def fence_limits(fence: Fence) -> list[Any]:
    return [] if fence.is_open else [OpenWords(fence), WithinFence(fence)]


class SentenceSimilarity(SentenceEncoder):
    """`reach` is the encoder's. Texts that differ only beyond it are encoded as one."""

    def __init__(self, floor: Similarity, encode: Encode, reach: Reach | None = None) -> None:
        super().__init__(
            threshold=floor.threshold,
            metric=floor.metric,
            compare_against_original=floor.against == "original",
            window_size=floor.window,
            skip_text_shorter_than_window=floor.window is not None and not floor.short_texts,
        )
        self._encode = encode
        self._reach = reach

    def encode(self, sentences: Sequence[str]) -> torch.Tensor:
        return torch.from_numpy(np.stack(self._encode(sentences)))

    def _score_list(self, start: Any, candidates: list[Any]) -> torch.Tensor:
        # TextAttack would encode short texts too, and then overwrite their scores with 1.
        if self.skip_text_shorter_than_window and all(
            candidate.num_words < self.window_size for candidate in candidates
        ):
            return torch.ones(len(candidates))
        if not (self._reach and candidates):
            return super()._score_list(start, candidates)
        places = [next(iter(each.attack_attrs["newly_modified_indices"])) for each in candidates]
        before = [self._window(start, place) for place in places]
        vectors = self.encode([*before, *map(self._window, candidates, places)])
        return self.sim_metric(*vectors.chunk(2))

    def _window(self, text: Any, place: int) -> str:
        if isinstance(text, QuickText):
            return text.text_window_around_index(place, self.window_size, self._reach)
        return text.text_window_around_index(place, self.window_size)


class BundledPartOfSpeech(PartOfSpeech):
    def _get_pos(self, before: list[str], word: str, after: list[str]) -> str:
        return universal_tag(word, not before)
