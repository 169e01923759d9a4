"""The one place where "is this answer right" is decided."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from textsiege.core.examples import Answer, Example
from textsiege.core.stored import stored_form
from textsiege.core.text import Text

if TYPE_CHECKING:
    import numpy as np


class Share(NamedTuple):
    part: int
    whole: int


@dataclass(frozen=True)
class Task(ABC):
    """Reads examples and marks answers. The fields that a subclass adds are the keys of `[task]`.

    `scores` are one text's, as a victim gives them, with the options on the last axis.
    """

    kind: ClassVar[str]  # its name in a config
    head: ClassVar[str]  # how a model reads it: a key of `defenders.model.heads.HEADS`

    classes: tuple[str, ...] = field(default=(), metadata={"from_data": True})

    @property
    def table(self) -> dict[str, Any]:
        """The `[task]` table of a config that gives this task."""
        keys = stored_form(self)
        del keys["classes"]
        return {"kind": self.kind} | keys

    @property
    def key_parts(self) -> list[Any]:
        """What the task adds to the key of each model and each result."""
        return [self.table]

    @abstractmethod
    def example(self, id: str, text: Text, label: int) -> Example:
        """The example made from a row of the data. `label` is an index into `classes`."""

    @abstractmethod
    def is_sampled(self, example: Example, attack_field: int) -> bool:
        """Whether the example may be drawn into the sample that is attacked."""

    @abstractmethod
    def decide(self, scores: np.ndarray) -> Answer: ...

    @abstractmethod
    def is_right(self, answer: Answer, label: Answer) -> bool: ...

    @abstractmethod
    def is_answer(self, value: Any) -> bool:
        """Whether a stored value has the form of an answer."""

    @abstractmethod
    def could_decide(self, scores: np.ndarray, answer: Answer, tolerance: float) -> bool:
        """Whether logits within `tolerance` of these would give this answer."""

    @abstractmethod
    def margins(self, logits: Sequence[np.ndarray], label: Answer) -> np.ndarray:
        """For each text, how far its logits are past a wrong answer. A search raises this."""

    @abstractmethod
    def chance_of_error(self, probabilities: np.ndarray, label: Answer) -> float:
        """The probability of a wrong answer. A search can raise this in place of the margin."""

    @abstractmethod
    def confidence(self, logits: Any) -> float:
        """The probability of the answer that these logits, as nested lists, give."""

    @abstractmethod
    def chance_level(self, labels: Iterable[Answer]) -> float:
        """The share of right answers that a model gets without reading the texts."""

    @abstractmethod
    def counts(self, answer: Answer | None, label: Answer) -> dict[str, int]:
        """One example's part in the metrics. `answer` is None where the model raised an error."""

    @abstractmethod
    def metrics(self, totals: Counter[str]) -> dict[str, Share]:
        """The columns of results.csv that the summed counts give. One of them is "clean"."""

    def class_of(self, label: Answer) -> str | None:
        """The one class that an example belongs to, if the task has such a thing."""
        return None

    @abstractmethod
    def show(self, answer: Answer) -> str: ...
