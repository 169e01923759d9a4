"""Named entities. An answer is a sentence's entities, and is right if it has all and no other."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from textsiege.core.examples import Example
from textsiege.core.lexicon import RARE_BELOW, word_form
from textsiege.core.task import Metric, Share, Task
from textsiege.core.text import Text
from textsiege.tasks.classification.task import MIN_WORDS
from textsiege.tasks.tagging.entities import (
    UNTYPED,
    Entities,
    Entity,
    Tagged,
    as_answer,
    bracketed,
    entities_in,
    overlapping,
    words_in,
)

if TYPE_CHECKING:
    from textsiege.attackers.task_attacks import TaskAttacks
    from textsiege.core.metrics import TaskMetrics
    from textsiege.defenders.task_models import TaskModels
    from textsiege.tasks.data.base import TaskData

MAX_WORDS = 5_000  # of a sentence
SUREST = 100.0  # in logits: the lead where no word has a rival
UNSEEN = {"unseen": RARE_BELOW, "never_seen": 1}  # a word that training has less often counts

FURTHER = {
    "entity_precision": Metric("Precision%"),
    "entity_recall": Metric("Recall%"),
    "unseen_f1": Metric("Unseen F1"),
    "never_seen_f1": Metric("Never-seen F1"),
    "nested_recall": Metric("Nested recall%"),
    "discontinuous_recall": Metric("Discontinuous recall%"),
}


@dataclass(frozen=True, kw_only=True)
class Tagging(Task):
    """Its `classes` are the entities' types, and its scores a `Tagged`."""

    kind = "tagging"
    head = "words"
    unit = "entity"
    is_recognisable = True
    plain_metric = "f1"
    shown: ClassVar[dict[str, Metric]] = {"clean": Metric("F1")}

    flatten: bool = False  # let a model that emits tags meet entities that tags cannot hold

    @cached_property
    def data(self) -> "TaskData":
        from textsiege.tasks.tagging.data import TaggingData

        return TaggingData(self)

    @cached_property
    def metrics(self) -> "TaskMetrics":
        from textsiege.tasks.tagging.metrics import TaggingMetrics

        return TaggingMetrics(self)

    @cached_property
    def attacks(self) -> "TaskAttacks":
        from textsiege.tasks.tagging.attacks import TaggingAttacks

        return TaggingAttacks(self)

    @cached_property
    def models(self) -> "TaskModels":
        from textsiege.tasks.tagging.models import TaggingModels

        return TaggingModels(self)

    @property
    def measured(self) -> dict[str, Any]:
        return {"kind": self.kind} | self.protection

    @property
    def further(self) -> dict[str, Metric]:
        return FURTHER

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mark:
            raise ValueError("a tagger is shown no markers")

    @property
    def key_parts(self) -> list[Any]:
        return [self.kind, *([self.lexicon.counts_key] if self.lexicon else [])]

    @property
    def note(self) -> str:
        return (
            "F1 is over the entities of the whole test split. A sentence is right if all its "
            "entities are found, and no other. Aua% is the share of the sample that stays right"
        )

    def function_victim(self, function: Any, probes: Sequence[Text]) -> Any:
        from textsiege.tasks.tagging.function import TaggingFunction

        return TaggingFunction(function, probes, self)

    def example(self, id: str, text: Text, label: Entities) -> Example:
        return Example(id, text, label)

    def is_sampled(self, example: Example, attack_field: int) -> bool:
        return len(words_in(str(example.text))) >= MIN_WORDS

    def is_target(self, example: Example) -> bool:
        return bool(example.label)

    def decide(self, scores: Tagged) -> Entities:
        if self.classes == (UNTYPED,):  # so only the boundaries count
            return as_answer(Entity(spans, UNTYPED) for spans, _ in scores.entities)
        spelt = {type.casefold(): type for type in self.classes}
        if len(self.classes) == 1:
            spelt[UNTYPED] = self.classes[0]
        return as_answer(
            Entity(spans, type if type in self.classes else spelt.get(type.casefold(), type))
            for spans, type in scores.entities
        )

    def is_right(self, answer: Entities, label: Entities) -> bool:
        return answer == label

    def is_answer(self, value: Any) -> bool:
        return isinstance(value, list) and all(map(_is_entity, value))

    def could_decide(self, scores: Tagged, answer: Entities, tolerance: float) -> bool:
        is_near_tie = scores.leads.any() and _least_lead(scores) <= tolerance
        return bool(is_near_tie) or self.decide(scores) == answer

    def margins(self, logits: Sequence[Tagged], label: Entities) -> np.ndarray:
        """While a sentence is right, the closest call of its reading is the nearest mistake."""
        return np.array(
            [_least_lead(each) * (-1 if self.decide(each) == label else 1) for each in logits]
        )

    def stored_logits(self, scores: Tagged) -> list[float]:
        return [round(_least_lead(scores), 5)]

    def confidence(self, logits: list[float]) -> float:
        return 1 / (1 + math.exp(-logits[0]))

    def chance_level(self, labels: Iterable[Entities]) -> float:
        return 0.0

    def counts(self, answer: Entities | None, label: Entities) -> dict[str, int]:
        gold, found = entities_in(label), entities_in(answer or [])
        counts = {"gold": len(gold), "found": len(found), "matches": len(gold & found)}
        gapped = {entity for entity in gold if entity.spans[1:]}
        for name, part in (("nested", overlapping(gold)), ("discontinuous", gapped)):
            counts |= {name: len(part), f"{name}_matches": len(part & found)}
        return counts

    def text_counts(self, example: Example, scores: Tagged | None) -> dict[str, int]:
        if not (seen := self.lexicon and self.lexicon.training_counts):
            return {}
        times = [seen[word_form(word)] for word in words_in(str(example.text))]
        counts: dict[str, int] = {}
        for name, below in UNSEEN.items():
            gold, found = (
                {each for each in entities_in(side) if min(times[n] for n in each.places) < below}
                for side in (example.label, self.decide(scores) if scores else [])
            )
            counts |= {name: len(gold) + len(found), f"{name}_matches": len(gold & found)}
        return {name: count for name, count in counts.items() if count}

    def shares(self, totals: Counter[str]) -> dict[str, Share]:
        return {
            "clean": Share(2 * totals["matches"], totals["gold"] + totals["found"]),
            "entity_precision": Share(totals["matches"], totals["found"]),
            "entity_recall": Share(totals["matches"], totals["gold"]),
            **{f"{name}_f1": Share(2 * totals[f"{name}_matches"], totals[name]) for name in UNSEEN},
            **{
                f"{name}_recall": Share(totals[f"{name}_matches"], totals[name])
                for name in ("nested", "discontinuous")
            },
        }

    def show(self, answer: Entities, text: str | None = None) -> str:
        if text is not None:
            return bracketed(text, entities_in(answer))
        return self.compact(answer) or "no entity"

    def group_of(self, label: Entities) -> str:
        return "any entity"

    def compact(self, answer: Entities) -> str:
        return " ".join(
            f"{type}@" + "+".join(f"{start}:{stop}" for start, stop in spans)
            for spans, type in sorted(entities_in(answer))
        )

    def expanded(self, value: Any) -> Entities:
        parts = (entity.rpartition("@") for entity in str(value).split())
        return [
            {"type": type, "spans": [[*map(int, span.split(":"))] for span in spans.split("+")]}
            for type, _, spans in parts
        ]

    def as_row(self, text: str, label: Entities) -> dict[str, Any]:
        return {"tokens": words_in(text), "entities": label}


def _least_lead(scores: Tagged) -> float:
    return float(scores.leads.min(initial=SUREST))


def _is_entity(value: Any) -> bool:
    match value:
        case {"type": str(), "spans": [_, *_] as spans}:
            return all(
                isinstance(span, list)
                and [*map(type, span)] == [int, int]
                and 0 <= span[0] < span[1] <= MAX_WORDS
                for span in spans
            )
    return False
