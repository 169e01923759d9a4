"""A task's own metrics, such as Clean%, recall and F1, with their intervals."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import pandas as pd

from textsiege.core.examples import Answer
from textsiege.core.task import Task
from textsiege.reports.predictions import Counts, counts_in
from textsiege.reports.stats.intervals import pooled_rate, rate


def clean_figures(predictions: pd.DataFrame, task: Task) -> dict[str, float]:
    """The task's metrics on the whole test split."""
    answers = (
        [*zip(predictions["prediction"], predictions["label"], strict=True)] if task.overall else []
    )
    return _figures(counts_in(predictions, task), task) | (
        task.overall_figures(answers) if answers else {}
    )


def main_figures(
    name: str, answers: Iterable[tuple[Answer, Answer]], task: Task
) -> dict[str, float]:
    """The task's main score of these answers and labels, under this name."""
    figures = _figures((tuple(task.counts(*pair).items()) for pair in answers), task)
    return {key.replace("clean", name): figures[key] for key in figures if key.startswith("clean")}


def plain_figures(answers: list[tuple[Answer, Answer]], task: Task) -> dict[str, float]:
    """The share of right answers, and beside it any `plain_metric` of the task's."""
    right = sum(answer is not None and task.is_right(answer, label) for answer, label in answers)
    own = main_figures(task.plain_metric, answers, task) if task.plain_metric else {}
    return rate("accuracy", right, len(answers)) | own


def plain_measure(task: Task) -> tuple[str, str]:
    """The column that a table of `plain_figures` shows, and its title."""
    return (task.plain_metric, task.clean_title) if task.plain_metric else ("accuracy", "Accuracy")


def _figures(examples: Iterable[Counts], task: Task) -> dict[str, float]:
    shares = defaultdict[str, Counter[tuple[int, int]]](Counter)
    for counts, times in Counter(examples).items():
        for name, share in task.shares(Counter(dict(counts))).items():
            shares[name][share] += times
    return {key: value for name in shares for key, value in pooled_rate(name, shares[name]).items()}
