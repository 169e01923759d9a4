"""Charmer (Abad Rocamora et al., 2024): one character at a time, where a space hurts the most.

A text of L characters has 2L + 1 places: even ones are the gaps, and odd ones the characters.
"""

import math
from itertools import islice

import numpy as np

from textsiege.attackers.adapter.constraints import word_allowance
from textsiege.attackers.base import Candidate
from textsiege.attackers.checks.word_changes import changes_between
from textsiege.attackers.search.context import SearchContext
from textsiege.attackers.settings import CharmerSettings
from textsiege.core.text import digest

CHECKED_PER_STEP = 20  # of the best candidates, against the limits


def edited(text: str, place: int, character: str) -> str:
    """The text with `character` at that place. An empty `character` deletes."""
    return text[: place // 2] + character + text[(place + 1) // 2 :]


def _probe(text: str, place: int) -> str:
    """What tests a place: a space, or the removal of the one that is there."""
    return "" if place % 2 and text[place // 2] == " " else " "


def search(context: SearchContext[CharmerSettings]) -> list[Candidate]:
    goal = context.goal
    settings = context.settings
    original = context.text.text
    current = Candidate(original, ())
    share = settings.max_word_share
    allowance = word_allowance(share, context.text.num_words) if share else math.inf

    def within_allowance(text: str) -> bool:
        return goal.fence.allows(text) and (
            len(current.edits) + 2 <= allowance or len(changes_between(original, text)) <= allowance
        )

    for _ in range(settings.steps):
        text = current.text
        places = range(2 * len(text) + 1)
        # Once the words are used up, only those already changed may change further.
        open_places = [place for place in places if within_allowance(edited(text, place, "\ufffd"))]
        # Texts are made as they are scored: together they would take the square of the length.
        probes = (edited(text, place, _probe(text, place)) for place in open_places)
        hurt = goal.margins_of(probes, are_candidates=False)
        most_hurt = np.argsort(-hurt, kind="stable")[: settings.positions]
        top_places = [open_places[number] for number in most_hurt]
        # Each place's probe leads, so that a cut to `max_candidates` keeps it.
        different: dict[bytes, tuple[int, str]] = {}
        for place in top_places:
            for character in (_probe(text, place), "", *settings.alphabet):
                different.setdefault(digest(edited(text, place, character)), (place, character))
        different.pop(digest(text), None)
        fitting = (edit for edit in different.values() if within_allowance(edited(text, *edit)))
        trials = list(islice(fitting, settings.max_candidates))
        margins = goal.margins_of(edited(text, *edit) for edit in trials)
        for number in np.argsort(-margins, kind="stable")[:CHECKED_PER_STEP]:
            trial = edited(text, *trials[number])
            candidate = Candidate(trial, changes_between(original, trial))
            if context.is_allowed(candidate):
                break
        else:  # none of the best is within the limits
            break
        current = candidate
        if margins[number] > 0 and goal.holds(current.text):
            return [current]
    return context.last_resort(current)
