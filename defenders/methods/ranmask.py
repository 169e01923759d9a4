"""RanMASK (Zeng et al., 2021), and its certificate."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import comb
from typing import TYPE_CHECKING

import numpy as np

from textsiege.core.spans import MARKER
from textsiege.defenders.methods.smoothing import Smoothed

if TYPE_CHECKING:
    from textsiege.core.text import Text
    from textsiege.victims.transformer.classifier import Classifier

MIN_KEPT = 2
CERTIFICATE_DRAWS = 5_000
CERTIFICATE_CONFIDENCE = 0.95


@dataclass(frozen=True)
class RanMASK(Smoothed):
    """Train and predict on copies of a text with words masked at random."""

    mask_rate: float = field(default=0.3, metadata={"min": 0, "max": 1})
    certify: bool = field(default=False, metadata={"unkeyed": True})

    def __post_init__(self) -> None:
        if self.certify and self.rule != "vote":
            raise ValueError('the certificate is for a vote, so `certify` needs rule = "vote"')

    def material(self, classifier: Classifier) -> str:
        return classifier.tokenizer.mask_token

    def draw(self, words: list[str], chances: np.ndarray, mask: str) -> list[str]:
        masked = set(chances.argsort()[: self._masked(len(words))].tolist())
        return [mask if place in masked else word for place, word in enumerate(words)]

    @property
    def certificate_draws(self) -> int:
        return CERTIFICATE_DRAWS if self.certify else 0

    def certificate(
        self, classifier: Classifier, text: Text, label: int, attacked: str, seed: int
    ) -> dict[str, int | None]:
        copies = self.copies(text, CERTIFICATE_DRAWS, seed, self.material(classifier))
        votes = int((classifier.logits(copies).argmax(axis=1) == label).sum())
        words = len(MARKER.sub(" ", attacked).split())
        kept = words - self._masked(words)
        radius = certified_radius(votes, CERTIFICATE_DRAWS, words, kept)
        counts = {"votes": votes, "draws": CERTIFICATE_DRAWS, "words": words, "kept": kept}
        return {**counts, "radius": radius}

    def _masked(self, words: int) -> int:
        return max(0, min(round(self.mask_rate * words), words - MIN_KEPT))


def certified_radius(votes: int, draws: int, words: int, kept: int) -> int | None:
    """The most replaced words that cannot turn the vote. None if even the clean one is unsure."""
    from scipy.stats import beta

    share = beta.ppf(1 - CERTIFICATE_CONFIDENCE, votes, draws - votes + 1) if votes else 0.0
    # Only a copy that keeps a replaced word can change its vote.
    swayed = (1 - comb(words - radius, kept) / comb(words, kept) for radius in range(words + 1))
    held = sum(bool(share - swayed_share > 0.5) for swayed_share in swayed)
    return held - 1 if held else None
