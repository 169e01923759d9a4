"""RanMASK (Zeng et al., 2021)."""

from dataclasses import dataclass, field

import numpy as np

from .smoothing import Smoothed

MIN_KEPT = 2


@dataclass(frozen=True)
class RanMASK(Smoothed):
    """Train and predict on copies of a text with words masked at random."""

    mask_rate: float = field(default=0.3, metadata={"min": 0, "max": 1})

    def draw(self, words: list[str], chances: np.ndarray, mask: str) -> list[str]:
        count = max(0, min(round(self.mask_rate * len(words)), len(words) - MIN_KEPT))
        masked = set(chances.argsort()[:count].tolist())
        return [mask if place in masked else word for place, word in enumerate(words)]
