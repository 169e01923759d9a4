"""A classifier behind a randomised defender's deployed rule."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from textsiege.core.text import Text
from textsiege.core.victim import Draw, Victim
from textsiege.victims.function import SMALLEST_PROBABILITY, seed_of_text
from textsiege.victims.transformer.classifier import Classifier

COPIES_AT_ONCE = 2_000


class RandomisedRule(Protocol):
    @property
    def draws(self) -> int: ...

    @property
    def search_draws(self) -> int: ...

    def probabilities(
        self, classifier: Classifier, asked: Sequence[Draw]
    ) -> tuple[list[np.ndarray], int]: ...


class SmoothedVictim(Victim):
    is_random = True

    def __init__(self, defender: RandomisedRule, classifier: Classifier) -> None:
        self.defender = defender
        self.classifier = classifier
        self.search_draws = defender.search_draws
        self.deployed_draws = defender.draws
        self.passes: int = 0

    def logits(self, texts: Sequence[Text], seen: Any = None) -> np.ndarray:
        """One run of the deployed rule, which a text's seed makes repeatable."""
        return self.drawn([Draw(text, seed_of_text(text), True) for text in texts])

    def drawn(self, draws: Sequence[Draw]) -> np.ndarray:
        rows = []
        for part in self._parts(draws):
            probabilities, passes = self.defender.probabilities(self.classifier, part)
            rows += probabilities
            self.passes += passes
        return np.log(np.stack(rows).clip(SMALLEST_PROBABILITY))

    def _parts(self, draws: Sequence[Draw]) -> Iterator[Sequence[Draw]]:
        """Bound the copies in memory. To fill a GPU, a search's question counts for its own few."""
        most = max(self.deployed_draws, self.search_draws)
        searched = most if self.classifier.device.type == "cpu" else self.search_draws
        start = copies = 0
        for end, (_, _, deployed) in enumerate(draws):
            own = most if deployed else searched
            if copies and copies + own > COPIES_AT_ONCE:
                yield draws[start:end]
                start, copies = end, 0
            copies += own
        yield draws[start:]
