"""Disguise the words that matter most. Where the scores do not lead, disguise words at random."""

import random
from collections.abc import Iterator
from itertools import chain

import numpy as np

from textsiege.attackers.base import Candidate, Edit
from textsiege.attackers.checks.disguised import allowance_for, options_for, with_disguises
from textsiege.attackers.search.context import SearchContext
from textsiege.attackers.settings import DisguiseSettings

RANDOM_TRIES_PER_WORD = 10
RANDOM_AT_ONCE = 16

Disguises = dict[int, str]  # by the place of their word


class _Search:
    def __init__(self, context: SearchContext[DisguiseSettings]) -> None:
        self.goal = context.goal
        self.text = context.text.text
        self.words = self.text.split()
        self.probes = len(context.settings.tricks)  # a word's first options are one of each trick
        options = (
            [form for form in options_for(word, context.settings) if self.is_allowed({place: form})]
            for place, word in enumerate(self.words)
        )
        self.options = {place: forms for place, forms in enumerate(options) if forms}
        self.allowance = int(min(allowance_for(self.text, context.settings), len(self.options)))

    def is_allowed(self, disguises: Disguises) -> bool:
        fence = self.goal.fence
        return fence.is_open or fence.allows(with_disguises(self.text, disguises))

    def margins(self, trials: list[Disguises]) -> np.ndarray:
        return self.goal.margins_of(with_disguises(self.text, trial) for trial in trials)

    def candidate(self, disguises: Disguises) -> Candidate:
        edits = (Edit(place, self.words[place], new) for place, new in sorted(disguises.items()))
        return Candidate(with_disguises(self.text, disguises), tuple(edits))

    def best_of(self, trials: list[Disguises]) -> tuple[Disguises, float]:
        trials = list(filter(self.is_allowed, trials))
        margins = self.margins(trials)
        return (trials[margins.argmax()], margins.max()) if len(margins) else ({}, -np.inf)

    def greedy_steps(self) -> Iterator[tuple[Disguises, float]]:
        probes = [
            {place: form} for place, forms in self.options.items() for form in forms[: self.probes]
        ]
        margins = self.margins(probes)
        if not len(margins):
            return
        order = np.argsort(-margins, kind="stable")
        yield probes[order[0]], margins[order[0]]
        if np.ptp(margins) == 0:  # as when the victim gives only labels
            return
        current: Disguises = {}
        highest = -np.inf
        for place in dict.fromkeys(place for number in order for place in probes[number]):
            best, margin = self.best_of([current | {place: form} for form in self.options[place]])
            if margin > highest:
                current, highest = best, margin
                yield current, margin
            if len(current) == self.allowance:
                return

    def random_steps(self) -> Iterator[tuple[Disguises, float]]:
        def trial() -> Disguises:
            turn = random.randrange(self.probes)  # most models are blind to some tricks
            places = random.sample(list(self.options), self.allowance)
            return {
                place: random.choice(
                    self.options[place][turn :: self.probes] or self.options[place]
                )
                for place in places
            }

        for _ in range(0, RANDOM_TRIES_PER_WORD * len(self.options), RANDOM_AT_ONCE):
            if not self.goal.is_spent:
                yield self.best_of([trial() for _ in range(RANDOM_AT_ONCE)])

    def pruned(self, disguises: Disguises) -> Disguises:
        """Without the disguises that the success does not need."""
        for place in list(disguises):
            fewer = {other: form for other, form in disguises.items() if other != place}
            if fewer and self.best_of([fewer])[1] > 0:
                disguises = fewer
        return disguises


def search(context: SearchContext[DisguiseSettings]) -> list[Candidate]:
    run = _Search(context)
    nearest: Disguises = {}
    highest = -np.inf
    for disguises, margin in chain(run.greedy_steps(), run.random_steps()):
        if margin > 0 and context.goal.holds((found := run.candidate(disguises)).text):
            # Against a random victim, a smaller edit would be a luckier one.
            return [found] if context.goal.screen else [run.candidate(run.pruned(disguises)), found]
        if margin > highest:
            nearest, highest = disguises, margin
    return context.last_resort(run.candidate(nearest))
