"""A model's answers to clean texts, as a table in which the task has marked each one."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from textsiege.core.task import REPEATS, Task

# `label` and `prediction` hold the task's answers, and `prediction` is None after an error.
COLUMNS = {
    "example": "str",
    "label": "object",
    "prediction": "object",
    "error": "bool",
    "right": "bool",
    "confidence": "float",
    "score": "float",  # where the task has one
    "counts": "object",  # the task's `text_counts`, or None
}


def prediction_table(rows: Iterable[dict[str, Any]], task: Task) -> pd.DataFrame:
    """The stored rows as a table of `COLUMNS`. There may be millions, so the rows are not kept."""
    marked = [_marked(row, task) for row in rows]
    return pd.DataFrame(marked, columns=list(COLUMNS), dtype=object).astype(COLUMNS)


Counts = tuple[tuple[str, int], ...]  # of one example


def counts_in(predictions: pd.DataFrame, task: Task) -> Iterator[Counts]:
    """Those of each independent draw: an example, together with any that repeat it."""
    has_repeats = any(counts and counts.get(REPEATS) for counts in predictions["counts"])
    table = predictions.sort_values("example") if has_repeats else predictions
    draw: dict[str, int] = {}
    for answer, label, of_text in zip(
        table["prediction"], table["label"], table["counts"], strict=True
    ):
        counts = task.counts(answer, label) | (of_text or {})
        if counts.get(REPEATS):
            counts = {name: draw.get(name, 0) + counts.get(name, 0) for name in draw | counts}
        elif draw:
            yield tuple(draw.items())
        draw = counts
    if draw:
        yield tuple(draw.items())


def totals_of(predictions: pd.DataFrame, task: Task) -> Counter[str]:
    totals = Counter[str]()
    for counts, times in Counter(counts_in(predictions, task)).items():
        totals.update({name: count * times for name, count in counts})
    return totals


def _marked(row: dict[str, Any], task: Task) -> tuple[Any, ...]:
    label = row["label"]
    answer = row["prediction"]
    logits = row.get("logits")
    if not (task.is_answer(label) and (answer is None or task.is_answer(answer))):
        raise ValueError(f"{row['example']} has no answer of this task")
    is_right = answer is not None and task.is_right(answer, label)
    confidence = task.confidence(logits) if logits else float("nan")
    optional = row.get("score"), row.get("counts") or None
    return row["example"], label, answer, answer is None, is_right, confidence, *optional
