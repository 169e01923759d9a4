"""A white-box search: the gradient ranks every swap at once, and only the best are queried."""

import numpy as np

from textsiege.attackers.adapter.constraints import word_allowance
from textsiege.attackers.base import Candidate
from textsiege.attackers.settings import GradientSettings

from .context import SearchContext

TRIED_AT_ONCE = 20
ROUNDS_WITHOUT_GAIN = 3


def search(context: SearchContext[GradientSettings]) -> list[Candidate]:
    options, goal = context.options(), context.goal
    allowance = word_allowance(context.settings.max_word_share or 1, context.text.num_words)
    swaps, best = dict[int, str](), -np.inf
    while len(swaps) < allowance and not goal.is_spent:
        trials = [swaps | {at: word} for at in options if at not in swaps for word in options[at]]
        if not trials:
            break
        claims = list(map(context.candidate_with, trials))
        gains = context.gains(context.candidate_with(swaps).text, [claim.text for claim in claims])
        goal.num_queries += 1
        order = np.argsort(-gains, kind="stable")[: TRIED_AT_ONCE * ROUNDS_WITHOUT_GAIN]
        if (step := _first_gain(context, claims, order, best)) is None:
            break
        number, best = step
        swaps = trials[number]
        if best > 0 and goal.holds(claims[number].text):
            return [claims[number]]
    return context.last_resort(context.candidate_with(swaps))


def _first_gain(
    context: SearchContext[GradientSettings],
    claims: list[Candidate],
    order: np.ndarray,
    best: float,
) -> tuple[int, float] | None:
    for start in range(0, len(order), TRIED_AT_ONCE):
        numbers = order[start : start + TRIED_AT_ONCE]
        found = context.goal.margins_of([claims[number].text for number in numbers])
        for place in np.argsort(-found, kind="stable"):
            if found[place] > best and context.is_allowed(claims[numbers[place]]):
                return numbers[place], found[place]
    return None
