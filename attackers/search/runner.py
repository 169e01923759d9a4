"""One search on one example, from the clean text to the verdict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from textsiege.attackers.adapter.build import compares_only
from textsiege.attackers.adapter.external_recipes import built
from textsiege.attackers.adapter.goal import Goal
from textsiege.attackers.adapter.resource_sets import Resources
from textsiege.attackers.adapter.text import QuickText
from textsiege.attackers.base import Candidate, Target, Verdict
from textsiege.attackers.checks.limits import check_limits
from textsiege.attackers.checks.prediction import PredictionChecker, seed_from
from textsiege.attackers.checks.verdicts import as_success, guarded
from textsiege.attackers.engine import Pooled, seed_search
from textsiege.attackers.fence import Fence
from textsiege.attackers.scopes.fences import fence_for
from textsiege.attackers.search import (
    charmer,
    disguise,
    exhaustive,
    external,
    gradient,
    greedy,
    label_only,
    name_swap,
)
from textsiege.attackers.search.context import SearchContext
from textsiege.attackers.search.windows import reach_in
from textsiege.attackers.settings import (
    CharmerSettings,
    DisguiseSettings,
    ExhaustiveSettings,
    ExternalSettings,
    GradientSettings,
    GreedySettings,
    LabelOnlySettings,
    NameSwapSettings,
    Score,
    SearchSettings,
)
from textsiege.core.text import Text
from textsiege.core.victim import Draw, Victim

Logits = Callable[[list[Text]], list[np.ndarray]]


class VictimQueries:
    """The pooled ways to ask one victim. Its searches share them."""

    def __init__(self, victim: Victim, low_precision: Victim | None = None) -> None:
        self.victim = victim
        drawn = Pooled(victim.drawn) if victim.is_random else None
        self.checker = PredictionChecker(Pooled(victim.logits, victim.expect), drawn)
        self.exact = _remembering(victim)
        self.low_precision = None if low_precision is None else _remembering(low_precision)

    def draws(self, deployed: bool = False) -> int | None:
        """The number of draws behind each answer of a random victim, and None for any other."""
        if not self.victim.is_random:
            return None
        return self.victim.deployed_draws if deployed else self.victim.search_draws


def _remembering(victim: Victim) -> Logits:
    return Pooled(partial(victim.logits, seen={}), victim.expect)


SEARCHES: dict[type[SearchSettings], Callable[[SearchContext[Any]], list[Candidate]]] = {
    GreedySettings: greedy.search,
    LabelOnlySettings: label_only.search,
    GradientSettings: gradient.search,
    CharmerSettings: charmer.search,
    DisguiseSettings: disguise.search,
    ExhaustiveSettings: exhaustive.search,
    ExternalSettings: external.search,
    NameSwapSettings: name_swap.search,
}


@dataclass(frozen=True)
class SearchRunner:
    target: Target
    start: Target  # the part of the target that is searched
    queries: VictimQueries
    settings: SearchSettings
    resources: Resources
    timeout: float

    def verdict(self) -> Verdict:
        """Search, in low precision first if the victim has such a copy.

        Only a success is taken from low precision, so rounding never adds to robustness.
        """
        exact = self.queries.exact
        low_precision = self.queries.low_precision
        drawn = self.queries.checker.drawn
        if drawn is not None:
            return self._attempt(lambda texts: [*drawn(list(map(self._draw, texts)))])
        if self.settings.asks_afresh:
            return self._attempt(lambda texts: [*self.queries.checker.afresh(texts)])
        if low_precision is not None:
            # The exact victim scores the clean text, and so decides what is skipped.
            verdict = self._attempt(
                lambda texts: exact(texts) if texts == [self.target.text] else low_precision(texts)
            )
            if verdict.outcome == "success":
                return replace(verdict, rough=True)
            seed_search(self.target.seed)
        return self._attempt(exact)

    def _draw(self, text: Text) -> Draw:
        if self.settings.naive_search:
            return Draw(text, seed_from(text, "search", self.target.seed), True)
        # One seed for all candidates, so that their differences are not noise.
        return Draw(text, self.target.seed, False)

    def _attempt(self, logits: Logits) -> Verdict:
        clean = self.start.attacked
        text = QuickText(clean)

        fence = fence_for(self.start, self.settings)

        def as_input(searched: str) -> Text:
            return self.target.text if searched == clean else fence.for_victim(searched)

        goal = Goal(
            lambda texts: logits(list(map(as_input, texts))),
            self.target,
            self.settings.query_budget(text.num_words),
            self._score(),
            reach_in(self.start, self.queries.victim),
            fence,
        )
        verdict = guarded(lambda: self._search(text, goal), self.timeout)
        if verdict.outcome == "error":
            verdict = replace(verdict, queries=goal.num_queries, words=text.num_words)
        window = None if clean == self.target.attacked else len(clean)
        draws = self.queries.draws(deployed=self.settings.naive_search)
        return replace(verdict, window=window, draws=draws)

    def _score(self) -> Score:
        settings, search = self.settings, None
        if isinstance(settings, ExternalSettings):
            search = built(settings.recipe, self.resources).search_method
        elif isinstance(settings, GreedySettings) and settings.attack:
            search = settings.attack.search()
        suits = settings.score != "log-odds" or compares_only(search)
        return settings.score if suits else "probability"

    def _search(self, text: Any, goal: Goal) -> Verdict:
        target = self.target
        checker = self.queries.checker
        naive = self.settings.naive_search
        clean = goal.start(text)
        prediction = clean.output
        if checker.drawn:
            prediction = checker.prediction(target.text, target, "clean")
            goal.screen = lambda searched: (
                naive or checker.is_worth_claiming(self._whole(searched, goal.fence), target)
            )
        if not target.is_right(prediction):
            return Verdict("skipped", prediction, goal.num_queries, text.num_words)
        context = SearchContext(
            text, clean, goal, self.settings, self.resources, partial(self._gains, goal.fence)
        )
        candidates = SEARCHES[type(self.settings)](context)
        enough = min(goal.misclassified, default=None) if self.settings.keep_passed_over else None
        failure = Verdict(
            "failed", prediction, goal.num_queries, text.num_words, candidates=goal.candidates
        )
        spent = goal.is_spent and text.num_words > 0 and not self.settings.always_spends_budget
        verdict = replace(failure, budget_exhausted=spent)
        if not (spent or goal.candidates):
            limit = max(goal.dropped, key=goal.dropped.__getitem__, default=None)
            verdict = replace(verdict, no_candidates=True, dropped_by=limit)
        if checker.drawn:  # judge one text only, or enough tries would find a lucky verdict
            candidates = [] if naive and not goal.crossed else candidates[:1]
        for candidate in candidates:
            judged = self._judged(candidate, failure, goal.fence)
            if judged.outcome == "success":
                return replace(judged, queries_to_success=enough or goal.num_queries)
            if verdict.outcome != "error":  # a later candidate never turns an error into a failure
                verdict = judged if judged.error else replace(verdict, unconfirmed=True)
        saw_wrong = goal.crossed or (naive and goal.is_met(clean))
        return replace(verdict, unconfirmed=saw_wrong) if checker.drawn else verdict

    def _gains(self, fence: Fence, text: str, others: Sequence[str]) -> np.ndarray:
        texts = [fence.for_victim(searched) for searched in (text, *others)]
        return self.queries.victim.gains(texts[0], texts[1:], self.target.label)

    def _whole(self, searched: str, fence: Fence) -> Text:
        """The whole example, with `searched` in place of the part that is searched."""
        if self.target.is_marked:
            return fence.for_victim(searched)
        return self.target.with_attacked(
            searched + self.target.attacked[len(self.start.attacked) :]
        )

    def _judged(self, candidate: Candidate, failure: Verdict, fence: Fence) -> Verdict:
        target = self.target
        start = self.start.attacked
        broken = check_limits(start, *candidate, self.settings, self.resources, fence)
        if broken is not None:
            # The search stopped at a text that it should not have made, so it shows no robustness.
            return replace(failure, outcome="error", error=f"a claimed success is void: {broken}")
        prediction = self.queries.checker.prediction(
            self._whole(candidate.text, fence), target, target.seed
        )
        if fence.is_right(prediction, candidate.text):
            return replace(failure, unconfirmed=True)
        adversarial = candidate.text + target.attacked[len(start) :]
        if target.spans and start != target.attacked:  # those beyond the window move too
            fence = fence_for(target, self.settings)
        return as_success(failure, Candidate(adversarial, candidate.edits), prediction, fence)
