"""A classifier behind a randomised defender's deployed rule."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from textsiege.core.text import Text
from textsiege.defenders.methods.smoothing import Asked, Randomised
from textsiege.defenders.model.classifier import Classifier

from .function import SMALLEST_PROBABILITY, seed_of_text

COPIES_AT_ONCE = 2_000


class SmoothedVictim:
    is_random = True

    def __init__(self, defender: Randomised, classifier: Classifier) -> None:
        self.defender, self.classifier = defender, classifier
        self.search_draws, self.deployed_draws = defender.search_draws, defender.draws
        self.passes = 0

    def logits(self, texts: Sequence[Text], seen: Any = None) -> np.ndarray:
        """One run of the deployed rule, which a text's seed makes repeatable."""
        return self.drawn([(text, seed_of_text(text), True) for text in texts])

    def drawn(self, asked: Asked) -> np.ndarray:
        """For each (text, seed, deployed): the deployed rule's scores, or the search's mean."""
        rows, step = [], max(1, COPIES_AT_ONCE // max(self.defender.draws, self.search_draws))
        for start in range(0, len(asked), step):
            found, passes = self.defender.probabilities(
                self.classifier, asked[start : start + step]
            )
            rows += found
            self.passes += passes
        return np.log(np.stack(rows).clip(SMALLEST_PROBABILITY))
