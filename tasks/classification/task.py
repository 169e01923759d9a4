"""One class for each text or pair. An answer is the class's index."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from textsiege.core.examples import Example
from textsiege.core.spans import unmarked
from textsiege.core.task import Metric, Share, Task
from textsiege.core.text import Text, field_of

if TYPE_CHECKING:
    from textsiege.attackers.task_attacks import TaskAttacks
    from textsiege.core.metrics import TaskMetrics
    from textsiege.defenders.task_models import TaskModels
    from textsiege.tasks.data.base import TaskData

MIN_WORDS = 5  # Li et al. (2021) attack only texts of more than four words
RANKING = {"mrr": Metric("MRR"), "hits_1": Metric("Hits@1, over ties")}
WHOLE = 10**6  # counts are whole numbers


@dataclass(frozen=True)
class Classification(Task):
    kind = "classification"
    head = "sequence"

    @cached_property
    def data(self) -> "TaskData":
        from textsiege.tasks.classification.data import ClassificationData

        return ClassificationData(self)

    @cached_property
    def metrics(self) -> "TaskMetrics":
        from textsiege.tasks.classification.metrics import ClassificationMetrics

        return ClassificationMetrics(self)

    @cached_property
    def attacks(self) -> "TaskAttacks":
        from textsiege.tasks.classification.attacks import ClassificationAttacks

        return ClassificationAttacks(self)

    @cached_property
    def models(self) -> "TaskModels":
        from textsiege.tasks.classification.models import ClassificationModels

        return ClassificationModels(self)

    @property
    def further(self) -> dict[str, Metric]:
        return RANKING if self.mark and self.kind == Classification.kind else {}

    @property
    def in_training(self) -> Task:
        """Only markers bear on a training, and those are in its texts."""
        return self if self.mark else replace(self, protect=None, protect_pattern=None)

    def example(self, id: str, text: Text, label: int) -> Example:
        return Example(id, text, label)

    def is_sampled(self, example: Example, attack_field: int) -> bool:
        text = field_of(example.text, attack_field)
        return (
            len((unmarked(text)[0] if self.mark else text).split(maxsplit=MIN_WORDS)) >= MIN_WORDS
        )

    def decide(self, scores: np.ndarray) -> int:
        return int(scores.argmax())

    def is_right(self, answer: int, label: int) -> bool:
        return answer == label

    def is_answer(self, value: Any) -> bool:
        return type(value) is int and 0 <= value < len(self.classes)

    def could_decide(self, scores: np.ndarray, answer: int, tolerance: float) -> bool:
        return answer in range(len(scores)) and scores[answer] >= scores.max() - tolerance

    def margins(self, logits: Sequence[np.ndarray], label: int) -> np.ndarray:
        rows = np.asarray(logits)
        return np.delete(rows, label, axis=1).max(axis=1) - rows[:, label]

    def chance_of_error(self, probabilities: np.ndarray, label: int) -> float:
        return 1 - float(probabilities[label])

    def log_odds_of_error(self, logits: np.ndarray, label: int) -> np.ndarray:
        rows = np.asarray(logits, dtype=float)
        return np.logaddexp.reduce(np.delete(rows, label, axis=1), axis=1) - rows[:, label]

    def confidence(self, logits: list[float]) -> float:
        highest = max(logits)
        return 1 / sum(math.exp(logit - highest) for logit in logits)

    def chance_level(self, labels: Iterable[int]) -> float:
        sizes = Counter(labels)
        return max(sizes.values()) / sizes.total() if len(sizes) > 1 else 1 / len(self.classes)

    def counts(self, answer: int | None, label: int) -> dict[str, int]:
        return {"right": answer is not None and self.is_right(answer, label), "examples": 1}

    def text_counts(self, example: Example, scores: np.ndarray | None) -> dict[str, int]:
        if scores is None or not self.further:
            return {}
        own = scores[example.label]
        ranks = 1 + (scores > own).sum() + np.arange((scores == own).sum())
        means = {"mrr": (1 / ranks).mean(), "hits_1": (ranks == 1).mean()}
        return {name: round(WHOLE * mean) for name, mean in means.items()}

    def shares(self, totals: Counter[str]) -> dict[str, Share]:
        ranking = {name: Share(totals[name], WHOLE * totals["examples"]) for name in self.further}
        return {"clean": Share(totals["right"], totals["examples"])} | ranking

    def class_of(self, label: int) -> str | None:
        return self.classes[label]

    def show(self, answer: int, text: str | None = None) -> str:
        return self.classes[answer]
