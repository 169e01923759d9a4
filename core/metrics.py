"""What a task's tables measure, and when one of its figures is flagged."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from textsiege.core.examples import Answer, Example
from textsiege.core.task import Scores, Task

T = TypeVar("T", bound=Task, covariant=True)
Answers = Sequence[tuple[Answer | None, Answer]]  # each with its label. None stands for an error
Figures = Mapping[str, float]  # percentages by column, with any "<column>_low" and "<column>_high"

REPEATS = "repeats"  # a count that joins an example to the previous one, by id, as one trial
Z_95 = 1.959963984540054


class Ratio(NamedTuple):
    part: int
    whole: int


class Metric(NamedTuple):
    """A column of results.csv.

    A "main" one is in every table, and the gate tests it. A "further" one is in a side table.
    Both come from `shares`. An "overall" one comes from `overall_figures`, and has no interval.
    """

    title: str
    kind: Literal["main", "further", "overall"] = "main"
    lower_is_better: bool = False
    meaning: str = ""  # for the page's glossary


class Flag(NamedTuple):
    """A warning that a figure may not mean what it seems to."""

    meaning: str
    fix: str
    of_defender: bool = False  # it describes the defender, and not one attack on it
    excludes_from_ranking: bool = False  # the row gets no rank

    @property
    def text(self) -> str:
        return f"{self.meaning}. {self.fix}"


GUESSING = Flag(
    "Clean% is not clearly above that of always giving the commonest class, so Aua% says nothing "
    "about robustness",
    "Check the labels, train longer, or use a larger test split.",
    of_defender=True,
    excludes_from_ranking=True,
)


@dataclass(frozen=True)
class TaskMetrics(Generic[T]):
    """Accuracy by default. For another metric, override `columns`, `counts` and `shares`."""

    task: T

    # The column for the "clean" metric on typos, further test sets and attacked texts.
    # Without one, those tables show the share of right answers.
    score_name: ClassVar[str | None] = None
    measure: ClassVar[str] = "Accuracy"  # what Aua% is, in the task's own words
    marks_text: ClassVar[bool] = False  # `Task.answers.show` marks an answer within its text
    scope_notes: ClassVar[Mapping[str, str]] = {}  # what each scope of its attacks allows

    @property
    def columns(self) -> dict[str, Metric]:
        """The first is named "clean"."""
        return {"clean": Metric("Clean%")}

    @property
    def note(self) -> str:
        """What a reader of the figures must know about the task."""
        return "Clean% is on the test split. Aua% is accuracy under attack on the sample"

    def under(self, attack: str) -> str:
        """The title of the Aua% under an attack of this title."""
        return f"{attack} Aua%"

    @property
    def condition(self) -> str:
        """What must be said with its `measure`, such as " at 1% false positives"."""
        return ""

    @property
    def flags(self) -> dict[str, Flag]:
        """Every flag that `model_flags` and `board_flags` can raise."""
        return {"guessing": GUESSING}

    @property
    def positive_label(self) -> Answer | None:
        """The label of a high `Task.answers.score`. With one, the report plots a ROC curve."""
        return None

    def counts(self, answer: Answer | None, label: Answer) -> dict[str, int]:
        """What one example adds to the totals. `answer` is None after an error."""
        return {
            "right": answer is not None and self.task.answers.is_right(answer, label),
            "examples": 1,
        }

    def text_counts(self, example: Example, scores: Scores | None) -> dict[str, int]:
        """Further counts that need the text or the scores, and so are stored with a prediction."""
        return {}

    def shares(self, totals: Counter[str]) -> dict[str, Ratio]:
        """Each main and further metric, as a ratio of the summed counts."""
        return {"clean": Ratio(totals["right"], totals["examples"])}

    def overall_figures(self, answers: Answers) -> dict[str, float]:
        return {}

    def confidence(self, logits: Any) -> float:
        """The probability of the answer, from `stored_logits`. NaN if there is none."""
        return math.nan

    def class_of(self, label: Answer) -> str | None:
        """An example's class, if the figures should also be given by class."""
        return None

    def group_of(self, label: Answer) -> str:
        """What the weak spots are grouped by."""
        return self.task.answers.show(label)

    def chance_level(self, labels: Sequence[Answer]) -> float:
        """The share of right answers that a model gets without reading the texts."""
        sizes = Counter(map(self.task.answers.show, labels))
        return max(sizes.values()) / len(labels) if len(sizes) > 1 else 0.0

    def model_flags(self, answers: Answers, figures: Figures) -> set[str]:
        """The flags for one model's clean answers. One that guesses would look robust."""
        low, _ = wilson_interval(self.count_right(answers), len(answers))
        return set() if low > self.chance_level([label for _, label in answers]) else {"guessing"}

    def board_flags(self, figures: Mapping[str, Figures]) -> dict[str, str]:
        """A flag for each defender whose clean figures do not compare with the others'."""
        return {}

    # Derived from the members above.

    @property
    def title(self) -> str:
        return self.columns["clean"].title

    def of_kind(self, *kinds: str) -> dict[str, Metric]:
        return {name: metric for name, metric in self.columns.items() if metric.kind in kinds}

    def count_right(self, answers: Answers) -> int:
        is_right = self.task.answers.is_right
        return sum(answer is not None and is_right(answer, label) for answer, label in answers)

    def score(self, answers: Iterable[tuple[Answer | None, Answer]]) -> float:
        """The "clean" metric of these answers and labels, as a percentage."""
        totals = Counter[str]()
        for answer, label in answers:
            totals.update(self.counts(answer, label))
        part, whole = self.shares(totals)["clean"]
        return 100 * (part / whole) if whole else 0.0


def wilson_interval(count: float, total: float) -> tuple[float, float]:
    """The 95% interval of a share. scipy.stats has it too, but takes a second to import."""
    share = count / total
    scale = 2 * (total + Z_95**2)
    centre = (2 * total * share + Z_95**2) / scale
    margin = Z_95 / scale * math.sqrt(4 * total * max(0, share * (1 - share)) + Z_95**2)
    return 0.0 if count == 0 else centre - margin, 1.0 if count == total else centre + margin
