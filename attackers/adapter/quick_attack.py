"""TextAttack's `Attack`, without its passes over the whole text for each word that it tries."""

from typing import Any

from .imports import textattack
from .text import Swapped, are_of_one_word

Attack: Any = textattack.Attack
CHARACTERS_AFTER = 16  # with these, two different words nearly always sort as their texts do


class QuickAttack(Attack):
    """It gives the same candidates, in the same order."""

    def __init__(self, goal: Any, limits: list[Any], swaps: Any, search: Any) -> None:
        super().__init__(goal, limits, swaps, search)
        self.use_transformation_cache = False  # it would hash the text for each word, in vain
        self.pre_transformation_constraints: list[Any] = [
            _OncePerText(limit) for limit in self.pre_transformation_constraints
        ]

    def filter_transformations(
        self, transformed_texts: list[Any], current_text: Any, original_text: Any = None
    ) -> list[Any]:
        is_usual = (
            transformed_texts and original_text is not None and are_of_one_word(transformed_texts)
        )
        if not is_usual or transformed_texts[0].parent is not current_text:
            return super().filter_transformations(transformed_texts, current_text, original_text)
        allowed = [each for each in transformed_texts if each.new != each.old]
        for limit in self.constraints:
            if allowed:
                reference = original_text if limit.compare_against_original else current_text
                allowed = limit.call_many(allowed, reference)
        return _in_order_of_text(allowed)


class _OncePerText:
    """A limit on which words may be edited, which is the same for every kind of word swap."""

    def __init__(self, limit: Any) -> None:
        self._limit = limit
        self._text: Any = None
        self._indices: set[int] = set()

    def __call__(self, text: Any, swap: Any) -> set[int]:
        if text is not self._text:
            self._indices = self._limit(text, swap)
            self._text = text
        return self._indices


def _in_order_of_text(swaps: list[Swapped]) -> list[Swapped]:
    if len(swaps) < 2:
        return swaps
    start = min(swap.start for swap in swaps)
    stop = max(swap.start + len(swap.new) for swap in swaps) + CHARACTERS_AFTER
    nearby = {swap.new: swap.between(start, stop) for swap in swaps}
    if len(set(nearby.values())) < len(nearby):
        return sorted(swaps, key=lambda swap: swap.text)
    return sorted(swaps, key=lambda swap: nearby[swap.new])
