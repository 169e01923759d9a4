"""One class is flagged at a threshold, and the attacker wants it missed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np

from textsiege.core.examples import Example
from textsiege.core.task import DEFAULT_THRESHOLD, DERIVED, Task, part
from textsiege.tasks.classification.task import Classification, ClassificationAnswers

THRESHOLD_BOUNDS = {"min": 0, "max": 1}
SMALLEST_PROBABILITY = 1e-300
# Both in log-odds. A probability that equals the threshold is flagged, however it was rounded.
ROUNDING = 1e-9
CLEARANCE = 1e-6  # of a calibrated threshold, above the first negative that it must pass


@dataclass(frozen=True, kw_only=True)
class Detection(Classification):
    """An answer is the positive class if the text is flagged, or else the likeliest other one."""

    kind = "detection"
    data = part("textsiege.tasks.detection.data:DetectionData")
    answers = part("textsiege.tasks.detection.task:DetectionAnswers")
    metrics = part("textsiege.tasks.detection.metrics:DetectionMetrics")
    attacks = part("textsiege.tasks.detection.attacks:DetectionAttacks")

    positive: str
    threshold: float | None = field(default=None, metadata=THRESHOLD_BOUNDS)
    false_positive_rate: float | None = field(default=None, metadata={"above": 0, "below": 1})
    protect_addresses: bool = True  # and numbers: a message with a broken one gets nobody anything
    positive_class: int = field(default=1, metadata=DERIVED)
    harmless: tuple[str, ...] = field(default=(), metadata=DERIVED)  # validation's first negatives
    # A calibrated threshold, which as a probability could round to 1.
    log_odds: float | None = field(default=None, metadata=DERIVED)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.threshold is not None and self.false_positive_rate is not None:
            raise ValueError("give a threshold or a false_positive_rate, and not both")

    @property
    def comparable_settings(self) -> dict[str, Any]:
        return self.table | {
            "positive": self.classes[self.positive_class].lower(),
            "threshold": None,
        }

    @property
    def fingerprint(self) -> list[Any]:
        return [self.table, self.positive_class]

    @property
    def in_training(self) -> Task:
        # So that a new threshold trains nothing again.
        plain = Classification(self.classes, protect=self.protect, mark=self.mark, links=self.links)
        return plain.in_training

    def with_classes(self, names: Sequence[str], written: Sequence[str]) -> Self:
        wanted = self.positive.strip().casefold()
        for labels in (written, names):
            if wanted in (folded := [label.casefold() for label in labels]):
                return replace(self, classes=tuple(names), positive_class=folded.index(wanted))
        raise ValueError(
            f'task.positive is "{self.positive}", but the labels are {", ".join(written[:20])}. '
            "Give one of those, or name numbered labels with data.labels."
        )


class DetectionAnswers(ClassificationAnswers[Detection]):
    @property
    def positive_class(self) -> int:
        return self.task.positive_class

    @property
    def threshold(self) -> float | None:
        return self.task.threshold

    def at_threshold(self, threshold: float) -> Detection:
        return replace(self.task, threshold=threshold, false_positive_rate=None)

    @property
    def calibrates(self) -> bool:
        return self.task.false_positive_rate is not None

    def for_calibration(self, validation: Sequence[Example]) -> list[Example]:
        negatives = [example for example in validation if example.label != self.positive_class]
        if self.calibrates and not self._allowed_among(len(negatives)):
            raise ValueError(
                f"task.false_positive_rate is {self.task.false_positive_rate:g}, which takes at "
                f"least {math.ceil(1 / self._rate):,} negatives to show, and the validation data "
                f"has {len(negatives):,}. Give more as data.validation, or raise the rate."
            )
        return negatives

    def calibrated(self, scores: Sequence[float]) -> Detection:
        highest_passed = sorted(scores, reverse=True)[self._allowed_among(len(scores))]
        return replace(self.task, log_odds=highest_passed + CLEARANCE)

    @property
    def rule(self) -> dict[str, float]:
        if self.task.log_odds is None:
            return {"threshold": self._given_threshold, "log_odds": self._cut}
        return {"threshold": math.exp(-np.logaddexp(0, -self._cut)), "log_odds": self._cut}

    def with_rule(self, profile: dict[str, Any]) -> Detection:
        return replace(self.task, log_odds=profile["log_odds"])

    def score(self, logits: np.ndarray) -> float:
        """The log-odds of the positive class."""
        return float(self._scores([logits])[0])

    def decide(self, scores: np.ndarray) -> int:
        if self.score(scores) >= self._cut - ROUNDING:
            return self.positive_class
        others = np.delete(np.arange(len(scores)), self.positive_class)
        return int(others[np.asarray(scores)[others].argmax()])

    def is_right(self, answer: int, label: int) -> bool:
        return (answer == self.positive_class) == (label == self.positive_class)

    def could_decide(self, scores: np.ndarray, answer: int, tolerance: float) -> bool:
        return self.margins([scores], answer)[0] <= tolerance

    def margins(self, logits: Sequence[np.ndarray], label: int) -> np.ndarray:
        short_of_the_cut = self._cut - ROUNDING - self._scores(logits)
        return short_of_the_cut if label == self.positive_class else -short_of_the_cut

    @property
    def _rate(self) -> Fraction:
        return Fraction(str(self.task.false_positive_rate))  # in floats, 0.29 * 100 is under 29

    def _allowed_among(self, negatives: int) -> int:
        return math.floor(self._rate * negatives)

    @property
    def _given_threshold(self) -> float:
        return DEFAULT_THRESHOLD if self.task.threshold is None else self.task.threshold

    @property
    def _cut(self) -> float:
        if self.task.log_odds is not None:
            return self.task.log_odds
        chances = self._given_threshold, 1 - self._given_threshold
        flagged, passed = (math.log(max(each, SMALLEST_PROBABILITY)) for each in chances)
        return flagged - passed

    def _scores(self, logits: Sequence[np.ndarray]) -> np.ndarray:
        rows = np.asarray(logits)
        others = np.delete(rows, self.positive_class, axis=1)
        return rows[:, self.positive_class] - np.logaddexp.reduce(others, axis=1)
