"""Linking: an answer is an entry's id, or an acronym's long form. With no candidate, it is ""."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from textsiege.core.task import DERIVED, Task, TaskAnswers, part
from textsiege.core.text import Text
from textsiege.tasks.linking.knowledge import OR, Knowledge, Ranked, golds_in

FAR = 100.0  # in logits: how far behind a gold is that is not listed, or a rival where none is
MIN_LETTERS = 4
_NUMBER = re.compile(
    r"zero|four|five|seven|eight|nine|three|eleven|twelve|\w+teen|(twen|thir|for|fif|six|seven"
    r"|eigh|nine)ty|hundred|thousand|first|second|third|(four|fif|six|seven|eigh|nin|ten)th|[ivx]+",
    re.IGNORECASE,
)


def is_editable(word: str) -> bool:
    """Whether a typo leaves a mention's word what it was. A number or a short word it does not."""
    is_number = any(map(str.isdigit, word)) or _NUMBER.fullmatch(word)
    return sum(map(str.isalpha, word)) >= MIN_LETTERS and not is_number


@dataclass(frozen=True, kw_only=True)
class Linking(Task):
    """Its scores are a `Ranked`."""

    kind = "linking"
    data = part("textsiege.tasks.linking.data:LinkingData")
    answers = part("textsiege.tasks.linking.task:LinkingAnswers")
    metrics = part("textsiege.tasks.linking.metrics:LinkingMetrics")
    attacks = part("textsiege.tasks.linking.attacks:LinkingAttacks")
    models = part("textsiege.tasks.linking.models:LinkingModels")

    candidates: str = field(metadata={"path": True})  # the knowledge base or the dictionary
    vectors: str | None = field(default=None, metadata={"path": True})  # of its entries
    document: str | None = None  # the column that says which mentions stand together
    knowledge: Knowledge | None = field(default=None, metadata=DERIVED)  # None without the data
    repeats: frozenset[str] | None = field(default=None, metadata=DERIVED)  # ids, of a mention

    def __post_init__(self) -> None:
        if self.mark or self.protect:
            raise ValueError("linking finds its own spans. Only protect_pattern adds to them")
        super().__post_init__()

    @property
    def comparable_settings(self) -> dict[str, Any]:
        return {"kind": self.kind} | self.protection

    @property
    def fingerprint(self) -> list[Any]:
        return [self.kind, *([self.knowledge.key] if self.knowledge else [])]


class LinkingAnswers(TaskAnswers[Linking]):
    scores_classes = False

    def function_victim(self, function: Any, probes: Sequence[Text]) -> Any:
        from textsiege.tasks.linking.function import LinkingFunction

        return LinkingFunction(function, probes, self.task)

    def decide(self, scores: Ranked) -> str:
        best = scores.logits.max(initial=-np.inf)
        pairs = zip(scores.candidates, scores.logits, strict=True)
        return min((candidate for candidate, logit in pairs if logit == best), default="")

    def is_right(self, answer: str, label: str) -> bool:
        return answer in (label, *golds_in(label))  # a success stores no clean answer but its label

    def is_answer(self, value: Any) -> bool:
        return isinstance(value, str)

    def margins(self, logits: Sequence[Ranked], label: str) -> np.ndarray:
        return np.array([_margin(scores, label) for scores in logits])

    def stored_logits(self, scores: Ranked) -> list[float]:
        return [round(-_margin(scores, self.decide(scores)), 5)]

    def show(self, answer: str, text: str | None = None) -> str:
        return answer or "nothing"

    def names_of(self, answers: Sequence[str | None]) -> dict[str, str]:
        knowledge = self.task.knowledge
        if knowledge is None or knowledge.of_acronyms:
            return {}

        def named(entry: str) -> str:
            names = knowledge.entries.get(entry)
            # The shortest is most often an abbreviation.
            return (
                f"{min(names, key=lambda name: (len(name) < 6, len(name)))} ({entry})"
                if names
                else entry
            )

        return {each: OR.join(map(named, golds_in(each))) for each in answers if each}


def _margin(scores: Ranked, label: str) -> float:
    """How far the best wrong candidate is ahead of the best right one."""
    golds = (label, *golds_in(label))
    is_gold = np.array([each in golds for each in scores.candidates])
    if not is_gold.any():
        return FAR
    if is_gold.all():
        return -FAR
    return float(scores.logits[~is_gold].max() - scores.logits[is_gold].max())
