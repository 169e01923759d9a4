"""A suite: at each level, attacks run in turn until one succeeds."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from textsiege.attackers.base import Verdict
from textsiege.attackers.settings import CascadeSettings, Settings

_WORST_FIRST = ("skipped", "success", "error", "failed")
_KEPT_OF_A_STAGE = ("outcome", "queries", "prediction", "adversarial", "edits", "similarity")


def cascade(settings: CascadeSettings, attack: Callable[[Settings], Verdict]) -> Verdict:
    """Both levels run, so that each has a figure of its own. The record is of the first success."""
    ran: dict[str, Verdict] = {}
    broken = set[str]()
    for name, stage in settings.stages:
        if stage.level not in broken:
            if (verdict := attack(stage)).outcome == "skipped":
                return verdict
            ran[name] = verdict
            if verdict.outcome == "success":
                broken.add(stage.level)
    verdicts = list(ran.values())
    name, worst = min(ran.items(), key=lambda each: _WORST_FIRST.index(each[1].outcome))
    stages = dict(settings.stages)
    trail: tuple[dict[str, Any], ...] = tuple(
        {"stage": own, "level": stages[own].level, "search": stages[own].search}
        | {key: getattr(each, key) for key in _KEPT_OF_A_STAGE}
        for own, each in ran.items()
    )
    before = sum(each.queries for each in verdicts[: list(ran).index(name)])
    stood = worst.outcome == "failed"
    return replace(
        worst,
        queries=sum(each.queries for each in verdicts),
        queries_to_success=worst.queries_to_success and before + worst.queries_to_success,
        candidates=sum(each.candidates or 0 for each in verdicts),
        no_candidates=all(each.no_candidates for each in verdicts),
        budget_exhausted=False,  # every example that stands has spent one, by design
        unconfirmed=stood and any(each.unconfirmed for each in verdicts),
        stage=None if stood else name,
        stages=trail,
    )
