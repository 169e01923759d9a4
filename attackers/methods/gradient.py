"""A white-box search: the gradient ranks every swap at once, and only the best are queried."""

from typing import Any

import numpy as np

from textsiege.attackers.edits import Candidate, max_words
from textsiege.attackers.methods.recipes import TextFooler
from textsiege.attackers.methods.word_swap import WordSwapAttack, swap_words
from textsiege.attackers.search import Search
from textsiege.attackers.threats import ResourceSet

TRIED_AT_ONCE = 20
ROUNDS_WITHOUT_GAIN = 3


class Gradient(WordSwapAttack):
    """Rank TextFooler's swaps by the model's gradient, and query only the best."""

    search = "gradient"
    title = "Gradient"
    needs_scores = True
    needs_gradients = True

    def recipe(self, resources: ResourceSet) -> dict[str, Any]:
        return TextFooler().recipe(resources)

    def find(self, search: Search) -> list[Candidate]:
        options = self.swaps_by_word(search)
        goal = search.goal
        most = max_words(self.max_word_share, search.text.num_words)
        swaps: dict[int, str] = {}
        best_margin = -np.inf
        while len(swaps) < most and not goal.is_spent:
            trials = [
                swaps | {index: word}
                for index in options
                if index not in swaps
                for word in options[index]
            ]
            if not trials:
                break
            candidates = [swap_words(search, trial) for trial in trials]
            gains = search.gains(swap_words(search, swaps).text, [each.text for each in candidates])
            goal.num_queries += 1
            order = np.argsort(-gains, kind="stable")[: TRIED_AT_ONCE * ROUNDS_WITHOUT_GAIN]
            step = _first_gain(search, candidates, order, best_margin)
            if step is None:
                break
            number, best_margin = step
            swaps = trials[number]
            if best_margin > 0 and goal.ends_search(candidates[number].text):
                return [candidates[number]]
        return search.fallback_candidate(swap_words(search, swaps))


def _first_gain(
    search: Search, candidates: list[Candidate], order: np.ndarray, best_margin: float
) -> tuple[int, float] | None:
    """Query in batches until an allowed candidate beats the margin. Give its number and margin."""
    for start in range(0, len(order), TRIED_AT_ONCE):
        numbers = order[start : start + TRIED_AT_ONCE]
        margins = search.goal.margins_of([candidates[number].text for number in numbers])
        for place in np.argsort(-margins, kind="stable"):
            if margins[place] > best_margin and search.is_allowed(candidates[numbers[place]]):
                return numbers[place], margins[place]
    return None
