"""A white-box search: the gradient ranks every swap at once, and only the best are queried."""

import numpy as np

from textsiege.attackers.adapter.constraints import word_allowance

from .context import Claim, Hunt

TRIED_AT_ONCE = 20
ROUNDS_WITHOUT_GAIN = 3


def search(hunt: Hunt) -> list[Claim]:
    assert hunt.gains is not None
    options, goal = hunt.options(), hunt.goal
    allowance = word_allowance(hunt.settings.max_word_share or 1, hunt.text.num_words)
    swaps, best = dict[int, str](), -np.inf
    while len(swaps) < allowance and not goal.is_spent:
        trials = [swaps | {at: word} for at in options if at not in swaps for word in options[at]]
        if not trials:
            break
        claims = list(map(hunt.claim_of, trials))
        gains = hunt.gains(hunt.claim_of(swaps).text, [claim.text for claim in claims])
        goal.num_queries += 1
        order = np.argsort(-gains, kind="stable")[: TRIED_AT_ONCE * ROUNDS_WITHOUT_GAIN]
        if (step := _first_gain(hunt, claims, order, best)) is None:
            break
        number, best = step
        swaps = trials[number]
        if best > 0 and goal.holds(claims[number].text):
            return [claims[number]]
    return hunt.last_resort(hunt.claim_of(swaps))


def _first_gain(
    hunt: Hunt, claims: list[Claim], order: np.ndarray, best: float
) -> tuple[int, float] | None:
    for start in range(0, len(order), TRIED_AT_ONCE):
        numbers = order[start : start + TRIED_AT_ONCE]
        found = hunt.goal.margins_of([claims[number].text for number in numbers])
        for place in np.argsort(-found, kind="stable"):
            if found[place] > best and hunt.is_allowed(claims[numbers[place]]):
                return numbers[place], found[place]
    return None
