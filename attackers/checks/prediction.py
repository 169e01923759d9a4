"""Ask the victim for its prediction on a text, outside any search and its budget."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from textsiege.attackers.base import Target
from textsiege.core.examples import Answer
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

    def prediction(self, text: Text, target: Target, occasion: object) -> Answer:
        """The victim's answer. A random victim counts as wrong if most of its runs are.

        `occasion` goes into the seeds, so that each occasion has draws of its own.
        """
        if self.drawn is None:
            [logits] = self.afresh([text])
            return target.task.decide(logits)
        majority = VERDICT_RUNS // 2 + 1
        right: list[Answer] = []
        wrong: list[Answer] = []
        leading = right
        while len(leading) < majority:
            done = len(right) + len(wrong)
            for answer in self.runs(text, target, occasion, done, majority - len(leading)):
                if target.is_right(answer):
                    right.append(answer)
                else:
                    wrong.append(answer)
            leading = max(right, wrong, key=len)
        return max(leading, key=leading.count)

    def is_worth_claiming(self, text: Text, target: Target) -> bool:
        """Whether several fresh runs are all wrong, so that no search stops at a lucky draw."""
        occasion = "screening", target.seed
        return all(self.errs_once(text, target, occasion, run) for run in range(SCREENING_RUNS))

    def errs_once(self, text: Text, target: Target, occasion: object, run: int) -> bool:
        [answer] = self.runs(text, target, occasion, run, 1)
        return not target.is_right(answer)

    def runs(
        self, text: Text, target: Target, occasion: object, first: int, count: int
    ) -> list[Answer]:
        assert self.drawn is not None
        runs = range(first, first + count)
        draws = [Draw(text, seed_from(text, occasion, run), True) for run in runs]
        return [target.task.decide(row) for row in self.drawn(draws)]
