"""One search on one example, from the clean text to the verdict."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from textsiege.attackers.adapter.goal import Goal
from textsiege.attackers.adapter.resource_sets import Resources
from textsiege.attackers.adapter.text import QuickText
from textsiege.attackers.base import Draw, Target, Verdict
from textsiege.attackers.checks.limits import check_limits
from textsiege.attackers.checks.prediction import PredictionChecker, seed_from
from textsiege.attackers.checks.verdicts import as_success, guarded
from textsiege.attackers.engine import seed_search
from textsiege.attackers.settings import Settings
from textsiege.core.text import Text

from . import charmer, external, gradient, greedy, label_only
from .context import Candidate, SearchContext

Logits = Callable[[list[Text]], list[np.ndarray]]


@dataclass(frozen=True)
class VictimQueries:
    """The ways to ask one victim. The searches share them."""

    checker: PredictionChecker
    exact: Logits
    low_precision: Logits | None = None
    gains: Callable[[Text, Sequence[Text], int], np.ndarray] | None = None
    draws: int | None = None  # that a random victim's search averages over
    deployed_draws: int | None = None  # the `draws` of its deployed rule


SEARCHES: dict[str, Callable[[SearchContext], list[Candidate]]] = {
    "greedy": greedy.search,
    "labels": label_only.search,
    "gradient": gradient.search,
    "charmer": charmer.search,
    "textattack": external.search,
}


@dataclass(frozen=True)
class SearchRunner:
    target: Target
    start: Target  # the part of the target that is searched
    queries: VictimQueries
    settings: Settings
    resources: Resources
    timeout: float

    def verdict(self) -> Verdict:
        """Only a success is taken from low precision, so rounding never adds to robustness."""
        exact, low_precision, drawn = (
            self.queries.exact,
            self.queries.low_precision,
            self.queries.checker.drawn,
        )
        if drawn is not None:
            return self._attempt(lambda texts: [*drawn(list(map(self._draw, texts)))])
        if low_precision is not None:
            # The exact victim scores the clean text, and so decides what is skipped.
            found = self._attempt(
                lambda ts: (exact if ts == [self.target.text] else low_precision)(ts)
            )
            if found.outcome == "success":
                return replace(found, rough=True)
            seed_search(self.target.seed)
        return self._attempt(exact)

    def _draw(self, text: Text) -> Draw:
        if self.settings.naive_search:
            return Draw(text, seed_from(text, "search", self.target.seed), True)
        # One seed for all candidates, so that their differences are not noise.
        return Draw(text, self.target.seed, False)

    def _attempt(self, logits: Logits) -> Verdict:
        clean, per_word = self.start.attacked, self.settings.queries_per_word
        text = QuickText(clean)
        goal = Goal(
            lambda texts: logits(
                [self.target.text if t == clean else self.start.with_attacked(t) for t in texts]
            ),
            math.inf if per_word is None else max(1, per_word * text.num_words),
            self.settings.score,
        )
        found = guarded(lambda: self._search(text, goal), self.timeout)
        if found.outcome == "error":
            found = replace(found, queries=goal.num_queries, words=text.num_words)
        window = None if clean == self.target.attacked else len(clean)
        draws = self.queries.deployed_draws if self.settings.naive_search else self.queries.draws
        return replace(found, window=window, draws=draws)

    def _search(self, text: Any, goal: Goal) -> Verdict:
        target, checker, naive = self.target, self.queries.checker, self.settings.naive_search
        clean, _ = goal.init_attack_example(text, target.label)
        prediction = clean.output
        if checker.drawn:
            prediction = checker.prediction(target.text, target.label, "clean")
            goal.screen = lambda t: (
                naive or checker.is_worth_claiming(self._whole(t), target.label, target.seed)
            )
        if prediction != target.label:
            return Verdict("skipped", prediction, goal.num_queries, text.num_words)
        context = SearchContext(text, clean, goal, self.settings, self.resources, self._gains)
        claims = SEARCHES[self.settings.search](context)
        enough = min(goal.misclassified, default=None) if self.settings.keep_passed_over else None
        failure = Verdict(
            "failed", prediction, goal.num_queries, text.num_words, candidates=goal.candidates
        )
        # A search by labels alone always ends at its budget.
        spent = goal.is_spent and text.num_words > 0 and self.settings.search != "labels"
        verdict = replace(
            failure, budget_exhausted=spent, no_candidates=not (spent or goal.candidates)
        )
        if checker.drawn:  # it judges one text, or enough tries would find a lucky verdict
            claims = [] if naive and not goal.crossed else claims[:1]
        for claim in claims:
            judged = self._judged(claim, failure)
            if judged.outcome == "success":
                return replace(judged, queries_to_success=enough or goal.num_queries)
            if verdict.outcome != "error":  # which no later claim makes a failure again
                verdict = judged if judged.error else replace(verdict, unconfirmed=True)
        saw_wrong = goal.crossed or (naive and clean.output != target.label)
        return replace(verdict, unconfirmed=saw_wrong) if checker.drawn else verdict

    def _gains(self, text: str, others: Sequence[str]) -> np.ndarray:
        assert self.queries.gains is not None
        texts = [self.start.with_attacked(each) for each in (text, *others)]
        return self.queries.gains(texts[0], texts[1:], self.target.label)

    def _whole(self, searched: str) -> Text:
        return self.target.with_attacked(
            searched + self.target.attacked[len(self.start.attacked) :]
        )

    def _judged(self, claim: Candidate, failure: Verdict) -> Verdict:
        target, start = self.target, self.start.attacked
        if (broken := check_limits(start, *claim, self.settings, self.resources)) is not None:
            # The search stopped at a text that it should not have made, so it shows no robustness.
            return replace(failure, outcome="error", error=f"a claimed success is void: {broken}")
        prediction = self.queries.checker.prediction(
            self._whole(claim.text), target.label, target.seed
        )
        if prediction == target.label:
            return replace(failure, unconfirmed=True)
        adversarial = claim.text + target.attacked[len(start) :]
        return as_success(
            failure, target, Candidate(adversarial, claim.edits), prediction, self.resources
        )
