"""Recall and the false-positive rate."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from textsiege.core.metrics import Answers, Figures, Flag, Metric, Ratio
from textsiege.tasks.classification.metrics import ClassificationMetrics
from textsiege.tasks.detection.task import Detection

ALLOWED_RATIO = 2  # of a row's false-positive rate to the wanted one, or else to the lowest
ALLOWED_POINTS = 1  # and this much more, where no rate is wanted

COLUMNS = {
    "clean": Metric(
        "Recall%",
        meaning="The share of the test split's positives that a detector flags, with no attack.",
    ),
    "false_positive_rate": Metric(
        "FPR%",
        lower_is_better=True,
        meaning="The false-positive rate: the share of the negatives that it flags. Lower is "
        "better.",
    ),
}
_AT_CHANCE = "its recall is {} its false-positive rate, so Aua% says nothing about robustness"
_REMEDY = "Check task.positive, the order of its scores, and its threshold."
FLAGS = {
    "guessing": Flag(
        _AT_CHANCE.format("not clearly above"),
        _REMEDY,
        of_defender=True,
        excludes_from_ranking=True,
    ),
    "false-alarms": Flag(
        "it clearly flags over twice the share of negatives that was wanted, or that another row "
        "flags, so its recall does not compare",
        "Set task.false_positive_rate, with validation data like the test data.",
        of_defender=True,
        excludes_from_ranking=True,
    ),
    "no-negatives": Flag(
        "the test data has no negatives, so flagging everything would look perfect",
        "Add some.",
        of_defender=True,
        excludes_from_ranking=True,
    ),
    "below-chance": Flag(_AT_CHANCE.format("clearly below"), _REMEDY, of_defender=True),
}


class DetectionMetrics(ClassificationMetrics[Detection]):
    columns = COLUMNS
    flags = FLAGS
    measure = "Recall"

    def under(self, attack: str) -> str:
        name = "all attacks" if attack == "Worst-case" else attack
        return f"Recall under {name}{self.condition}"

    @property
    def condition(self) -> str:
        rate = self.task.false_positive_rate
        return f" at {100 * rate:g}% false positives" if rate else ""

    @property
    def note(self) -> str:
        rate = self.task.false_positive_rate
        calibration = (
            f"Thresholds flag at most {100 * rate:g}% of validation's negatives. " if rate else ""
        )
        return (
            f'Recall% is the share of "{self.task.classes[self.positive_label]}" that is flagged, '
            f"and FPR% the share of the rest, on the test split. {calibration}Only positives "
            "are attacked, so Aua% is recall under attack on the sample"
        )

    @property
    def positive_label(self) -> int:
        return self.task.positive_class

    def counts(self, answer: int | None, label: int) -> dict[str, int]:
        is_right = answer is not None and self.task.answers.is_right(answer, label)
        if label == self.positive_label:
            return {"caught": is_right, "positives": 1}
        return {"false_positives": not is_right, "negatives": 1}

    def shares(self, totals: Counter[str]) -> dict[str, Ratio]:
        return {
            "clean": Ratio(totals["caught"], totals["positives"]),
            "false_positive_rate": Ratio(totals["false_positives"], totals["negatives"]),
        }

    def class_of(self, label: int) -> None:
        """None, since recall and the false-positive rate are already the figures by class."""

    def model_flags(self, answers: Answers, figures: Figures) -> set[str]:
        """A detector that flags at random has a recall equal to its false-positive rate."""
        if not figures.keys() >= COLUMNS.keys():
            return {"no-negatives"}
        if figures["clean_low"] > figures["false_positive_rate_high"]:
            return set()
        is_below = figures["clean_high"] < figures["false_positive_rate_low"]
        return {"guessing", "below-chance"} if is_below else {"guessing"}

    def board_flags(self, figures: Mapping[str, Figures]) -> dict[str, str]:
        if wanted := self.task.false_positive_rate:
            allowed = ALLOWED_RATIO * 100 * wanted
        else:
            highs = [row["false_positive_rate_high"] for row in figures.values()]
            allowed = ALLOWED_RATIO * np.nanmin([*highs, np.inf]) + ALLOWED_POINTS
        lows = {name: row["false_positive_rate_low"] for name, row in figures.items()}
        return {name: "false-alarms" for name, low in lows.items() if low > allowed}
