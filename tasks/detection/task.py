"""One class is flagged at a threshold, and the attacker wants it missed."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from textsiege.core.examples import Example
from textsiege.core.spans import Span
from textsiege.core.task import DEFAULT_THRESHOLD, FROM_DATA, Metric, Share, Task
from textsiege.tasks.classification.task import Classification

if TYPE_CHECKING:
    from textsiege.attackers.task_attacks import TaskAttacks
    from textsiege.core.metrics import TaskMetrics
    from textsiege.defenders.task_models import TaskModels
    from textsiege.tasks.data.base import TaskData

THRESHOLD_BOUNDS = {"min": 0, "max": 1}
SMALLEST_PROBABILITY = 1e-300
# Both in log-odds. A probability that equals the threshold is flagged, however it was rounded.
ROUNDING = 1e-9
CLEARANCE = 1e-6  # of a calibrated threshold, above the first negative that it must pass
_ENDINGS = (
    "com|net|org|info|biz|edu|gov|app|dev|xyz|top|site|online|shop|mobi|io|co|ly|tv|uk|de|ru|cn"
)
ADDRESS_OR_NUMBER = re.compile(
    rf"""(?:https?://|www\.)\S*[\w/]
    | (?<![\w.+-]) [\w.+-]++ @ [\w-]++ (?:\.[\w-]++)++
    | (?<![\w.-]) (?:[\w-]++\.){{1,8}} (?: [a-z]{{2,}}+ (?=/) | (?:{_ENDINGS})\b ) (?:/\S*[\w/])?
    | \+? \d++ (?:[ ().,:/-]{{1,2}} \d++)*+""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True, kw_only=True)
class Detection(Classification):
    """An answer is the positive class if the text is flagged, or else the likeliest other one."""

    kind = "detection"
    shown: ClassVar[dict[str, Metric]] = {
        "clean": Metric("Recall%"),
        "false_positive_rate": Metric("FPR%", is_cost=True),
    }

    positive: str
    threshold: float | None = field(default=None, metadata=THRESHOLD_BOUNDS)
    false_positive_rate: float | None = field(default=None, metadata={"above": 0, "below": 1})
    protect_addresses: bool = True  # and numbers: a message with a broken one gets nobody anything
    positive_class: int = field(default=1, metadata=FROM_DATA)
    # A calibrated threshold, which as a probability could round to 1.
    log_odds: float | None = field(default=None, metadata=FROM_DATA)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.threshold is not None and self.false_positive_rate is not None:
            raise ValueError("give a threshold or a false_positive_rate, and not both")

    @cached_property
    def data(self) -> "TaskData":
        from textsiege.tasks.detection.data import DetectionData

        return DetectionData(self)

    @cached_property
    def metrics(self) -> "TaskMetrics":
        from textsiege.tasks.detection.metrics import DetectionMetrics

        return DetectionMetrics(self)

    @cached_property
    def attacks(self) -> "TaskAttacks":
        from textsiege.tasks.detection.attacks import DetectionAttacks

        return DetectionAttacks(self)

    @cached_property
    def models(self) -> "TaskModels":
        from textsiege.tasks.detection.models import DetectionModels

        return DetectionModels(self)

    @property
    def measured(self) -> dict[str, Any]:
        return self.table | {
            "positive": self.classes[self.positive_class].lower(),
            "threshold": None,
        }

    @property
    def key_parts(self) -> list[Any]:
        return [self.table, self.positive_class]

    def protected_spans(self, text: str, label: int) -> set[Span]:
        is_protected = self.protect_addresses and label == self.positive_class
        return (
            {found.span() for found in ADDRESS_OR_NUMBER.finditer(text)} if is_protected else set()
        )

    @property
    def note(self) -> str:
        rate = self.false_positive_rate
        setting = (
            f"Thresholds flag at most {100 * rate:g}% of validation's negatives. " if rate else ""
        )
        return (
            f'Recall% is the share of "{self.classes[self.positive_class]}" that is flagged, and '
            f"FPR% the share of the rest, on the whole test split. {setting}Only positives are "
            "attacked, so Aua% is recall under attack on the sample"
        )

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

    def at_threshold(self, threshold: float) -> Self:
        return replace(self, threshold=threshold, false_positive_rate=None)

    @property
    def calibrates(self) -> bool:
        return self.false_positive_rate is not None

    def for_calibration(self, validation: Sequence[Example]) -> list[Example]:
        negatives = [example for example in validation if not self.is_target(example)]
        if self.calibrates and not self._allowed_among(len(negatives)):
            raise ValueError(
                f"task.false_positive_rate is {self.false_positive_rate:g}, which takes at least "
                f"{math.ceil(1 / self._rate):,} negatives to show, and the validation data has "
                f"{len(negatives):,}. Give more as data.validation, or raise the rate."
            )
        return negatives

    def calibrated(self, scores: Sequence[float]) -> Self:
        highest_passed = sorted(scores, reverse=True)[self._allowed_among(len(scores))]
        return replace(self, log_odds=highest_passed + CLEARANCE)

    @property
    def rule(self) -> dict[str, float]:
        if self.log_odds is None:
            return {"threshold": self._given_threshold, "log_odds": self._cut}
        return {"threshold": math.exp(-np.logaddexp(0, -self._cut)), "log_odds": self._cut}

    def with_rule(self, profile: dict[str, Any]) -> Self:
        return replace(self, log_odds=profile["log_odds"])

    def score(self, logits: np.ndarray) -> float:
        """The log-odds of the positive class."""
        return float(self._scores([logits])[0])

    def is_target(self, example: Example) -> bool:
        return example.label == self.positive_class

    def is_sampled(self, example: Example, attack_field: int) -> bool:
        return self.is_target(example) and super().is_sampled(example, attack_field)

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

    def counts(self, answer: int | None, label: int) -> dict[str, int]:
        is_right = answer is not None and self.is_right(answer, label)
        if label == self.positive_class:
            return {"caught": is_right, "positives": 1}
        return {"false_positives": not is_right, "negatives": 1}

    def shares(self, totals: Counter[str]) -> dict[str, Share]:
        return {
            "clean": Share(totals["caught"], totals["positives"]),
            "false_positive_rate": Share(totals["false_positives"], totals["negatives"]),
        }

    def class_of(self, label: int) -> None:
        """None, since recall and the false-positive rate are already the figures by class."""

    @property
    def _rate(self) -> Fraction:
        return Fraction(str(self.false_positive_rate))  # in floats, 0.29 * 100 is under 29

    def _allowed_among(self, negatives: int) -> int:
        return math.floor(self._rate * negatives)

    @property
    def _given_threshold(self) -> float:
        return DEFAULT_THRESHOLD if self.threshold is None else self.threshold

    @property
    def _cut(self) -> float:
        if self.log_odds is not None:
            return self.log_odds
        chances = self._given_threshold, 1 - self._given_threshold
        flagged, passed = (math.log(max(each, SMALLEST_PROBABILITY)) for each in chances)
        return flagged - passed

    def _scores(self, logits: Sequence[np.ndarray]) -> np.ndarray:
        rows = np.asarray(logits)
        others = np.delete(rows, self.positive_class, axis=1)
        return rows[:, self.positive_class] - np.logaddexp.reduce(others, axis=1)


def positive_of(task: Task) -> str | None:
    """The name of the class that is flagged, if the task has one."""
    return task.classes[task.positive_class] if isinstance(task, Detection) else None
