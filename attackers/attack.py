"""Attack a victim on many examples, and give a verdict for each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from .assembly import Goal, build_attack
from .base import Target, Text, Verdict, Victim
from .engine import Pooled, run_pooled, seed_search
from .judge import broken_limit, edits_of
from .quick_text import QuickText
from .resources import Resources
from .settings import Settings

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
) -> Iterator[tuple[int, Verdict]]:
    """Yield (index of the search, verdict) in the order that the searches end.

    The searches share the victim's scores, so memory grows with their number. `rough` is a faster
    copy of the victim to search on first.
    """
    exact = Logits(partial(victim.logits, seen={}))
    afresh = Logits(victim.logits)
    quick = None if rough is None else Logits(partial(rough.logits, seen={}))
    return run_pooled(
        (
            (
                target.seed,
                partial(_Siege(afresh, settings, resources).verdict, target, exact, quick),
            )
            for target, settings in searches
        ),
        width,
    )


@dataclass(frozen=True)
class _Siege:
    afresh: Logits  # with no memory of what the searches scored
    settings: Settings
    resources: Resources

    def verdict(self, target: Target, exact: Logits, rough: Logits | None) -> Verdict:
        """Only a success is taken from a rough search, so rounding never adds to robustness."""
        if rough is not None:
            # The exact victim scores the clean text, and so decides what is skipped.
            found = self._attempt(
                target, lambda texts: (exact if texts == [target.text] else rough)(texts)
            )
            if found.outcome == "success":
                return replace(found, rough=True)
            seed_search(target.seed)
        return self._attempt(target, exact)

    def _attempt(self, target: Target, logits: Callable[[list[Text]], list[np.ndarray]]) -> Verdict:
        text = QuickText(target.attacked)
        per_word = self.settings.queries_per_word
        goal = Goal(
            lambda texts: logits([target.with_attacked(each) for each in texts]),
            float("inf") if per_word is None else max(1, per_word * text.num_words),
        )
        try:
            return self._search(target, text, goal)
        except Exception as error:
            if _blames_the_machine(error):
                raise  # a record would be final, and the example may well run next time
            # An example that breaks a search is an outcome of its own, and never a robust one.
            cause = f"{type(error).__name__}: {error}"
            return Verdict("error", None, goal.num_queries, text.num_words, error=cause)

    def _search(self, target: Target, text: Any, goal: Goal) -> Verdict:
        # These are the steps of `Attack.attack`, whose result object would erase the edit history.
        attack = build_attack(self.settings, self.resources, goal)
        clean, _ = goal.init_attack_example(text, target.label)
        if clean.output != target.label:
            return Verdict("skipped", clean.output, goal.num_queries, text.num_words)
        final = attack.search_method(clean)
        claims = [final.attacked_text] if final.output != target.label else []
        enough = goal.num_queries
        if self.settings.keep_passed_over:
            claims += goal.misclassified.values()
            enough = min(goal.misclassified, default=enough)
        failure = Verdict("failed", clean.output, goal.num_queries, text.num_words)
        verdict = replace(failure, budget_exhausted=goal.num_queries >= goal.query_budget)
        for claim in claims:
            verdict = self._judged(target, claim, failure)
            if verdict.outcome == "success":
                return replace(verdict, queries_to_success=enough)
        return verdict

    def _judged(self, target: Target, claim: Any, failure: Verdict) -> Verdict:
        edits = edits_of(claim)
        broken = broken_limit(target.attacked, claim.text, edits, self.settings, self.resources)
        if broken is not None:
            # The search stopped at a text that it should not have made, so it shows no robustness.
            return replace(failure, outcome="error", error=f"a claimed success is void: {broken}")
        prediction = int(self.afresh([target.with_attacked(claim.text)])[0].argmax())
        if prediction == target.label:
            return replace(failure, unconfirmed=True)
        before, after = self.resources.encode([target.attacked, claim.text])
        cosine = float(before @ after / (np.linalg.norm(before) * np.linalg.norm(after)))
        return replace(
            failure,
            outcome="success",
            prediction=prediction,
            adversarial=claim.text,
            edits=edits,
            similarity=round(cosine, 4),
        )


def _blames_the_machine(error: Exception) -> bool:
    if isinstance(error, MemoryError | torch.cuda.OutOfMemoryError):
        return True
    return isinstance(error, RuntimeError) and any(
        sign in str(error) for sign in ("DefaultCPUAllocator", "CUDA error", "CUBLAS_STATUS")
    )
