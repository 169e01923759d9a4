"""Attack a victim on many examples, and give a verdict for each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from textsiege.attackers.adapter.external_recipes import built
from textsiege.attackers.adapter.resource_sets import Resources
from textsiege.attackers.base import Target, Verdict
from textsiege.attackers.checks.similarity import with_similarities
from textsiege.attackers.checks.verdicts import guarded
from textsiege.attackers.engine import run_pooled
from textsiege.attackers.search.cascade import cascade
from textsiege.attackers.search.non_adaptive import NON_ADAPTIVE
from textsiege.attackers.search.runner import SearchRunner, VictimQueries
from textsiege.attackers.search.windows import searched_part
from textsiege.attackers.settings import CascadeSettings, ExternalSettings, SearchSettings, Settings
from textsiege.core.victim import Victim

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
    """Yield (index of the search, verdict) as the searches end, the successes in batches.

    The searches share the victim's scores, so memory grows with their number. `low_precision` is a
    faster copy of the victim to search on first, and `timeout` the seconds that a search may take.
    """
    queries = VictimQueries(victim, low_precision)

    def verdict(target: Target, settings: Settings) -> Verdict:
        if isinstance(settings, CascadeSettings):
            return cascade(settings, partial(verdict, target))
        if isinstance(settings, SearchSettings):
            start = searched_part(target, settings, victim)
            return SearchRunner(target, start, queries, settings, resources, timeout).verdict()
        work = partial(NON_ADAPTIVE[type(settings)], target, settings, queries.checker)
        return replace(guarded(work, timeout), draws=queries.draws())

    jobs = ((target.seed, partial(verdict, target, settings)) for target, settings in searches)
    ended = ((index, searches[index][0].attacked, each) for index, each in run_pooled(jobs, width))
    return with_similarities(ended, resources.encode)


def prepare(settings: Settings, resources: Resources) -> None:
    """Build what the searches will share, so that a fault shows before the first of them."""
    if isinstance(settings, ExternalSettings):
        built(settings.recipe, resources)
