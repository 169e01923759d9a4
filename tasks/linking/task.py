"""Linking: an answer is an entry's id, or an acronym's long form. With no candidate, it is ""."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from textsiege.core.examples import Example
from textsiege.core.task import FROM_DATA, REPEATS, Metric, Share, Task
from textsiege.core.text import Text, field_of
from textsiege.tasks.linking.knowledge import Knowledge, Ranked, golds_in

if TYPE_CHECKING:
    from textsiege.attackers.task_attacks import TaskAttacks
    from textsiege.core.metrics import TaskMetrics
    from textsiege.defenders.task_models import TaskModels
    from textsiege.tasks.data.base import TaskData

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
    head = "sequence"
    unit = "entry"
    overall: ClassVar[dict[str, Metric]] = {"macro_f1": Metric("Macro F1")}

    candidates: str = field(metadata={"path": True})  # the knowledge base or the dictionary
    vectors: str | None = field(default=None, metadata={"path": True})  # of its entries
    document: str | None = None  # the column that says which mentions stand together
    knowledge: Knowledge | None = field(default=None, metadata=FROM_DATA)  # None without the data
    repeats: frozenset[str] | None = field(default=None, metadata=FROM_DATA)  # ids, of a mention

    def __post_init__(self) -> None:
        if self.mark or self.protect:
            raise ValueError("linking finds its own spans. Only protect_pattern adds to them")
        super().__post_init__()

    @cached_property
    def data(self) -> "TaskData":
        from textsiege.tasks.linking.data import LinkingData

        return LinkingData(self)

    @cached_property
    def metrics(self) -> "TaskMetrics":
        from textsiege.tasks.linking.metrics import LinkingMetrics

        return LinkingMetrics(self)

    @cached_property
    def attacks(self) -> "TaskAttacks":
        from textsiege.tasks.linking.attacks import LinkingAttacks

        return LinkingAttacks(self)

    @cached_property
    def models(self) -> "TaskModels":
        from textsiege.tasks.linking.models import LinkingModels

        return LinkingModels(self)

    @property
    def marked_spans(self) -> int:
        return 1  # an acronym. A mention has no marker

    @property
    def measured(self) -> dict[str, Any]:
        return {"kind": self.kind} | self.protection

    @property
    def further(self) -> dict[str, Metric]:
        return {"candidate_recall": Metric("Candidate recall%")}

    @property
    def key_parts(self) -> list[Any]:
        return [self.kind, *([self.knowledge.key] if self.knowledge else [])]

    @property
    def data_key(self) -> str | None:
        return self.knowledge.key if self.knowledge else None

    @property
    def note(self) -> str:
        return (
            "Clean% is on the whole test split, where a gold that is not among the candidates is a "
            "mistake. Candidates are listed anew for each edit. Aua% is accuracy under attack on "
            "the sample"
        )

    def function_victim(self, function: Any, probes: Sequence[Text]) -> Any:
        from textsiege.tasks.linking.function import LinkingFunction

        return LinkingFunction(function, probes, self)

    def example(self, id: str, text: Text, label: str) -> Example:
        return Example(id, text, label)

    def for_training(self, examples: Sequence[Example]) -> list[Example]:
        assert self.knowledge is not None
        if self.knowledge.of_acronyms:
            return list(examples)
        entries = self.knowledge.entries.keys()
        return [each for each in examples if not entries.isdisjoint(golds_in(each.label))]

    def is_sampled(self, example: Example, attack_field: int) -> bool:
        assert self.knowledge is not None
        if self.knowledge.of_acronyms:
            return len(self.knowledge.long_forms(example.text)) > 1
        is_first = example.id not in (self.repeats or ())
        return is_first and any(map(is_editable, field_of(example.text, 0).split()))

    def decide(self, scores: Ranked) -> str:
        best = scores.logits.max(initial=-np.inf)
        pairs = zip(scores.candidates, scores.logits, strict=True)
        return min((candidate for candidate, logit in pairs if logit == best), default="")

    def is_right(self, answer: str, label: str) -> bool:
        return answer in (label, *golds_in(label))  # a success stores no clean answer but its label

    def is_answer(self, value: Any) -> bool:
        return isinstance(value, str)

    def could_decide(self, scores: Ranked, answer: str, tolerance: float) -> bool:
        return self.decide(scores) == answer or self.margins([scores], answer)[0] <= tolerance

    def margins(self, logits: Sequence[Ranked], label: str) -> np.ndarray:
        return np.array([_margin(scores, label) for scores in logits])

    def stored_logits(self, scores: Ranked) -> list[float]:
        return [round(-_margin(scores, self.decide(scores)), 5)]

    def confidence(self, logits: list[float]) -> float:
        return math.nan  # a ranker's scores have no common scale

    def chance_level(self, labels: Iterable[str]) -> float:
        golds = list(map(golds_in, labels))
        sizes = Counter(gold for own in golds for gold in own)
        return max(sizes.values()) / len(golds) if len(sizes) > 1 else 0.0

    def counts(self, answer: str | None, label: str) -> dict[str, int]:
        return {"right": answer is not None and self.is_right(answer, label), "examples": 1}

    def text_counts(self, example: Example, scores: Ranked | None) -> dict[str, int]:
        counts = {REPEATS: 1} if example.id in (self.repeats or ()) else {}
        if scores is not None and scores.is_whole_list:
            is_listed = any(gold in scores.candidates for gold in golds_in(example.label))
            counts |= {"lists": 1, "listed": int(is_listed)}
        return counts

    def shares(self, totals: Counter[str]) -> dict[str, Share]:
        return {
            "clean": Share(totals["right"], totals["examples"]),
            "candidate_recall": Share(totals["listed"], totals["lists"]),
        }

    def overall_figures(self, answers: Sequence[tuple[str | None, str]]) -> dict[str, float]:
        """Over the answers that occur as gold, as in GLADIS. Of several, the one given counts."""
        answers = [
            (answer, str(answer) if answer in golds_in(label) else golds_in(label)[0])
            for answer, label in answers
        ]
        given, gold = (Counter(side) for side in zip(*answers, strict=True))
        right = Counter(label for answer, label in answers if answer == label)
        return {
            "macro_f1": 100 * fmean(2 * right[each] / (given[each] + gold[each]) for each in gold)
        }

    def show(self, answer: str, text: str | None = None) -> str:
        return answer or "nothing"

    def group_of(self, label: str) -> str:
        return "any entry"


def _margin(scores: Ranked, label: str) -> float:
    """How far the best wrong candidate is ahead of the best right one."""
    golds = (label, *golds_in(label))
    is_gold = np.array([each in golds for each in scores.candidates])
    if not is_gold.any():
        return FAR
    if is_gold.all():
        return -FAR
    return float(scores.logits[~is_gold].max() - scores.logits[is_gold].max())
