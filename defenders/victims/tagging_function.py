"""A victim made of any function from sentences to their tags or entities."""

import math
import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from textsiege.core.entities import Entity, Tagged, from_tags, is_tag, tagged_by, words_in
from textsiege.core.tasks.base import Scores
from textsiege.core.text import Text

from .answering import AnsweringFunction, is_list
from .answers import ContractError
from .function import SMALLEST_PROBABILITY

FORMS = (
    'Give for each sentence a list: of a tag for each word, of {"type", "spans"} in words, or of '
    '{"label", "start", "end"} in characters'
)
TYPE_KEYS = ("type", "label", "entity_group")


class TaggingFunction(AnsweringFunction):
    forms = FORMS

    def read(self, answer: Any, text: Text) -> Tagged:
        return _read(answer, str(text))

    def _scores(self, texts: list[Text]) -> list[Scores]:
        # An attack that drops a word leaves its spaces, which `split(" ")` would take for a word.
        return super()._scores([" ".join(words_in(str(text))) for text in texts])


def _read(answer: Any, sentence: str) -> Tagged:
    words = [match.span() for match in re.finditer("[^ ]+", sentence)]
    if not is_list(answer):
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
