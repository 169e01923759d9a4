"""Named entities. An answer is a sentence's entities, and is right if it has all and no other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from textsiege.core.task import Task, TaskAnswers, part
from textsiege.core.text import Text
from textsiege.tasks.tagging.entities import (
    UNTYPED,
    Entities,
    Entity,
    Tagged,
    as_answer,
    bracketed,
    entities_in,
)

MAX_WORDS = 5_000  # of a sentence
SUREST = 100.0  # in logits: the lead where no word has a rival


@dataclass(frozen=True, kw_only=True)
class Tagging(Task):
    """Its `classes` are the entities' types, and its scores a `Tagged`."""

    kind = "tagging"
    data = part("textsiege.tasks.tagging.data:TaggingData")
    answers = part("textsiege.tasks.tagging.task:TaggingAnswers")
    metrics = part("textsiege.tasks.tagging.metrics:TaggingMetrics")
    attacks = part("textsiege.tasks.tagging.attacks:TaggingAttacks")
    models = part("textsiege.tasks.tagging.models:TaggingModels")

    flatten: bool = False  # let a model that emits tags meet entities that tags cannot hold

    @property
    def comparable_settings(self) -> dict[str, Any]:
        return {"kind": self.kind} | self.protection

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mark:
            raise ValueError("a tagger is shown no markers")

    @property
    def fingerprint(self) -> list[Any]:
        return [self.kind, *([self.lexicon.counts_key] if self.lexicon else [])]


class TaggingAnswers(TaskAnswers[Tagging]):
    scores_classes = False

    def function_victim(self, function: Any, probes: Sequence[Text]) -> Any:
        from textsiege.tasks.tagging.function import TaggingFunction

        return TaggingFunction(function, probes, self.task)

    def decide(self, scores: Tagged) -> Entities:
        if self.task.classes == (UNTYPED,):  # so only the boundaries count
            return as_answer(Entity(spans, UNTYPED) for spans, _ in scores.entities)
        spelt = {type.casefold(): type for type in self.task.classes}
        if len(self.task.classes) == 1:
            spelt[UNTYPED] = self.task.classes[0]
        return as_answer(
            Entity(spans, type if type in self.task.classes else spelt.get(type.casefold(), type))
            for spans, type in scores.entities
        )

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

    def show(self, answer: Entities, text: str | None = None) -> str:
        if text is not None:
            return bracketed(text, entities_in(answer))
        entities = (
            f"{type}@" + "+".join(f"{start}:{stop}" for start, stop in spans)
            for spans, type in sorted(entities_in(answer))
        )
        return " ".join(entities) or "no entity"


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
