"""A model's answers to clean texts as a table, and the task's metrics of such answers."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from textsiege.core.metrics import REPEATS, Answers
from textsiege.core.records import Prediction
from textsiege.core.task import Task
from textsiege.reports.significance import pooled_rate, rate

COLUMNS = {
    "example": "str",
    "label": "object",
    "prediction": "object",  # None after an error
    "error": "bool",
    "right": "bool",
    "confidence": "float",
    "score": "float",  # where the task has one
    "counts": "object",  # the task's `text_counts`, or None
}

Shares = dict[str, np.ndarray]  # by metric: a row for each trial, with its part and its whole


def prediction_table(predictions: Iterable[Prediction], task: Task) -> pd.DataFrame:
    """A table of `COLUMNS`. There may be millions of predictions, so the logits are not kept."""
    rows = [_table_row(prediction, task) for prediction in predictions]
    return pd.DataFrame(rows, columns=list(COLUMNS), dtype=object).astype(COLUMNS)


def _table_row(row: Prediction, task: Task) -> tuple[Any, ...]:
    label, answer = row.label, row.prediction
    if not (task.answers.is_answer(label) and (answer is None or task.answers.is_answer(answer))):
        raise ValueError(f"{row.example} has no answer of this task")
    is_right = answer is not None and task.answers.is_right(answer, label)
    confidence = task.metrics.confidence(row.logits) if row.logits else math.nan
    counts = row.counts or None
    return row.example, label, answer, answer is None, is_right, confidence, row.score, counts


def answers_in(predictions: pd.DataFrame) -> Answers:
    return [*zip(predictions["prediction"].tolist(), predictions["label"].tolist(), strict=True)]


def shares_in(predictions: pd.DataFrame, task: Task) -> Shares:
    """In order of id, so that two models' trials pair up."""
    return _shares(_trial_counts(predictions.sort_values("example"), task), task)


def _trial_counts(predictions: pd.DataFrame, task: Task) -> Iterator[dict[str, int]]:
    """The counts of each independent trial: an example, together with any that repeat it."""
    trial: dict[str, int] = {}
    for pair, of_text in zip(answers_in(predictions), predictions["counts"], strict=True):
        counts = task.metrics.counts(*pair) | (of_text or {})
        if counts.get(REPEATS):
            counts = {name: trial.get(name, 0) + counts.get(name, 0) for name in trial | counts}
        elif trial:
            yield trial
        trial = counts
    if trial:
        yield trial


def _shares(trials: Iterable[dict[str, int]], task: Task) -> Shares:
    # Few trials differ in their counts, so the task is asked once about each distinct one.
    distinct: dict[tuple[tuple[str, int], ...], int] = {}
    numbers = np.array([distinct.setdefault((*each.items(),), len(distinct)) for each in trials])
    shares = [task.metrics.shares(Counter(dict(counts))) for counts in distinct]
    names = shares[0] if shares else ()
    return {name: np.array([each[name] for each in shares], int)[numbers] for name in names}


def clean_figures(
    predictions: pd.DataFrame, task: Task, shares: Shares | None = None
) -> dict[str, float]:
    """All the task's metrics, with their intervals. Pass `shares_in`'s result if it is at hand."""
    figures: dict[str, float] = {}
    for name, trials in (shares or shares_in(predictions, task)).items():
        figures |= pooled_rate(name, trials)
    if len(predictions) and task.metrics.of_kind("overall"):
        figures |= task.metrics.overall_figures(answers_in(predictions))
    return figures


def score_figures(column: str, answers: Answers, task: Task) -> dict[str, float]:
    """The task's "clean" metric of any answers, with its interval, under another column's name."""
    shares = _shares((task.metrics.counts(*pair) for pair in answers), task)
    return pooled_rate(column, shares["clean"]) if shares else {}


def accuracy_figures(answers: Answers, task: Task) -> dict[str, float]:
    """The share of right answers, and the task's own score if it has one."""
    name = task.metrics.score_name
    own = score_figures(name, answers, task) if name else {}
    return rate("accuracy", task.metrics.count_right(answers), len(answers)) | own


def accuracy_column(task: Task) -> tuple[str, str]:
    """The name and title of the one of `accuracy_figures` that tables and plots show."""
    name = task.metrics.score_name
    return (name, task.metrics.title) if name else ("accuracy", "Accuracy")
