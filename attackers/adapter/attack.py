"""TextAttack's `Attack`, without its passes over the whole text for each word that it tries."""

from typing import Any

from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.adapter.text import Swapped, are_of_one_word

Attack: Any = textattack.Attack
CHARACTERS_AFTER = 16  # with these, two different words nearly always sort as their texts do
LIMITS = {  # as a record names them, in `dropped_by`
    "SentenceSimilarity": "threat.min_similarity",
    "AllowedEdits": "the protected spans or the scope",
    "BundledPartOfSpeech": "the part of speech",
}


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
            allowed = super().filter_transformations(transformed_texts, current_text, original_text)
            if not (allowed or self.goal_function.candidates):  # only to say why, in the record
                self._within_limits(transformed_texts, current_text, original_text or current_text)
            return allowed
        allowed = [each for each in transformed_texts if each.new != each.old]
        return _in_order_of_text(self._within_limits(allowed, current_text, original_text))

    def _within_limits(self, texts: list[Any], current: Any, original: Any) -> list[Any]:
        for limit in self.constraints:
            if texts:
                kept = limit.call_many(
                    texts, original if limit.compare_against_original else current
                )
                if len(kept) < len(texts):
                    name = type(limit).__name__
                    self.goal_function.dropped[LIMITS.get(name, name)] += len(texts) - len(kept)
                texts = kept
        return texts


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


def only_compares_scores(search: Any) -> bool:
    """Whether a search only asks which score is higher. Others do sums with probabilities."""
    methods = textattack.search_methods
    if isinstance(search, methods.GreedyWordSwapWIR):
        return search.wir_method != "weighted-saliency"
    return search is None or isinstance(search, methods.BeamSearch)
