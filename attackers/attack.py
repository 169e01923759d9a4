"""Attack a victim on many examples, and give a verdict for each."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .assembly import Goal, build_attack
from .base import Target, Text, Verdict, Victim
from .engine import Pooled, run_pooled, seed_search, time_limit
from .faults import blames_the_machine
from .judge import broken_limit, edits_of
from .quick_text import QuickText
from .resources import Resources
from .settings import Settings
from .windows import windowed

POOL_WIDTH = 64
GPU_POOL_WIDTH = 256

Logits = Pooled[Text, np.ndarray]


def attack_all(
    victim: Victim,
    targets: Sequence[Target],
    settings: Settings,
    resources: Resources,
    width: int = POOL_WIDTH,
) -> Iterator[tuple[int, Verdict]]:
    """`attack_each`, with the same settings for every target."""
    return attack_each(victim, [(target, settings) for target in targets], resources, width)


def attack_each(
    victim: Victim,
    searches: Sequence[tuple[Target, Settings]],
    resources: Resources,
    width: int = POOL_WIDTH,
    rough: Victim | None = None,
    timeout: float = math.inf,
) -> Iterator[tuple[int, Verdict]]:
    """Yield (index of the search, verdict) in the order that the searches end.

    The searches share the victim's scores, so memory grows with their number. `rough` is a faster
    copy of the victim to search on first, and `timeout` the seconds that one search may take.
    """
    exact = Logits(partial(victim.logits, seen={}))
    afresh = Logits(victim.logits)
    quick = None if rough is None else Logits(partial(rough.logits, seen={}))

    def verdict(target: Target, settings: Settings) -> Verdict:
        start = windowed(target, getattr(victim, "read_words", None))
        return _Siege(target, start, afresh, settings, resources, timeout).verdict(exact, quick)

    return run_pooled(((each[0].seed, partial(verdict, *each)) for each in searches), width)


@dataclass(frozen=True)
class _Siege:
    target: Target
    start: Target  # the part of the target that is searched
    afresh: Logits  # with no memory of what the searches scored
    settings: Settings
    resources: Resources
    timeout: float

    def verdict(self, exact: Logits, rough: Logits | None) -> Verdict:
        """Only a success is taken from a rough search, so rounding never adds to robustness."""
        if rough is not None:
            # The exact victim scores the clean text, and so decides what is skipped.
            found = self._attempt(
                lambda texts: (exact if texts == [self.target.text] else rough)(texts)
            )
            if found.outcome == "success":
                return replace(found, rough=True)
            seed_search(self.target.seed)
        return self._attempt(exact)

    def _attempt(self, logits: Callable[[list[Text]], list[np.ndarray]]) -> Verdict:
        clean, per_word = self.start.attacked, self.settings.queries_per_word
        text = QuickText(clean)
        goal = Goal(
            lambda texts: logits(
                [self.target.text if t == clean else self.start.with_attacked(t) for t in texts]
            ),
            math.inf if per_word is None else max(1, per_word * text.num_words),
        )
        try:
            with time_limit(self.timeout):
                found = self._search(text, goal)
        except Exception as error:
            if blames_the_machine(error):
                raise  # a record would be final, and the example may well run next time
            # An example that breaks a search is an outcome of its own, and never a robust one.
            cause = f"{type(error).__name__}: {error}"
            found = Verdict("error", None, goal.num_queries, text.num_words, error=cause)
        return found if clean == self.target.attacked else replace(found, window=len(clean))

    def _search(self, text: Any, goal: Goal) -> Verdict:
        # These are the steps of `Attack.attack`, whose result object would erase the edit history.
        attack, label = build_attack(self.settings, self.resources, goal), self.target.label
        clean, _ = goal.init_attack_example(text, label)
        if clean.output != label:
            return Verdict("skipped", clean.output, goal.num_queries, text.num_words)
        final = attack.search_method(clean)
        claims = [final.attacked_text] if final.output != label else []
        enough = goal.num_queries
        if self.settings.keep_passed_over:
            claims += goal.misclassified.values()
            enough = min(goal.misclassified, default=enough)
        failure = Verdict("failed", clean.output, goal.num_queries, text.num_words)
        spent = goal.num_queries >= goal.query_budget and text.num_words > 0
        verdict = replace(
            failure, budget_exhausted=spent, no_candidates=not (spent or goal.saw_candidate)
        )
        for claim in claims:
            verdict = self._judged(claim, failure)
            if verdict.outcome == "success":
                return replace(verdict, queries_to_success=enough)
        return verdict

    def _judged(self, claim: Any, failure: Verdict) -> Verdict:
        target, start, edits = self.target, self.start.attacked, edits_of(claim)
        broken = broken_limit(start, claim.text, edits, self.settings, self.resources)
        if broken is not None:
            # The search stopped at a text that it should not have made, so it shows no robustness.
            return replace(failure, outcome="error", error=f"a claimed success is void: {broken}")
        adversarial = claim.text + target.attacked[len(start) :]
        prediction = int(self.afresh([target.with_attacked(adversarial)])[0].argmax())
        if prediction == target.label:
            return replace(failure, unconfirmed=True)
        before, after = self.resources.encode([target.attacked, adversarial])
        cosine = float(before @ after / (np.linalg.norm(before) * np.linalg.norm(after)))
        return replace(
            failure,
            outcome="success",
            prediction=prediction,
            adversarial=adversarial,
            edits=edits,
            similarity=round(cosine, 4),
        )
