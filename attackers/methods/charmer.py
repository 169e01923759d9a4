"""Charmer (Abad Rocamora et al., 2024): one character at a time, where a space hurts the most.

A text of L characters has 2L + 1 places: even ones are the gaps, and odd ones the characters.
"""

import math
import string
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
from rapidfuzz.distance import Levenshtein

from textsiege.attackers.edits import Candidate, changes_between, max_words
from textsiege.attackers.search import Search, SearchAttack
from textsiege.core.text import digest
from textsiege.core.typos import letters_of

if TYPE_CHECKING:
    from textsiege.attackers.adapter.resource_sets import Resources

ALPHABET = string.ascii_lowercase + string.digits + " !\"&'(),-.:;?"
CHECKED_PER_STEP = 20  # of the best candidates, against the limits


@dataclass(frozen=True)
class Charmer(SearchAttack):
    """Change one character at a time, where a space hurts most (Abad Rocamora et al., 2024)."""

    search = "charmer"
    title = "Charmer"
    needs_scores = True

    steps: int = field(default=10, metadata={"min": 1})
    positions: int = field(default=20, metadata={"min": 1})
    alphabet: str = ALPHABET

    @property
    def edit_kinds(self) -> set[str]:
        return {"characters"}

    def find(self, search: Search) -> list[Candidate]:
        goal, original = search.goal, search.original
        current = Candidate(original, ())
        alphabet = alphabet_for(original, self.alphabet, search.resources)
        share = self.max_word_share
        most = max_words(share, search.text.num_words) if share else math.inf

        def may_edit(place: int, character: str) -> bool:
            text = _edited(current.text, place, character)
            return search.constraint.allows(text) and (
                len(current.edits) + 2 <= most or len(changes_between(original, text)) <= most
            )

        for _ in range(self.steps):
            text = current.text
            # Once the words are used up, only those already changed may change further.
            places = [place for place in range(2 * len(text) + 1) if may_edit(place, "\ufffd")]
            # Texts are made as they are scored: together they would take the square of the length.
            probes = (_edited(text, place, _probe(text, place)) for place in places)
            hurt = goal.margins_of(probes, are_candidates=False)
            most_hurt = np.argsort(-hurt, kind="stable")[: self.positions]
            edits = self._different_edits(text, [places[number] for number in most_hurt], alphabet)
            trials = list(islice((edit for edit in edits if may_edit(*edit)), self.max_candidates))
            margins = goal.margins_of(_edited(text, *edit) for edit in trials)
            for number in np.argsort(-margins, kind="stable")[:CHECKED_PER_STEP]:
                candidate = Candidate.between(original, _edited(text, *trials[number]))
                if search.is_allowed(candidate):
                    break
            else:  # none of the best is within the limits
                break
            current = candidate
            if margins[number] > 0 and goal.ends_search(current.text):
                return [current]
        return search.fallback_candidate(current)

    def _different_edits(
        self, text: str, places: list[int], alphabet: str
    ) -> list[tuple[int, str]]:
        """Each place's probe leads, so that a cut to `max_candidates` keeps it."""
        by_text: dict[bytes, tuple[int, str]] = {}
        for place in places:
            for character in (_probe(text, place), "", *alphabet):
                by_text.setdefault(digest(_edited(text, place, character)), (place, character))
        by_text.pop(digest(text), None)
        return list(by_text.values())

    def edit_violation(
        self, original: str, candidate: Candidate, resources: "Resources"
    ) -> str | None:
        if Levenshtein.distance(original, candidate.text) > self.steps:
            return "it changes too many characters"
        return super().edit_violation(original, candidate, resources)


def alphabet_for(text: str, alphabet: str, resources: "Resources") -> str:
    """In another language, the text's own letters take the place of the default's."""
    if resources.is_english or set(alphabet) != set(ALPHABET):
        return alphabet
    return letters_of(text) + "".join(each for each in ALPHABET if not each.isalpha())


def _edited(text: str, place: int, character: str) -> str:
    """The text with `character` at that place. An empty `character` deletes."""
    return text[: place // 2] + character + text[(place + 1) // 2 :]


def _probe(text: str, place: int) -> str:
    """What tests a place: a space, or the removal of the one that is there."""
    return "" if place % 2 and text[place // 2] == " " else " "
