"""SAFER (Ye, Gong and Liu, 2020)."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from textsiege.defenders.methods.smoothing import Smoothed
from textsiege.defenders.methods.synonym_defender import SynonymDefender, synonyms_of

if TYPE_CHECKING:
    from textsiege.defenders.model.synonyms import Synonyms
    from textsiege.victims.transformer.classifier import Classifier

_WORD = re.compile(r"\w(?:.*\w)?")  # less the punctuation round it


@dataclass(frozen=True)
class SAFER(SynonymDefender, Smoothed):
    """Train and predict on copies of a text with words swapped for random ones near them."""

    set_size: int = field(default=9, metadata={"min": 1, "max": 1_000})
    # Published: 1. A small model cannot learn from few texts of which every word is another.
    swap_rate: float = field(default=0.5, metadata={"above": 0, "max": 1})

    def material(self, classifier: Classifier) -> Synonyms:
        return synonyms_of(classifier)

    def draw(self, words: list[str], chances: np.ndarray, synonyms: Synonyms) -> list[str]:
        return [
            self._swapped(word, chance, synonyms)
            for word, chance in zip(words, chances.tolist(), strict=True)
        ]

    def _swapped(self, written: str, chance: float, synonyms: Synonyms) -> str:
        match = _WORD.search(written)
        if match is None or chance >= self.swap_rate:
            return written
        word = match[0].lower()
        if word not in synonyms.links:
            return written
        nearest = synonyms.nearest(word, self.set_size)
        other = nearest[int(chance / self.swap_rate * len(nearest))]
        if other == word:
            return written
        cased = other.capitalize() if match[0][0].isupper() else other
        return written[: match.start()] + cased + written[match.end() :]
