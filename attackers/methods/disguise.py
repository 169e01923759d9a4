"""Disguise the words that matter most. Where the scores do not lead, disguise words at random."""

import math
import random
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, Self

import numpy as np

from textsiege.attackers.edits import (
    EDITS_GIVE_ANOTHER_TEXT,
    TOO_MANY_WORDS,
    Candidate,
    EditSite,
    max_words,
    substitute,
)
from textsiege.attackers.search import Search, SearchAttack
from textsiege.attackers.threats import ResourceSet, Threat
from textsiege.attackers.words import split_words, word_spans
from textsiege.core.disguises import ALL_TRICKS, TRICKS, Trick, disguises_of
from textsiege.core.records import Edit

if TYPE_CHECKING:
    from textsiege.attackers.adapter.resource_sets import Resources

RANDOM_TRIES_PER_WORD = 10
RANDOM_AT_ONCE = 16

Disguises = dict[int, str]  # by the place of their word


@dataclass(frozen=True)
class Disguise(SearchAttack):
    """Hide words by tricks that a reader sees through, such as look-alike letters."""

    search = "disguise"
    title = "Disguise"

    tricks: tuple[Trick, ...] = TRICKS

    def __post_init__(self) -> None:
        check_tricks(self.tricks)

    def resolve(self, threat: Threat, resources: ResourceSet) -> Self:
        """No similarity is checked: a reader sees through what a sentence encoder does not."""
        chosen = ordered_tricks(self.tricks)
        return replace(super().resolve(threat, resources), tricks=chosen, similarities=())

    @property
    def edit_kinds(self) -> set[str]:
        return {"disguises"}

    @property
    def variants(self) -> list[str]:
        return [] if self.tricks == TRICKS else list(self.tricks)

    def word_list(self, resources: "Resources") -> Callable[[str], object]:
        return lambda word: disguises_of(word, "invisible", resources.is_english)

    def forms_of(self, word: str, is_english: bool = True) -> list[str]:
        """Each trick has a turn before any has its second, so that a cut keeps them all."""
        turns = zip_longest(*(disguises_of(word, trick, is_english) for trick in self.tricks))
        forms = dict.fromkeys(form for turn in turns for form in turn if form)
        return list(forms)[: self.max_candidates]

    def most_words(self, text: str) -> float:
        share = self.max_word_share
        return max_words(share, len(word_spans(text))) if share else math.inf

    def find(self, search: Search) -> list[Candidate]:
        run = _DisguiseSearch(self, search)
        nearest: Disguises = {}
        highest = -np.inf
        for disguises, margin in chain(run.greedy_steps(), run.random_steps()):
            if margin > 0 and search.goal.ends_search((found := run.candidate(disguises)).text):
                if search.goal.screen:  # against a random victim, a smaller edit is a luckier one
                    return [found]
                return [run.candidate(run.prune(disguises)), found]
            if margin > highest:
                nearest, highest = disguises, margin
        return search.fallback_candidate(run.candidate(nearest))

    def edit_violation(
        self, original: str, candidate: Candidate, resources: "Resources"
    ) -> str | None:
        words = dict(enumerate(split_words(original)))
        edits = candidate.edits
        if any(
            words.get(at) != old or new not in self.forms_of(old, resources.is_english)
            for at, old, new in edits
        ):
            return "it makes an edit that is none of its tricks"
        if len(edits) > self.most_words(original):
            return TOO_MANY_WORDS
        rebuilt = with_disguises(original, {at: new for at, _, new in edits})
        return None if rebuilt == candidate.text else EDITS_GIVE_ANOTHER_TEXT


class _DisguiseSearch:
    def __init__(self, attack: Disguise, search: Search) -> None:
        self.goal = search.goal
        self.constraint = search.constraint
        self.text = search.original
        self.words = split_words(self.text)
        self.probes = len(attack.tricks)  # a word's first options are one of each trick
        options = (
            [
                form
                for form in attack.forms_of(word, search.resources.is_english)
                if self.is_allowed({place: form})
            ]
            for place, word in enumerate(self.words)
        )
        self.options = {place: forms for place, forms in enumerate(options) if forms}
        self.most = int(min(attack.most_words(self.text), len(self.options)))

    def is_allowed(self, disguises: Disguises) -> bool:
        return self.constraint.allows_all or self.constraint.allows(
            with_disguises(self.text, disguises)
        )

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
            if len(current) == self.most:
                return

    def random_steps(self) -> Iterator[tuple[Disguises, float]]:
        def trial() -> Disguises:
            turn = random.randrange(self.probes)  # most models are blind to some tricks
            places = random.sample(list(self.options), self.most)
            return {
                place: random.choice(
                    self.options[place][turn :: self.probes] or self.options[place]
                )
                for place in places
            }

        for _ in range(0, RANDOM_TRIES_PER_WORD * len(self.options), RANDOM_AT_ONCE):
            if not self.goal.is_spent:
                yield self.best_of([trial() for _ in range(RANDOM_AT_ONCE)])

    def prune(self, disguises: Disguises) -> Disguises:
        """Without the disguises that the success does not need."""
        for place in list(disguises):
            fewer = {other: form for other, form in disguises.items() if other != place}
            if fewer and self.best_of([fewer])[1] > 0:
                disguises = fewer
        return disguises


def check_tricks(tricks: object) -> None:
    listed = tricks if isinstance(tricks, tuple) else ()
    if not listed or any(str(trick).lower() not in ALL_TRICKS for trick in listed):
        raise ValueError(f"tricks must list one or more of {', '.join(ALL_TRICKS)}")


def ordered_tricks(tricks: tuple[Trick, ...]) -> tuple[Trick, ...]:
    """Each trick once, in one order, however the user listed or capitalised them."""
    return tuple(trick for trick in ALL_TRICKS if trick in map(str.lower, tricks))


def with_disguises(text: str, disguises: Mapping[int, str]) -> str:
    """`disguises` are by the place of their word in `split_words(text)`."""
    spans = word_spans(text)
    return substitute(text, ((EditSite(*spans[at], ()), new) for at, new in disguises.items()))
