"""A victim made of a function whose answer to a text is an object, and not a row of scores."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from textsiege.core.task import Scores, Task
from textsiege.core.text import Text
from textsiege.core.victim import Victim
from textsiege.defenders.model.batching import scored_once
from textsiege.victims.answers import ContractError
from textsiege.victims.function import TEXTS_AT_ONCE, answerable


class AnsweringFunction(Victim):
    forms: ClassVar[str]  # what the function may give

    def __init__(
        self, function: Callable[[list[Text]], Any], probes: Sequence[Text], task: Task
    ) -> None:
        self._function = function
        self._task = task
        self.probes = list(answerable(self._scores, probes))
        answers = self.answers(self.probes)
        if answers != self.answers(self.probes):
            self.unsteady = "random"
        elif answers != [answer for text in self.probes for answer in self.answers([text])]:
            self.unsteady = "batch"

    def read(self, answer: Any, text: Text) -> Scores:
        raise NotImplementedError

    def answers(self, texts: Sequence[Text]) -> list[Any]:
        return list(map(self._task.decide, self._scores(list(texts))))

    def logits(
        self, texts: Sequence[Text], seen: dict[bytes, np.ndarray] | None = None
    ) -> np.ndarray:
        return scored_once(texts, self._scores, seen)

    def _scores(self, texts: list[Text]) -> list[Scores]:
        found: list[Scores] = []
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            part = texts[start : start + TEXTS_AT_ONCE]
            answers = self._function(list(part))
            if not is_list(answers) or len(answers) != len(part):
                raise ContractError(f"it gave {answers!r:.60} for {len(part)} texts. {self.forms}")
            found += map(self.read, answers, part)
        return found


def is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)
