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
    """An empty `character` deletes."""
    return text[: place // 2] + character + text[(place + 1) // 2 :]


def search(context: SearchContext[CharmerSettings]) -> list[Candidate]:
    goal, settings, original = context.goal, context.settings, context.text.text
    claim = Candidate(original, ())
    share = settings.max_word_share
    allowance = word_allowance(share, context.text.num_words) if share else math.inf

    def within_allowance(text: str) -> bool:
        return (
            len(claim.edits) + 2 <= allowance or len(changes_between(original, text)) <= allowance
        )

    for _ in range(settings.steps):
        text, places = claim.text, range(2 * len(claim.text) + 1)
        probes = [edited(text, at, "" if at % 2 and text[at // 2] == " " else " ") for at in places]
        # Once the words are used up, only those already changed may change further.
        open_places = [at for at in places if within_allowance(edited(text, at, "\ufffd"))]
        hurt = goal.margins_of([probes[at] for at in open_places], are_candidates=False)
        top = [open_places[n] for n in np.argsort(-hurt, kind="stable")[: settings.positions]]
        # Each place's probe leads, so that a cut to `max_candidates` keeps it.
        tried = (
            each
            for at in top
            for each in (probes[at], *(edited(text, at, c) for c in ("", *settings.alphabet)))
        )
        fitting = (each for each in dict.fromkeys(tried) if each != text and within_allowance(each))
        candidates = list(islice(fitting, settings.max_candidates))
        found = goal.margins_of(candidates)
        best = np.argsort(-found, kind="stable")[:CHECKED_PER_STEP]
        claims = (
            (n, Candidate(candidates[n], changes_between(original, candidates[n]))) for n in best
        )
        if (step := next((each for each in claims if context.is_allowed(each[1])), None)) is None:
            break
        number, claim = step
        if found[number] > 0 and goal.holds(claim.text):
            return [claim]
    return context.last_resort(claim)
