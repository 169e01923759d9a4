"""Attack a victim on many examples, and give a verdict for each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from textsiege.attackers.adapter.resource_sets import Resources
from textsiege.attackers.checks.prediction import PredictionChecker
from textsiege.attackers.checks.verdicts import guarded
from textsiege.attackers.search.cascade import cascade
from textsiege.attackers.search.non_adaptive import FIXED
from textsiege.attackers.search.runner import SearchRunner, VictimQueries
from textsiege.attackers.search.windows import windowed

from .base import Target, Verdict, Victim
from .engine import Pooled, run_pooled
from .settings import Settings

POOL_WIDTH = 64
GPU_POOL_WIDTH = 256


def attack_each(
    victim: Victim,
    searches: Sequence[tuple[Target, Settings]],
    resources: Resources,
    width: int = POOL_WIDTH,
    low_precision: Victim | None = None,
    timeout: float = math.inf,
) -> Iterator[tuple[int, Verdict]]:
    """Yield (index of the search, verdict) in the order that the searches end.

    The searches share the victim's scores, so memory grows with their number. `low_precision` is a
    faster copy of the victim to search on first, and `timeout` the seconds that a search may take.
    """
    queries = _queries_of(victim, low_precision)

    def verdict(target: Target, settings: Settings) -> Verdict:
        if settings.search == "cascade":
            return cascade(settings, partial(verdict, target))
        if settings.search in FIXED:
            work = partial(FIXED[settings.search], target, settings, queries.checker, resources)
            return replace(guarded(work, timeout), draws=queries.draws)
        start = windowed(target, getattr(victim, "read_words", None))
        return SearchRunner(target, start, queries, settings, resources, timeout).verdict()

    return run_pooled(((each[0].seed, partial(verdict, *each)) for each in searches), width)


def _queries_of(victim: Any, low_precision: Victim | None) -> VictimQueries:
    is_random = getattr(victim, "is_random", False)
    return VictimQueries(
        PredictionChecker(Pooled(victim.logits), Pooled(victim.drawn) if is_random else None),
        Pooled(partial(victim.logits, seen={})),
        None if low_precision is None else Pooled(partial(low_precision.logits, seen={})),
        getattr(victim, "gains", None),
        victim.search_draws if is_random else None,
        getattr(victim, "deployed_draws", victim.search_draws) if is_random else None,
    )
