"""Accuracy, and for marked spans how highly the true class is ranked."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from textsiege.core.examples import Example
from textsiege.core.metrics import (
    Answers,
    Figures,
    Flag,
    Metric,
    Ratio,
    TaskMetrics,
    wilson_interval,
)
from textsiege.tasks.classification.task import Classification

T = TypeVar("T", bound=Classification, covariant=True)

RANKING = {
    "mrr": Metric(
        "MRR",
        "further",
        meaning="The mean reciprocal rank: 1 over the true class's rank, averaged.",
    ),
    "hits_1": Metric("Hits@1, over ties", "further"),
}
SCALE = 10**6  # counts are integers, so a reciprocal rank is stored in millionths
BELOW_CHANCE = Flag(
    "Clean% is clearly below that of a random guess",
    "The labels are probably swapped. As data.labels, list the data's label for each of the "
    "model's outputs in turn, such as [1, 0].",
    of_defender=True,
)
SCOPE_NOTES = {
    "spans": "replaces the protected names by others that their label has in the same role. The "
    "sentence may become false, though it states the same relation",
}


class ClassificationMetrics(TaskMetrics[T]):
    scope_notes = SCOPE_NOTES

    @property
    def columns(self) -> dict[str, Metric]:
        return super().columns | (RANKING if self.task.mark else {})

    @property
    def flags(self) -> dict[str, Flag]:
        return super().flags | {"below-chance": BELOW_CHANCE}

    def text_counts(self, example: Example, scores: np.ndarray | None) -> dict[str, int]:
        if scores is None or "mrr" not in self.columns:
            return {}
        own = scores[example.label]
        ranks = 1 + (scores > own).sum() + np.arange((scores == own).sum())
        means = {"mrr": (1 / ranks).mean(), "hits_1": (ranks == 1).mean()}
        return {name: round(SCALE * mean) for name, mean in means.items()}

    def shares(self, totals: Counter[str]) -> dict[str, Ratio]:
        whole = SCALE * totals["examples"]
        ranking = {name: Ratio(totals[name], whole) for name in self.of_kind("further")}
        return super().shares(totals) | ranking

    def confidence(self, logits: list[float]) -> float:
        highest = max(logits)
        return 1 / sum(math.exp(logit - highest) for logit in logits)

    def class_of(self, label: int) -> str | None:
        return self.task.classes[label]

    def chance_level(self, labels: Sequence[int]) -> float:
        return super().chance_level(labels) or 1 / len(self.task.classes)

    def model_flags(self, answers: Answers, figures: Figures) -> set[str]:
        flags = super().model_flags(answers, figures)
        answered = [pair for pair in answers if pair[0] is not None]
        # One answer to every text is no sign of swapped labels.
        if flags and len({answer for answer, _ in answered}) > 1:
            _, high = wilson_interval(self.count_right(answered), len(answered))
            if high < 1 / len(self.task.classes):
                flags.add("below-chance")
        return flags
