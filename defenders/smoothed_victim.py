"""A classifier behind a smoothing defender's deployed rule."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax

from .classifier import Classifier
from .reading import Text
from .scoring import SMALLEST_PROBABILITY, seed_of_text
from .smoothing import Smoothed

COPIES_AT_ONCE = 2_000


class SmoothedVictim:
    is_random = True

    def __init__(self, defender: Smoothed, classifier: Classifier) -> None:
        self._defender, self._classifier = defender, classifier
        self.search_draws, self.passes = defender.search_draws, 0

    def logits(self, texts: Sequence[Text], seen: Any = None) -> np.ndarray:
        """One run of the deployed rule, which a text's seed makes repeatable."""
        return self.drawn([(text, seed_of_text(text), True) for text in texts])

    def drawn(self, draws: Sequence[tuple[Text, int, bool]]) -> np.ndarray:
        """For each (text, seed, deployed): the deployed rule's scores, or the search's mean."""
        defender, mask, rows = self._defender, self._classifier.tokenizer.mask_token, []
        step = max(1, COPIES_AT_ONCE // max(defender.draws, defender.search_draws))
        for part in (draws[start : start + step] for start in range(0, len(draws), step)):
            counts = [defender.draws if deployed else self.search_draws for _, _, deployed in part]
            copies = [
                copy
                for (text, seed, _), count in zip(part, counts, strict=True)
                for copy in defender.copies(text, count, seed, mask)
            ]
            self.passes += len(copies)
            groups = np.split(self._classifier.logits(copies), np.cumsum(counts)[:-1])
            rows += [self._combined(own, each[2]) for own, each in zip(groups, part, strict=True)]
        return np.log(np.stack(rows).clip(SMALLEST_PROBABILITY))

    def _combined(self, logits: np.ndarray, deployed: bool) -> np.ndarray:
        if deployed and self._defender.rule == "vote":
            return np.bincount(logits.argmax(axis=1), minlength=logits.shape[1]) / len(logits)
        return softmax(logits, axis=1).mean(axis=0)
