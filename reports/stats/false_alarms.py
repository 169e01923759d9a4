"""Detectors whose recall says nothing, since they flag too much of the rest."""

import pandas as pd

from textsiege.reports.predictions import totals_of
from textsiege.reports.stats.intervals import rate
from textsiege.tasks.detection.task import Detection

LEEWAY = 2  # a row may have this many times the wanted or the lowest false-positive rate
LEEWAY_POINTS = 1  # and this much more, where no rate is wanted


def detector_flags(predictions: pd.DataFrame, task: Detection) -> set[str]:
    """A coin that flags any share of the texts has a recall equal to its false-positive rate."""
    shares = task.shares(totals_of(predictions, task))
    recall, alarms = (rate("rate", *shares[name]) for name in ("clean", "false_positive_rate"))
    if not (recall and alarms):
        return {"no-negatives"}
    if recall["rate_low"] > alarms["rate_high"]:
        return set()
    return (
        {"guessing", "below-chance"} if recall["rate_high"] < alarms["rate_low"] else {"guessing"}
    )


def too_alarmed(trusted: pd.DataFrame, task: Detection) -> list[str]:
    """The defenders among these rows of results.csv that clearly flag too many negatives."""
    ends = ["false_positive_rate_low", "false_positive_rate_high"]
    low, high = (trusted.groupby("defender")[end].mean() for end in ends)
    wanted = task.false_positive_rate
    allowed = LEEWAY * 100 * wanted if wanted else LEEWAY * high.min() + LEEWAY_POINTS
    return list(low.index[low > allowed])
