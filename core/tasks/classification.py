"""One class for each text or pair. An answer is the class's index."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from textsiege.core.examples import Example
from textsiege.core.text import Text, field_of

from .base import Share, Task

MIN_WORDS = 5  # Li et al. (2021) attack only texts of more than four words


@dataclass(frozen=True)
class Classification(Task):
    kind = "classification"
    head = "sequence"

    @property
    def key_parts(self) -> list[Any]:
        # Released keys do not name the task.
        return [] if self.table == {"kind": "classification"} else super().key_parts

    def example(self, id: str, text: Text, label: int) -> Example:
        return Example(id, text, label)

    def is_sampled(self, example: Example, attack_field: int) -> bool:
        return len(field_of(example.text, attack_field).split(maxsplit=MIN_WORDS)) >= MIN_WORDS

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

    def confidence(self, logits: list[float]) -> float:
        highest = max(logits)
        return 1 / sum(math.exp(logit - highest) for logit in logits)

    def chance_level(self, labels: Iterable[int]) -> float:
        sizes = Counter(labels)
        return max(sizes.values()) / sizes.total() if len(sizes) > 1 else 1 / len(self.classes)

    def counts(self, answer: int | None, label: int) -> dict[str, int]:
        return {"right": answer is not None and self.is_right(answer, label), "examples": 1}

    def metrics(self, totals: Counter[str]) -> dict[str, Share]:
        return {"clean": Share(totals["right"], totals["examples"])}

    def class_of(self, label: int) -> str | None:
        return self.classes[label]

    def show(self, answer: int, text: str | None = None) -> str:
        return self.classes[answer]
