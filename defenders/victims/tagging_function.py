"""A victim made of any function from sentences to their tags or entities."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from textsiege.core.entities import Entity, Tagged, as_answer, from_tags, is_tag, tagged_by
from textsiege.core.text import Text
from textsiege.core.victim import Victim
from textsiege.defenders.model.batching import scored_once

from .answers import ContractError
from .function import SMALLEST_PROBABILITY, TEXTS_AT_ONCE, answerable

FORMS = (
    'Give for each sentence a list: of a tag for each word, of {"type", "spans"} in words, or of '
    '{"label", "start", "end"} in characters'
)
TYPE_KEYS = ("type", "label", "entity_group")


class TaggingFunction(Victim):
    def __init__(self, function: Callable[[list[Text]], Any], probes: Sequence[Text]) -> None:
        self._function = function
        self.probes = answerable(lambda texts: [[0.0] for _ in self._tagged(texts)], probes)
        answers = self.answers(self.probes)
        if answers != self.answers(self.probes):
            self.unsteady = "random"
        elif answers != [answer for text in self.probes for answer in self.answers([text])]:
            self.unsteady = "batch"

    def answers(self, texts: Sequence[Text]) -> list[list[Entity]]:
        return [sorted(each.entities) for each in self._tagged(list(texts))]

    def fingerprint(self) -> list[Any]:
        """Its answers to the probes, and their least leads."""
        found = self._tagged(list(self.probes))
        return [
            [as_answer(each.entities), round(float(each.leads.min(initial=99)), 2)]
            for each in found
        ]

    def logits(
        self, texts: Sequence[Text], seen: dict[bytes, np.ndarray] | None = None
    ) -> np.ndarray:
        return scored_once(texts, self._tagged, seen)

    def _tagged(self, texts: list[Text]) -> list[Tagged]:
        found: list[Tagged] = []
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            part = texts[start : start + TEXTS_AT_ONCE]
            answers = self._function(list(part))
            if not _is_list(answers) or len(answers) != len(part):
                raise ContractError(f"it gave {answers!r:.60} for {len(part)} sentences. {FORMS}")
            found += map(_read, answers, map(str, part))
        return found


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)


def _read(answer: Any, sentence: str) -> Tagged:
    words = [match.span() for match in re.finditer("[^ ]+", sentence)]
    if not _is_list(answer):
        raise ContractError(f"it gave {answer!r:.60} for a sentence. {FORMS}")
    are_tags = len(answer) > 0 and all(isinstance(item, str) and is_tag(item) for item in answer)
    are_scores = len(answer) > 0 and all(map(_scores_tags, answer))
    if (are_tags or are_scores) and len(answer) != len(words):
        raise ContractError(
            f"it gave {len(answer)} tags for {len(words)} words. The words are text.split(' ')"
        )
    if are_tags:
        return Tagged(frozenset(from_tags(answer)), np.zeros(len(words)))
    if are_scores:
        tags = sorted({tag for scores in answer for tag in scores})
        chances = np.array([[scores.get(tag, 0.0) for tag in tags] for scores in answer], float)
        if not ((chances >= 0) & (chances <= 1)).all():
            raise ContractError("it gave a tag a score that is no probability")
        return tagged_by(np.log(chances.clip(SMALLEST_PROBABILITY)), tags)
    entities = [_entity(item, words) for item in answer]
    scores = [item.get("score") for item in answer]
    if not (scores and all(isinstance(score, Real) and 0 <= float(score) <= 1 for score in scores)):
        return Tagged(frozenset(entities), np.zeros(len(words)))
    leads = np.full(len(words), np.inf)
    for entity, score in zip(entities, scores, strict=True):
        leads[entity.places] = -math.log1p(1e-12 - score)
    return Tagged(frozenset(entities), leads.clip(0))


def _scores_tags(item: Any) -> bool:
    return isinstance(item, Mapping) and bool(item) and all(is_tag(str(key)) for key in item)


def _entity(item: Any, words: list[tuple[int, int]]) -> Entity:
    """One in characters takes in every word that it touches."""
    types = [item[key] for key in TYPE_KEYS if key in item] if isinstance(item, Mapping) else []
    places: list[int] = []
    if types and "spans" in item:
        places = [place for start, stop in item["spans"] for place in range(start, stop)]
    elif types and {"start", "end"} <= item.keys():
        places = [
            n
            for n, (start, stop) in enumerate(words)
            if start < item["end"] and item["start"] < stop
        ]
    if not places or min(places) < 0 or max(places) >= len(words):
        raise ContractError(f"it gave {item!r:.80}, which is no entity of the sentence. {FORMS}")
    return Entity.at(map(int, places), "_".join(str(types[0]).split()))
