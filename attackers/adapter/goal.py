"""TextAttack's untargeted goal, on a function from texts to logits. It counts the queries."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch

from textsiege.attackers.settings import Score

from .imports import textattack

UntargetedClassification: Any = textattack.goal_functions.UntargetedClassification
_STATUS = textattack.goal_function_results.GoalFunctionResultStatus
SCREENED_AT_ONCE = 3  # of a batch's misclassified candidates, the best first


def margins(logits: np.ndarray, label: int) -> np.ndarray:
    """How far the best wrong class is above the true one, for each row."""
    return np.delete(logits, label, axis=-1).max(axis=-1) - logits[..., label]


class Goal(UntargetedClassification):
    def __init__(
        self,
        logits: Callable[[list[str]], Sequence[np.ndarray]],
        budget: float = float("inf"),
        score: Score = "probability",
    ) -> None:
        self.model = None  # TextAttack checks the class of `model_wrapper.model`
        super().__init__(self, query_budget=budget, model_cache_size=2**16)
        self._logits, self._score = logits, score
        self.num_queries = self.candidates = 0
        # Each misclassified candidate within the limits, by the number of the query that scored it.
        self.misclassified: dict[int, Any] = {}
        # What a misclassified text must also pass to end the search: limits that the search may not
        # keep to, and fresh runs of a random victim.
        self.allows: Callable[[str], bool] | None = None
        self.screen: Callable[[str], bool] | None = None
        self.crossed = False  # a search with no screen would have stopped

    @property
    def is_spent(self) -> bool:
        return self.num_queries >= self.query_budget

    def margins_of(self, texts: Sequence[str], are_candidates: bool = True) -> np.ndarray:
        """For a search of our own. There are fewer than the texts where the budget ends."""
        if self.query_budget < float("inf"):
            texts = texts[: self.query_budget - self.num_queries]
        self.num_queries += len(texts)
        self.candidates += len(texts) * are_candidates
        if not texts:
            return np.empty(0)
        logits, label = np.stack(self._logits(list(texts))), self.ground_truth_output
        # A tie goes to the first class, so it is given a sign.
        nudge = np.where(logits.argmax(axis=1) == label, -1, 1) * np.finfo(float).tiny
        return margins(logits, label) + nudge

    def holds(self, text: str) -> bool:
        """Whether a misclassified candidate ends the search."""
        self.crossed = True
        return self.screen is None or self.screen(text)

    def get_results(self, texts: list[Any], check_skip: bool = False) -> tuple[list[Any], bool]:
        first = self.num_queries + 1
        results, search_over = super().get_results(texts, check_skip)
        # The texts that rank words are scored too, but no transformation made or limited them.
        made = {
            query: result
            for query, result in enumerate(results, first)
            if "last_transformation" in result.attacked_text.attack_attrs
        }
        self.candidates += len(made)
        wrong = [query for query in made if made[query].output != self.ground_truth_output]
        if self.allows or self.screen:
            texts_of = {query: made[query].attacked_text.text for query in wrong}
            best = sorted(wrong, key=lambda query: -made[query].score)
            allowed = (q for q in best if self.allows is None or self.allows(texts_of[q]))
            held = next(
                ([q] for q in islice(allowed, SCREENED_AT_ONCE) if self.holds(texts_of[q])), []
            )
            for query in set(wrong) - set(held):
                made[query].goal_status = _STATUS.SEARCHING
            wrong = held
        self.misclassified |= {query: made[query].attacked_text for query in wrong}
        return results, search_over

    def _call_model_uncached(self, texts: list[Any]) -> Sequence[np.ndarray]:
        if not texts:
            return []
        logits = np.stack(self._logits([text.text for text in texts]))
        if self._score == "margin":
            return list(logits)
        # In float32, 1 - p is 0 from a logit margin of about 17, and the search stalls.
        return list(torch.from_numpy(logits).double().softmax(dim=1).numpy())

    # TextAttack's own two cost more, in tensor operations, than a small model's query.

    def _is_goal_complete(self, scores: np.ndarray, _: Any) -> bool:
        return int(scores.argmax()) != self.ground_truth_output

    def _get_score(self, scores: np.ndarray, _: Any) -> float:
        if self._score == "margin":
            return float(margins(scores, self.ground_truth_output))
        return 1 - float(scores[self.ground_truth_output])
