"""Charmer (Abad Rocamora et al., 2024): one character at a time, where a space hurts the most.

A text of L characters has 2L + 1 places: even ones are the gaps, and odd ones the characters.
"""

import math
from itertools import islice

import numpy as np

from textsiege.attackers.adapter.constraints import word_allowance
from textsiege.attackers.base import Candidate
from textsiege.attackers.checks.word_changes import changes_between
from textsiege.attackers.settings import CharmerSettings

from .context import SearchContext

CHECKED_PER_STEP = 20  # of the best candidates, against the limits


def edited(text: str, place: int, character: str) -> str:
    """The text with `character` at that place. An empty `character` deletes."""
    return text[: place // 2] + character + text[(place + 1) // 2 :]


def search(context: SearchContext[CharmerSettings]) -> list[Candidate]:
    goal = context.goal
    settings = context.settings
    original = context.text.text
    current = Candidate(original, ())
    share = settings.max_word_share
    allowance = word_allowance(share, context.text.num_words) if share else math.inf

    def within_allowance(text: str) -> bool:
        return (
            len(current.edits) + 2 <= allowance or len(changes_between(original, text)) <= allowance
        )

    for _ in range(settings.steps):
        text = current.text
        places = range(2 * len(text) + 1)
        probes = [
            edited(text, place, "" if place % 2 and text[place // 2] == " " else " ")
            for place in places
        ]
        # Once the words are used up, only those already changed may change further.
        open_places = [place for place in places if within_allowance(edited(text, place, "\ufffd"))]
        hurt = goal.margins_of([probes[place] for place in open_places], are_candidates=False)
        most_hurt = np.argsort(-hurt, kind="stable")[: settings.positions]
        top_places = [open_places[number] for number in most_hurt]
        # Each place's probe leads, so that a cut to `max_candidates` keeps it.
        trials = []
        for place in top_places:
            trials.append(probes[place])
            trials += [edited(text, place, character) for character in ("", *settings.alphabet)]
        fitting = (
            trial for trial in dict.fromkeys(trials) if trial != text and within_allowance(trial)
        )
        texts = list(islice(fitting, settings.max_candidates))
        margins = goal.margins_of(texts)
        for number in np.argsort(-margins, kind="stable")[:CHECKED_PER_STEP]:
            candidate = Candidate(texts[number], changes_between(original, texts[number]))
            if context.is_allowed(candidate):
                break
        else:  # none of the best is within the limits
            break
        current = candidate
        if margins[number] > 0 and goal.holds(current.text):
            return [current]
    return context.last_resort(current)
