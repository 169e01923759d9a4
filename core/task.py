"""A task: its settings, and the parts that general code asks in place of switching on it."""

from __future__ import annotations

import pkgutil
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

from textsiege.core.examples import Answer
from textsiege.core.hashing import as_table
from textsiege.core.lexicon import Lexicon
from textsiege.core.text import Text

if TYPE_CHECKING:
    import numpy as np

    from textsiege.attackers.task_attacks import TaskAttacks
    from textsiege.core.metrics import TaskMetrics
    from textsiege.core.victim import Victim
    from textsiege.defenders.task_models import TaskModels
    from textsiege.tasks.data.base import TaskData

Scores = Any  # of one text, as a victim gives them. For classes, a row of logits
DERIVED = {"from_data": True}  # marks a field that no config gives
DEFAULT_THRESHOLD = 0.5


class _Part:
    def __init__(self, path: str) -> None:
        self._path = path

    @cached_property
    def _class(self) -> Any:
        return pkgutil.resolve_name(self._path)

    def __get__(self, task: Task | None, owner: type) -> Any:
        return self._class if task is None else self._class(task)


def part(path: str) -> Any:
    """A task's part, as "module:Class". It is imported on first use, since it may need PyTorch."""
    return _Part(path)


@dataclass(frozen=True)
class Task:
    """A subclass names its kind and its five parts. Its fields are the keys of `[task]`."""

    kind: ClassVar[str]
    data: ClassVar[TaskData[Any]]  # reads its files, and chooses what is attacked
    answers: ClassVar[TaskAnswers[Any]]  # turns scores into answers, and judges them
    metrics: ClassVar[TaskMetrics[Any]]  # its columns, notes and flags
    attacks: ClassVar[TaskAttacks[Any]]  # its default attacks and edit constraints
    models: ClassVar[TaskModels[Any]]  # its networks and baselines

    classes: tuple[str, ...] = field(default=(), metadata=DERIVED)
    _: KW_ONLY
    protect: list[str] | None = None  # columns of spans or phrases
    protect_pattern: str | None = None
    mark: bool = False  # wrap each column's span in markers
    links: list[str] | None = None  # the column of each one's id
    lexicon: Lexicon | None = field(default=None, metadata=DERIVED)  # None without the data

    def __post_init__(self) -> None:
        if self.mark and not self.protect:
            raise ValueError("mark needs the columns of the spans, as protect")
        if self.links and not (self.mark and len(self.links) == len(self.protect or ())):
            raise ValueError("links needs mark = true, and a column for each one of protect")
        try:
            re.compile(self.protect_pattern or "")
        except re.error as error:
            raise ValueError(f"protect_pattern is no regular expression ({error})") from error

    @property
    def table(self) -> dict[str, Any]:
        """The `[task]` table of a config that gives this task."""
        bare: dict[str, Any] = {
            each.name: each.default for each in fields(self) if each.metadata.get("from_data")
        }
        keys = as_table(replace(self, **bare)).items()
        return {"kind": self.kind} | {key: value for key, value in keys if key not in bare}

    @property
    def protection(self) -> dict[str, Any]:
        """The keys of `table` that say what is protected."""
        table = self.table
        return {key: table[key] for key in table if key.startswith("protect") and table[key]}

    @property
    def comparable_settings(self) -> dict[str, Any]:
        """The part of `table` that two runs must share to be compared."""
        return self.table

    @property
    def fingerprint(self) -> list[Any]:
        """What the task adds to the fingerprint of each model and each result."""
        return [self.table]

    @property
    def in_training(self) -> Task:
        """The task without the settings that have no effect on training."""
        return self

    def with_classes(self, names: Sequence[str], written: Sequence[str]) -> Self:
        """The task on some data. `written` has each class as the rows give it."""
        return replace(self, classes=tuple(names))


T = TypeVar("T", bound=Task, covariant=True)


@dataclass(frozen=True)
class TaskAnswers(ABC, Generic[T]):
    """The one place that decides whether an answer is right."""

    task: T

    # An answer is one class, picked from a row of logits. Many defences and checks need that.
    scores_classes: ClassVar[bool] = True

    @abstractmethod
    def decide(self, scores: Scores) -> Answer: ...

    def is_right(self, answer: Answer, label: Answer) -> bool:
        return answer == label

    @abstractmethod
    def is_answer(self, value: Any) -> bool:
        """Whether a stored value has the form of an answer."""

    @abstractmethod
    def margins(self, logits: Sequence[Scores], label: Answer) -> np.ndarray:
        """For each text, how far its logits are past a wrong answer. A search raises this."""

    def could_decide(self, scores: Scores, answer: Answer, tolerance: float) -> bool:
        """Whether logits within `tolerance` of these would give this answer."""
        return self.decide(scores) == answer or self.margins([scores], answer)[0] <= tolerance

    def stored_logits(self, scores: Scores) -> list[float]:
        return scores.round(5).tolist()

    def show(self, answer: Answer, text: str | None = None) -> str:
        """For a reader. A task may mark the answer in the `text`."""
        return str(answer)

    def names_of(self, answers: Sequence[Answer]) -> dict[str, str]:
        """What a reader should be shown for those that are only ids. It needs the data."""
        return {}

    def function_victim(self, function: Any, probes: Sequence[Text]) -> Victim:
        """A user's function as a victim, if its answers are not scores of classes."""
        raise NotImplementedError(f"a function cannot serve {self.task.kind}")

    # The rest is for a task that flags one class at a threshold.

    @property
    def positive_class(self) -> int | None:
        return None

    @property
    def threshold(self) -> float | None:
        """As the config gives it."""
        return None

    @property
    def calibrates(self) -> bool:
        """Whether the threshold is set for each model, on validation data."""
        return False

    @property
    def rule(self) -> dict[str, float]:
        """The threshold, as a model's profile keeps it."""
        return {}

    def score(self, logits: np.ndarray) -> float | None:
        """The one number that the threshold is applied to."""
        return None

    def at_threshold(self, threshold: float) -> Task:
        return self.task

    def calibrated(self, scores: Sequence[float]) -> Task:
        """The task for a model that gave the calibration examples these scores."""
        return self.task

    def with_rule(self, profile: dict[str, Any]) -> Task:
        return self.task
