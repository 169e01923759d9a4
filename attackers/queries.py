"""The pooled ways to query one victim, which all attacks on it share."""

import hashlib
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from textsiege.attackers.base import Target
from textsiege.attackers.engine import Pooled, time_limit
from textsiege.attackers.progress import OpenSearches
from textsiege.core.errors import is_system_error
from textsiege.core.examples import Answer
from textsiege.core.records import Record
from textsiege.core.text import Text
from textsiege.core.victim import Draw, Victim

if TYPE_CHECKING:
    from textsiege.attackers.adapter.resource_sets import Resources

Logits = Callable[[list[Text]], list[np.ndarray]]

VOTING_RUNS = 11
SCREENING_RUNS = 3


def seed_from(*parts: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=4).digest())


@dataclass(frozen=True)
class PredictionChecker:
    """Gets the victim's prediction for a text, outside any search and its budget."""

    uncached: Callable[[Sequence[Text]], Iterable[np.ndarray]]
    drawn: Callable[[Sequence[Draw]], Iterable[np.ndarray]] | None = None  # of a random victim

    def prediction(self, text: Text, target: Target, occasion: object) -> Answer:
        """The victim's answer. A random victim counts as wrong if most of its runs are.

        `occasion` goes into the seeds, so that each occasion has draws of its own.
        """
        if self.drawn is None:
            [logits] = self.uncached([text])
            return target.task.answers.decide(logits)
        majority = VOTING_RUNS // 2 + 1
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

    def errs_repeatedly(self, text: Text, target: Target) -> bool:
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
        return [target.task.answers.decide(row) for row in self.drawn(draws)]


class Session:
    """One victim under attack. `low_precision` is a faster copy of it to search on first."""

    def __init__(
        self,
        victim: Victim,
        resources: "Resources",
        low_precision: Victim | None = None,
        timeout: float = math.inf,
        open_searches: OpenSearches | None = None,
    ) -> None:
        self.victim = victim
        self.resources = resources
        self.timeout = timeout
        self.open_searches = open_searches or OpenSearches()
        drawn = Pooled(victim.drawn) if victim.is_random else None
        self.checker = PredictionChecker(Pooled(victim.logits, victim.expect), drawn)
        self.exact = _cached(victim)
        self.low_precision = None if low_precision is None else _cached(low_precision)

    def draws(self, deployed: bool = False) -> int | None:
        """The number of draws behind each answer of a random victim, and None for any other."""
        if not self.victim.is_random:
            return None
        return self.victim.deployed_draws if deployed else self.victim.search_draws

    def guarded(self, work: Callable[[], Record]) -> Record:
        """The result of `work`, or an error result if it raises or runs out of time."""
        try:
            with time_limit(self.timeout):
                return work()
        except Exception as error:
            if is_system_error(error):
                raise  # a record would be final, and the example may well run next time
            return error_record(error)


def error_record(error: Exception, queries: int = 0, words: int = 0) -> Record:
    """An example that breaks a search has an outcome of its own, and never counts as robust."""
    return Record("error", None, queries, words, error=f"{type(error).__name__}: {error}")


def _cached(victim: Victim) -> Logits:
    return Pooled(partial(victim.logits, seen={}), victim.expect)
