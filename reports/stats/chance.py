"""Figures that a model could reach without reading the texts."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from textsiege.core.examples import Answer
from textsiege.core.task import Task
from textsiege.reports.stats.false_alarms import detector_flags
from textsiege.reports.stats.intervals import rate
from textsiege.reports.stats.task_metrics import clean_figures
from textsiege.tasks.detection.task import Detection
from textsiege.tasks.tagging.task import Tagging

LEAST_F1 = 10


def chance_flags(predictions: pd.DataFrame, task: Task) -> set[str]:
    """Flags for a clean accuracy that is not clearly above chance, or clearly below it.

    A model that always gives one class survives every attack on that class's examples.
    """
    if predictions.empty:
        return set()
    if isinstance(task, Detection):
        return detector_flags(predictions, task)
    if isinstance(task, Tagging):
        return (
            {"guessing"} if clean_figures(predictions, task).get("clean", 0) < LEAST_F1 else set()
        )
    accuracy = rate("right", int(predictions["right"].sum()), len(predictions))
    if accuracy["right_low"] > 100 * task.chance_level(predictions["label"]):
        return set()
    answered = predictions[~predictions["error"]]
    if answered.empty or task.class_of(answered["label"].iloc[0]) is None:
        return {"guessing"}
    accuracy = rate("right", int(answered["right"].sum()), len(answered))
    is_below = accuracy["right_high"] < 100 / len(task.classes)
    varies = answered["prediction"].nunique() > 1  # one answer to all is no sign of swapped labels
    return {"guessing", "below-chance"} if is_below and varies else {"guessing"}


def constant_would_do(labels: Sequence[Answer], survived: Sequence[bool], task: Task) -> bool:
    """Whether an Aua% looks good, though one fixed answer would do about as well."""
    classes = list(map(task.class_of, labels))
    if not classes or None in classes:
        return False
    sizes = Counter(classes)
    standing = Counter(name for name, stands in zip(classes, survived, strict=True) if stands)
    mostly_stand = {name for name in standing if standing[name] > sizes[name] / 2}
    if not mostly_stand or standing.total() < len(classes) / len(task.classes):
        return False  # a low figure flatters nobody
    largest = max(sizes.values())
    is_within_chance = rate("aua", standing.total(), len(classes))[
        "aua_low"
    ] <= 100 * largest / len(classes)
    return standing.total() <= largest or (is_within_chance and len(mostly_stand) == 1)
