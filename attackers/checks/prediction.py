"""The victim's word on a text, outside any search and its budget."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from textsiege.core.text import Text
from textsiege.core.victim import Draw

VERDICT_RUNS = 11
SCREENING_RUNS = 3


def seed_from(*parts: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=4).digest())


@dataclass(frozen=True)
class PredictionChecker:
    afresh: Callable[[Sequence[Text]], Iterable[np.ndarray]]
    drawn: Callable[[Sequence[Draw]], Iterable[np.ndarray]] | None = None  # of a random victim

    def prediction(self, text: Text, label: int, occasion: object) -> int:
        """A random victim is wrong if it is in most runs. Each occasion has draws of its own."""
        if self.drawn is None:
            [logits] = self.afresh([text])
            return int(logits.argmax())
        majority, answers = VERDICT_RUNS // 2 + 1, list[int]()
        while (lead := max(right := answers.count(label), len(answers) - right)) < majority:
            answers += self.runs(text, occasion, len(answers), majority - lead)
        if right >= majority:
            return label
        return Counter(each for each in answers if each != label).most_common(1)[0][0]

    def is_worth_claiming(self, text: Text, label: int, seed: int) -> bool:
        """A search asks this before it stops, so that it does not stop at a lucky draw."""
        return all(
            self.runs(text, ("screening", seed), n, 1) != [label] for n in range(SCREENING_RUNS)
        )

    def runs(self, text: Text, occasion: object, first: int, count: int) -> list[int]:
        assert self.drawn is not None
        draws = [Draw(text, seed_from(text, occasion, first + n), True) for n in range(count)]
        return [int(row.argmax()) for row in self.drawn(draws)]
