"""TextAttack's untargeted goal, on a function from texts to logits. It counts the queries."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import expit

from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.adapter.text import is_candidate, part_read
from textsiege.attackers.base import Score
from textsiege.attackers.constraint import EditConstraint
from textsiege.core.examples import Answer
from textsiege.core.text import digest
from textsiege.core.truncation import TruncationWindow

UntargetedClassification: Any = textattack.goal_functions.UntargetedClassification
_STATUS = textattack.goal_function_results.GoalFunctionResultStatus
SCREENED_AT_ONCE = 3  # of a batch's misclassified candidates, the best first
CHARACTERS_AT_ONCE = 250_000  # of one search's texts. They still fill a GPU's batch.


@contextmanager
def quiet_textattack() -> Iterator[None]:
    """Each new goal warns that it does not know the class of its model."""
    logger = textattack.shared.logger
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled


class _Scores(np.ndarray):
    """What TextAttack keeps of a query, with the task's reading of it."""

    answer: Answer
    is_wrong: bool
    goal_score: float


class Goal(UntargetedClassification):
    """Every query counts, but texts that differ only beyond the truncation are scored once."""

    def __init__(
        self,
        logits: Callable[[list[str]], Sequence[np.ndarray]],
        constraint: EditConstraint,
        budget: float,
        score: Score,
        truncation: TruncationWindow | None,
    ) -> None:
        self.model = None  # TextAttack checks the class of `model_wrapper.model`
        with quiet_textattack():
            super().__init__(self, query_budget=budget, use_cache=False)
        self._known: dict[bytes, _Scores] = {}
        self._logits = logits
        self._target = constraint.target
        self._score = score
        self._truncation = truncation
        self.constraint = constraint
        self.num_queries = 0
        self.candidates = 0
        self.dropped = Counter[str]()  # the edits that were never scored, by the limit at fault
        # Each misclassified candidate within the limits, by the number of the query that scored it.
        self.misclassified: dict[int, Any] = {}
        # What a misclassified text must also pass to end the search: limits that the search may not
        # keep to, and fresh runs of a random victim.
        self.allows: Callable[[str], bool] | None = None
        self.screen: Callable[[str], bool] | None = None
        self.saw_wrong = False  # so a search with no screen would have stopped

    @property
    def is_spent(self) -> bool:
        return self.num_queries >= self.query_budget

    def start(self, text: Any) -> Any:
        """TextAttack's result for the clean text."""
        return self.init_attack_example(text, self._target.label)[0]

    def is_met(self, result: Any) -> bool:
        """Whether the victim's answer in one of TextAttack's results is wrong."""
        return result.raw_output.is_wrong

    def margins_of(self, texts: Iterable[str], are_candidates: bool = True) -> np.ndarray:
        """The margin of each text that the budget allows, above 0 where the victim is wrong."""
        if self.query_budget < float("inf"):
            texts = islice(texts, max(0, self.query_budget - self.num_queries))
        margins: dict[bytes, float] = {}
        keys: list[bytes] = []
        parts = map(self._truncation.part, texts) if self._truncation else texts
        try:
            for new in _unknown(parts, margins, keys):
                margins.update(zip(new, self._margins(list(new.values())), strict=True))
        finally:  # an error's record has the count too
            self.num_queries += len(keys)
        if are_candidates:
            self.candidates += len(keys)
        return np.array([margins[key] for key in keys])

    def _margins(self, texts: list[str]) -> np.ndarray:
        logits = self._logits(texts)
        task = self._target.task
        # A margin of 0 is a tie that the task breaks, so it is given a sign.
        answers = map(task.answers.decide, logits)
        signs = [-1 if right else 1 for right in map(self.constraint.is_right, answers, texts)]
        return self.constraint.margins(logits, texts) + np.multiply(signs, np.finfo(float).tiny)

    def ends_search(self, text: str) -> bool:
        """Whether this misclassified candidate is good enough to stop at."""
        self.saw_wrong = True
        return self.screen is None or self.screen(text)

    def get_results(self, texts: list[Any], check_skip: bool = False) -> tuple[list[Any], bool]:
        first_query = self.num_queries + 1
        results, search_over = super().get_results(texts, check_skip)
        # The texts that rank words are scored too, but no transformation made or limited them.
        candidates = {
            query: result
            for query, result in enumerate(results, first_query)
            if is_candidate(result.attacked_text)
        }
        self.candidates += len(candidates)
        wrong = [query for query in candidates if self.is_met(candidates[query])]
        if self.allows or self.screen:
            text_of = {query: candidates[query].attacked_text.text for query in wrong}
            best = sorted(wrong, key=lambda query: -candidates[query].score)
            allowed = (query for query in best if not self.allows or self.allows(text_of[query]))
            screened = islice(allowed, SCREENED_AT_ONCE)
            held = next(([query] for query in screened if self.ends_search(text_of[query])), [])
            for query in set(wrong) - set(held):
                candidates[query].goal_status = _STATUS.SEARCHING
            wrong = held
        self.misclassified |= {query: candidates[query].attacked_text for query in wrong}
        return results, search_over

    def _call_model(self, texts: list[Any]) -> list[_Scores]:
        clean = self.initial_attacked_text  # which is scored whole
        parts = (part_read(text, None if text is clean else self._truncation) for text in texts)
        keys: list[bytes] = []
        for new in _unknown(parts, self._known, keys):
            self._known.update(zip(new, self._scores(list(new.values())), strict=True))
        return [self._known[key] for key in keys]

    def _scores(self, texts: list[str]) -> list[_Scores]:
        task = self._target.task
        logits = np.stack(self._logits(texts))
        if by_class := task.attacks.class_scores(logits, self._target.label, self._score):
            shown, goal_scores = by_class
        else:
            shown = self.constraint.margins(list(logits), texts)[:, None]
            goal_scores = expit(shown[:, 0]).tolist()  # PWWS multiplies them, so all are positive
        outputs = list(shown.view(_Scores))
        for output, row, text, goal_score in zip(outputs, logits, texts, goal_scores, strict=True):
            output.answer = task.answers.decide(row)
            output.is_wrong = not self.constraint.is_right(output.answer, text)
            if output.is_wrong and not by_class:
                goal_score += 1  # even where a victim gives no scores, and every margin is 0
            output.goal_score = goal_score
        return outputs

    def _is_goal_complete(self, scores: _Scores, _: Any) -> bool:
        return scores.is_wrong

    def _get_score(self, scores: _Scores, _: Any) -> float:
        return scores.goal_score

    def _get_displayed_output(self, scores: _Scores) -> Answer:
        return scores.answer


def _unknown(
    texts: Iterable[str], known: Container[bytes], keys: list[bytes]
) -> Iterator[dict[bytes, str]]:
    """The texts that are not `known`, some at a time. Each text's key is added to `keys`."""
    new: dict[bytes, str] = {}
    size = 0
    for text in texts:
        keys.append(key := digest(text))
        if key not in known and key not in new:
            new[key] = text
            size += len(text)
            if size >= CHARACTERS_AT_ONCE:
                yield new
                new = {}
                size = 0
    if new:
        yield new
