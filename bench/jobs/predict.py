"""A victim's answers to clean texts. A text that raises an error costs only its own row."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from textsiege.bench.plugins.loading import located_cause
from textsiege.core.errors import blames_the_machine
from textsiege.core.examples import Example
from textsiege.core.task import Scores, Task
from textsiege.core.victim import Victim

PREDICTED_TOGETHER = 512


def predict(
    victim: Victim, task: Task, test: Sequence[Example], progress: Callable[[int, int], None]
) -> Iterator[dict[str, Any]]:
    for start in range(0, len(test), PREDICTED_TOGETHER):
        part = test[start : start + PREDICTED_TOGETHER]
        try:
            yield from _predictions(victim, task, part)
        except Exception:
            rows = [_prediction_or_error(victim, task, example) for example in part]
            if start == 0 and all("error" in row for row in rows):
                raise  # the fault is the model's, and no example's
            yield from rows
        progress(start + len(part), len(test))


def _predictions(victim: Victim, task: Task, examples: Sequence[Example]) -> list[dict[str, Any]]:
    all_logits = victim.logits([example.text for example in examples])
    return [
        {
            "example": example.id,
            "label": example.label,
            "prediction": task.decide(logits),
            "logits": task.stored_logits(logits),
        }
        | score_field(task, logits)
        | _counts_field(task, example, logits)
        for example, logits in zip(examples, all_logits, strict=True)
    ]


def _counts_field(task: Task, example: Example, scores: Scores | None) -> dict[str, Any]:
    counts = task.text_counts(example, scores)
    return {"counts": counts} if counts else {}


def score_field(task: Task, logits: np.ndarray) -> dict[str, float]:
    score = task.score(logits)
    return {} if score is None else {"score": score}


def _prediction_or_error(victim: Victim, task: Task, example: Example) -> dict[str, Any]:
    try:
        return _predictions(victim, task, [example])[0]
    except Exception as error:
        if blames_the_machine(error):
            raise
        unscored = {"prediction": None, "logits": None, "error": located_cause(error)}
        return {"example": example.id, "label": example.label, **unscored} | _counts_field(
            task, example, None
        )
