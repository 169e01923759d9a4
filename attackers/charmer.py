"""Charmer (Abad Rocamora et al., 2024): one character at a time, where a space hurts the most.

A text of L characters has 2L + 1 places: even ones are the gaps, and odd ones the characters.
"""

import numpy as np

from .hunt import Claim, Hunt
from .word_changes import changes_between

CHECKED_PER_STEP = 20  # of the best candidates, against the limits


def edited(text: str, place: int, character: str) -> str:
    """An empty `character` deletes."""
    return text[: place // 2] + character + text[(place + 1) // 2 :]


def search(hunt: Hunt) -> list[Claim]:
    goal, settings, original = hunt.goal, hunt.settings, hunt.text.text
    assert settings.charmer is not None
    text, (steps, positions, alphabet) = original, settings.charmer
    for _ in range(steps):
        places = range(2 * len(text) + 1)
        probes = [edited(text, at, "" if at % 2 and text[at // 2] == " " else " ") for at in places]
        hurt = goal.margins_of(probes, are_candidates=False)
        top = np.argsort(-hurt, kind="stable")[:positions]
        # Each place's probe leads, so that a cut to `max_candidates` keeps it.
        tried = (
            each
            for at in top
            for each in (probes[at], *(edited(text, at, c) for c in ("", *alphabet)))
        )
        candidates = [each for each in dict.fromkeys(tried) if each != text]
        found = goal.margins_of(candidates[: settings.max_candidates])
        best = np.argsort(-found, kind="stable")[:CHECKED_PER_STEP]
        claims = ((n, Claim(candidates[n], changes_between(original, candidates[n]))) for n in best)
        number, claim = next((each for each in claims if hunt.is_allowed(each[1])), (0, None))
        if claim is None:
            break
        if found[number] > 0 and goal.holds(claim.text):
            return [claim]
        text = claim.text
    return []
