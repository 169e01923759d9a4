"""A suite: at each level, attacks run in turn until one succeeds."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from textsiege.attackers.base import Verdict
from textsiege.attackers.settings import CascadeSettings, Settings

_WORST_FIRST = ("skipped", "success", "error", "failed")
_MOVED = ("adversarial_label", "adversarial_spans")
_KEPT_OF_A_STAGE = ("outcome", "queries", "prediction", "adversarial", "edits", "similarity")


def cascade(settings: CascadeSettings, attack: Callable[[Settings], Verdict]) -> Verdict:
    """Run the stages, and give one verdict for all, which shows the first success if there is one.

    Both levels run, so that each has a figure of its own.
    """
    ran: dict[str, Verdict] = {}
    broken_levels = set[str]()
    for name, stage in settings.stages:
        if stage.level not in broken_levels:
            verdict = attack(stage)
            if verdict.outcome == "skipped":
                return verdict
            ran[name] = verdict
            if verdict.outcome == "success":
                broken_levels.add(stage.level)
    verdicts = list(ran.values())
    worst_name = min(ran, key=lambda name: _WORST_FIRST.index(ran[name].outcome))
    worst = ran[worst_name]
    stages = dict(settings.stages)
    trail: tuple[dict[str, Any], ...] = tuple(
        {"stage": name, "level": stages[name].level, "search": stages[name].search}
        | {key: getattr(verdict, key) for key in _KEPT_OF_A_STAGE}
        | {key: value for key in _MOVED if (value := getattr(verdict, key)) is not None}
        for name, verdict in ran.items()
    )
    queries_to_success = worst.queries_to_success
    if queries_to_success:
        earlier = verdicts[: list(ran).index(worst_name)]
        queries_to_success += sum(verdict.queries for verdict in earlier)
    all_failed = worst.outcome == "failed"
    return replace(
        worst,
        queries=sum(verdict.queries for verdict in verdicts),
        queries_to_success=queries_to_success,
        candidates=sum(verdict.candidates or 0 for verdict in verdicts),
        no_candidates=all(verdict.no_candidates for verdict in verdicts),
        budget_exhausted=False,  # by design, a failed suite has always spent some stage's budget
        unconfirmed=all_failed and any(verdict.unconfirmed for verdict in verdicts),
        stage=None if all_failed else worst_name,
        stages=trail,
    )
