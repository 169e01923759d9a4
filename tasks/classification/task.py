"""One class for each text or pair. An answer is the class's index."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from textsiege.core.task import Task, TaskAnswers, part


@dataclass(frozen=True)
class Classification(Task):
    kind = "classification"
    data = part("textsiege.tasks.classification.data:ClassificationData")
    answers = part("textsiege.tasks.classification.task:ClassificationAnswers")
    metrics = part("textsiege.tasks.classification.metrics:ClassificationMetrics")
    attacks = part("textsiege.tasks.classification.attacks:ClassificationAttacks")
    models = part("textsiege.tasks.classification.models:ClassificationModels")

    @property
    def in_training(self) -> Task:
        """Only markers bear on a training, and those are in its texts."""
        return self if self.mark else replace(self, protect=None, protect_pattern=None)


C = TypeVar("C", bound=Classification, covariant=True)


class ClassificationAnswers(TaskAnswers[C]):
    def decide(self, scores: np.ndarray) -> int:
        return int(scores.argmax())

    def is_answer(self, value: Any) -> bool:
        return type(value) is int and 0 <= value < len(self.task.classes)

    def could_decide(self, scores: np.ndarray, answer: int, tolerance: float) -> bool:
        return answer in range(len(scores)) and scores[answer] >= scores.max() - tolerance

    def margins(self, logits: Sequence[np.ndarray], label: int) -> np.ndarray:
        rows = np.asarray(logits)
        return np.delete(rows, label, axis=1).max(axis=1) - rows[:, label]

    def show(self, answer: int, text: str | None = None) -> str:
        return self.task.classes[answer]
