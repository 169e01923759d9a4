"""The one place where "is this answer right" is decided."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from textsiege.core.examples import Answer, Example
from textsiege.core.hashing import as_table
from textsiege.core.lexicon import Lexicon
from textsiege.core.spans import Span
from textsiege.core.text import Text

if TYPE_CHECKING:
    import numpy as np

    from textsiege.attackers.task_attacks import TaskAttacks
    from textsiege.core.metrics import TaskMetrics
    from textsiege.defenders.task_models import TaskModels
    from textsiege.tasks.data.base import TaskData


class Share(NamedTuple):
    part: int
    whole: int


class Metric(NamedTuple):
    title: str
    is_cost: bool = False  # lower is better


Scores = Any  # of one text, as a victim gives them. For classes, a row of logits
REPEATS = "repeats"
DEFAULT_THRESHOLD = 0.5
FROM_DATA = {"from_data": True}  # marks a field that no config gives


@dataclass(frozen=True)
class Task(ABC):
    """Reads examples and marks answers. A subclass's fields are the keys of `[task]`."""

    kind: ClassVar[str]  # its name in a config
    head: ClassVar[str]  # how a model reads it: a key of `defenders.model.heads.HEADS`
    unit: ClassVar[str] = "class"  # what an answer is made of

    is_recognisable: ClassVar[bool] = False  # from its data or its models, with no `[task]`

    # The `metrics` that every table shows, and that the gate tests.
    shown: ClassVar[dict[str, Metric]] = {"clean": Metric("Clean%")}

    # The name of "clean" on other texts than the test split's. None: the share of right answers.
    plain_metric: ClassVar[str | None] = None
    overall: ClassVar[dict[str, Metric]] = {}  # the `overall_figures`

    classes: tuple[str, ...] = field(default=(), metadata=FROM_DATA)
    _: KW_ONLY
    protect: list[str] | None = None  # columns of spans or phrases
    protect_pattern: str | None = None
    mark: bool = False  # wrap each column's span in markers
    links: list[str] | None = None  # the column of each one's id
    lexicon: Lexicon | None = field(default=None, metadata=FROM_DATA)  # None without the data

    def __post_init__(self) -> None:
        if self.mark and not self.protect:
            raise ValueError("mark needs the columns of the spans, as protect")
        if self.links and not (self.mark and len(self.links) == len(self.protect or ())):
            raise ValueError("links needs mark = true, and a column for each one of protect")
        try:
            re.compile(self.protect_pattern or "")
        except re.error as error:
            raise ValueError(f"protect_pattern is no regular expression ({error})") from error

    @cached_property
    def data(self) -> TaskData:
        """How its files are read, and which examples are attacked."""
        raise NotImplementedError

    @cached_property
    def metrics(self) -> TaskMetrics:
        """What its tables measure, and when a figure is flagged."""
        raise NotImplementedError

    @cached_property
    def attacks(self) -> TaskAttacks:
        """Its default attacks, and the edits that they may make."""
        raise NotImplementedError

    @cached_property
    def models(self) -> TaskModels:
        """Its networks and baselines, and which defences suit it."""
        raise NotImplementedError

    @property
    def scores_classes(self) -> bool:
        """Whether its scores are a row of logits, whose softmax a search can follow."""
        return self.unit == "class"

    @property
    def marked_spans(self) -> int:
        """How many of an example's spans the victim is shown."""
        return len(self.protect or ()) if self.mark else 0

    @property
    def protection(self) -> dict[str, Any]:
        """The keys of `table` that say what is protected."""
        table = self.table
        return {key: table[key] for key in table if key.startswith("protect") and table[key]}

    @property
    def further(self) -> dict[str, Metric]:
        """The `metrics` of a side table, where the data has them."""
        return {}

    @property
    def table(self) -> dict[str, Any]:
        """The `[task]` table of a config that gives this task."""
        bare: dict[str, Any] = {
            each.name: each.default for each in fields(self) if each.metadata.get("from_data")
        }
        keys = as_table(replace(self, **bare)).items()
        return {"kind": self.kind} | {key: value for key, value in keys if key not in bare}

    @property
    def measured(self) -> dict[str, Any]:
        """The part of `table` that two runs must share to be compared."""
        return self.table

    @property
    def clean_title(self) -> str:
        return self.shown["clean"].title

    @property
    def note(self) -> str:
        """What a reader of the figures must know of the task."""
        return "Clean% is on the whole test split. Aua% is accuracy under attack on the sample"

    @property
    def in_training(self) -> Task:
        """The task that models are trained for."""
        return self

    def for_training(self, examples: Sequence[Example]) -> list[Example]:
        """The training split, as a defender may see it."""
        return list(examples)

    def protected_spans(self, text: str, label: Answer) -> set[Span]:
        """What no attack may edit, beside the spans that `protect` and `protect_pattern` give."""
        return set()

    def is_tested(self, example: Example) -> bool:
        return True

    def with_classes(self, names: Sequence[str], written: Sequence[str]) -> Self:
        """The task on some data. `written` has each class as the rows give it."""
        return replace(self, classes=tuple(names))

    if TYPE_CHECKING:

        @property
        def threshold(self) -> float | None: ...
        @property
        def positive_class(self) -> int | None: ...
    else:
        threshold = positive_class = None

    @property
    def data_key(self) -> str | None:
        """The hash of what its attacks take from the data."""
        return self.lexicon.key if self.lexicon else None

    def at_threshold(self, threshold: float) -> Self:
        return self

    def function_victim(self, function: Any, probes: Sequence[Text]) -> Any:
        raise NotImplementedError

    @property
    def calibrates(self) -> bool:
        """Whether its rule is set for each model, on validation data."""
        return False

    def for_calibration(self, validation: Sequence[Example]) -> list[Example]:
        """The examples that set the rule. Raises ValueError if they cannot."""
        return []

    def calibrated(self, scores: Sequence[float]) -> Self:
        """The task for a model that gave those examples these scores."""
        return self

    @property
    def rule(self) -> dict[str, float]:
        """What a model's profile keeps of how its scores are decided."""
        return {}

    def with_rule(self, profile: dict[str, Any]) -> Self:
        return self

    def score(self, logits: np.ndarray) -> float | None:
        """The one number that the rule is applied to, if there is one."""
        return None

    def is_target(self, example: Example) -> bool:
        """Whether an attacker would want this example answered wrongly."""
        return True

    @property
    def key_parts(self) -> list[Any]:
        """What the task adds to the key of each model and each result."""
        return [self.table]

    @abstractmethod
    def example(self, id: str, text: Text, label: Any) -> Example:
        """The example made from a row of the data. A class is given as an index into `classes`."""

    @abstractmethod
    def is_sampled(self, example: Example, attack_field: int) -> bool:
        """Whether the example may be drawn into the sample that is attacked."""

    @abstractmethod
    def decide(self, scores: Scores) -> Answer: ...

    @abstractmethod
    def is_right(self, answer: Answer, label: Answer) -> bool: ...

    @abstractmethod
    def is_answer(self, value: Any) -> bool:
        """Whether a stored value has the form of an answer."""

    @abstractmethod
    def could_decide(self, scores: Scores, answer: Answer, tolerance: float) -> bool:
        """Whether logits within `tolerance` of these would give this answer."""

    @abstractmethod
    def margins(self, logits: Sequence[Scores], label: Answer) -> np.ndarray:
        """For each text, how far its logits are past a wrong answer. A search raises this."""

    def chance_of_error(self, probabilities: np.ndarray, label: Answer) -> float:
        """The probability of a wrong answer, if the task `scores_classes`."""
        raise NotImplementedError

    def log_odds_of_error(self, logits: np.ndarray, label: Answer) -> np.ndarray:
        """The same for each row of logits, as log-odds. Between two answers, that is the margin."""
        return self.margins(list(logits), label)

    def stored_logits(self, scores: Scores) -> list[float]:
        return scores.round(5).tolist()

    @abstractmethod
    def confidence(self, logits: Any) -> float:
        """The probability of the answer that these `stored_logits` give."""

    @abstractmethod
    def chance_level(self, labels: Iterable[Answer]) -> float:
        """The share of right answers that a model gets without reading the texts."""

    @abstractmethod
    def counts(self, answer: Answer | None, label: Answer) -> dict[str, int]:
        """One example's part in the metrics. `answer` is None where the model raised an error."""

    def text_counts(self, example: Example, scores: Scores | None) -> dict[str, int]:
        """Further counts, which need the text or the scores, and so are stored beside them.

        With `REPEATS` among them, it is one draw together with the example before it, by id.
        """
        return {}

    def overall_figures(self, answers: Sequence[tuple[Answer | None, Answer]]) -> dict[str, float]:
        """Percentages that are no ratio of sums, and so have no interval or test."""
        return {}

    @abstractmethod
    def shares(self, totals: Counter[str]) -> dict[str, Share]:
        """The columns of results.csv that the summed counts give. One of them is "clean"."""

    def class_of(self, label: Answer) -> str | None:
        """The one class that an example belongs to, if the task has such a thing."""
        return None

    @abstractmethod
    def show(self, answer: Answer, text: str | None = None) -> str:
        """For a reader. A task that does not score classes may mark it in the `text`."""

    def group_of(self, label: Answer) -> str:
        """What the weak spots are counted by."""
        return self.show(label)

    def compact(self, answer: Answer) -> Any:
        """The answer as a result file has it."""
        return answer

    def expanded(self, value: Any) -> Answer:
        return value

    def as_row(self, text: str, label: Answer) -> dict[str, Any] | None:
        """The example as a row of data, if that is not a text and a class's name."""
        return None
