"""A white-box search: the gradient ranks every swap at once, and only the best are queried."""

import numpy as np

from textsiege.attackers.adapter.constraints import word_allowance
from textsiege.attackers.base import Candidate
from textsiege.attackers.search.context import SearchContext
from textsiege.attackers.settings import GradientSettings

TRIED_AT_ONCE = 20
ROUNDS_WITHOUT_GAIN = 3


def search(context: SearchContext[GradientSettings]) -> list[Candidate]:
    options = context.options()
    goal = context.goal
    allowance = word_allowance(context.settings.max_word_share or 1, context.text.num_words)
    swaps: dict[int, str] = {}
    best_margin = -np.inf
    while len(swaps) < allowance and not goal.is_spent:
        trials = [
            swaps | {index: word}
            for index in options
            if index not in swaps
            for word in options[index]
        ]
        if not trials:
            break
        candidates = list(map(context.candidate_with, trials))
        current = context.candidate_with(swaps)
        gains = context.gains(current.text, [candidate.text for candidate in candidates])
        goal.num_queries += 1
        order = np.argsort(-gains, kind="stable")[: TRIED_AT_ONCE * ROUNDS_WITHOUT_GAIN]
        step = _first_gain(context, candidates, order, best_margin)
        if step is None:
            break
        number, best_margin = step
        swaps = trials[number]
        if best_margin > 0 and goal.holds(candidates[number].text):
            return [candidates[number]]
    return context.last_resort(context.candidate_with(swaps))


def _first_gain(
    context: SearchContext[GradientSettings],
    candidates: list[Candidate],
    order: np.ndarray,
    best_margin: float,
) -> tuple[int, float] | None:
    """Query in batches until an allowed candidate beats the margin. Give its number and margin."""
    for start in range(0, len(order), TRIED_AT_ONCE):
        numbers = order[start : start + TRIED_AT_ONCE]
        margins = context.goal.margins_of([candidates[number].text for number in numbers])
        for place in np.argsort(-margins, kind="stable"):
            if margins[place] > best_margin and context.is_allowed(candidates[numbers[place]]):
                return numbers[place], margins[place]
    return None
