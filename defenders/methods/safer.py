"""SAFER (Ye, Gong and Liu, 2020)."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from .smoothing import Smoothed
from .synonym_defender import SynonymDefender, synonyms_of

if TYPE_CHECKING:
    from textsiege.defenders.model.classifier import Classifier
    from textsiege.defenders.model.synonyms import Synonyms

_WORD = re.compile(r"\w(?:.*\w)?")  # less the punctuation round it


@dataclass(frozen=True)
class SAFER(SynonymDefender, Smoothed):
    """Train and predict on copies of a text with each word swapped for a random one near it."""

    set_size: int = field(default=9, metadata={"min": 1, "max": 1_000})

    def material(self, classifier: Classifier) -> Synonyms:
        return synonyms_of(classifier)

    def draw(self, words: list[str], chances: np.ndarray, synonyms: Synonyms) -> list[str]:
        return [
            self._swapped(word, chance, synonyms)
            for word, chance in zip(words, chances.tolist(), strict=True)
        ]

    def _swapped(self, written: str, chance: float, synonyms: Synonyms) -> str:
        found = _WORD.search(written)
        if found is None or (word := found[0].lower()) not in synonyms.links:
            return written
        nearest = synonyms.nearest(word, self.set_size)
        if (other := nearest[int(chance * len(nearest))]) == word:
            return written
        cased = other.capitalize() if found[0][0].isupper() else other
        return written[: found.start()] + cased + written[found.end() :]
