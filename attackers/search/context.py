"""What a search is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np

from textsiege.attackers.adapter.build import build_attack
from textsiege.attackers.adapter.edit_sets import Change, with_changes
from textsiege.attackers.adapter.goal import Goal
from textsiege.attackers.adapter.resource_sets import Resources
from textsiege.attackers.base import Candidate, Edit
from textsiege.attackers.checks.limits import check_limits, edits_of
from textsiege.attackers.checks.word_changes import changes_between
from textsiege.attackers.settings import SearchSettings, WordSwapSettings

Searched = TypeVar("Searched", bound=SearchSettings, covariant=True)


@dataclass(frozen=True)
class SearchContext(Generic[Searched]):
    text: Any  # the clean text, as TextAttack's `AttackedText`
    clean: Any  # the goal's result for it
    goal: Goal
    settings: Searched
    resources: Resources
    # The rise in margin from a text to each of others, to first order.
    gains: Callable[[str, Sequence[str]], np.ndarray]

    def is_allowed(self, candidate: Candidate) -> bool:
        fence = self.goal.fence
        return not check_limits(self.text.text, *candidate, self.settings, self.resources, fence)

    def last_resort(self, candidate: Candidate) -> list[Candidate]:
        """Propose a failed search's last text, if the victim is random and the limits allow it.

        The deployed rule may be wrong on a text where the mean that the search follows is right.
        """
        return [candidate] if self.goal.screen and self.is_allowed(candidate) else []

    def options(self: "SearchContext[WordSwapSettings]") -> dict[int, list[str]]:
        """The candidates for each word, before any similarity check but a strict one."""
        floors = tuple(floor for floor in self.settings.similarities if floor.short_texts)
        attack = build_attack(
            replace(self.settings, similarities=floors), self.resources, self.goal
        )
        words_by_index: dict[int, dict[str, None]] = {}
        for index in sorted(attack.get_indices_to_order(self.text)[1]):
            for swapped in attack.get_transformations(
                self.text, self.text, indices_to_modify=[index]
            ):
                words_by_index.setdefault(index, {})[edits_of(swapped)[0].new] = None
        return {index: list(words) for index, words in words_by_index.items()}

    def candidate_with(self, swaps: Mapping[int, str]) -> Candidate:
        """Make the swaps, last word first, so that a split word moves none of the others."""
        text = self.text
        edits = []
        for index in sorted(swaps, reverse=True):
            edits.append(Edit(index, self.text.words[index], swaps[index]))
            text = text.replace_word_at_index(index, swaps[index])
        return Candidate(text.text, tuple(edits))


def candidate_of(text: str, changes: Sequence[Change]) -> Candidate:
    edited = with_changes(text, changes)
    # The last word first, so that a neighbour of several words moves none of the others.
    swaps = [
        Edit(place.word, text[place.start : place.stop], new)
        for place, new in sorted(changes, key=lambda change: -change[0].start)
        if place.word is not None
    ]
    return Candidate(edited, tuple(swaps) or changes_between(text, edited))
