"""A victim made of any function from sentences to their tags or entities."""

import math
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from textsiege.core.task import Scores
from textsiege.core.text import Text
from textsiege.tasks.tagging.entities import (
    OUTSIDE,
    Entity,
    Tagged,
    from_tags,
    is_tag,
    split_tag,
    tagged_by,
    with_prefix,
    words_in,
)
from textsiege.victims.function import SMALLEST_PROBABILITY, StructuredFunction, is_list
from textsiege.victims.scores import AmbiguousAnswer, ContractError

FORMS = (
    'Give for each sentence a list: of a tag for each word, of {"type", "spans"} in words, or of '
    '{"label", "start", "end"} in characters'
)
TYPE_KEYS = ("type", "label", "entity_group")


class TaggingFunction(StructuredFunction):
    forms = FORMS

    def read(self, answer: Any, text: Text) -> Tagged:
        return _read(answer, str(text))

    def labels_in(self, all_scores: Sequence[Tagged]) -> set[str]:
        return {entity["type"] for each in all_scores for entity in self._task.answers.decide(each)}

    def _scores(self, texts: list[Text]) -> list[Scores]:
        # An attack that drops a word leaves its spaces, which `split(" ")` would take for a word.
        return super()._scores([" ".join(words_in(str(text))) for text in texts])


def _read(answer: Any, sentence: str) -> Tagged:
    words = [match.span() for match in re.finditer("[^ ]+", sentence)]
    if not is_list(answer):
        raise AmbiguousAnswer(f"it gave {answer!r:.60} for a sentence. {FORMS}")
    are_tags = len(answer) > 0 and all(map(_is_tag, answer))
    are_scores = len(answer) > 0 and all(map(_scores_tags, answer))
    if (are_tags or are_scores) and len(answer) != len(words):
        raise ContractError(
            f"it gave {len(answer)} tags for {len(words)} words. The words are text.split(' ')"
        )
    if are_tags:
        return Tagged(frozenset(from_tags([*map(with_prefix, answer)])), np.zeros(len(words)))
    if are_scores:
        tags = sorted({tag for scores in answer for tag in scores})
        chances = np.array([[scores.get(tag, 0.0) for tag in tags] for scores in answer], float)
        if not ((chances >= 0) & (chances <= 1)).all():
            raise ContractError("it gave a tag a score that is no probability")
        return tagged_by(np.log(chances.clip(SMALLEST_PROBABILITY)), [*map(with_prefix, tags)])
    places = [_places(item, words) for item in answer]
    if answer and all(map(_is_piece, answer)):
        entities = from_tags(_word_tags(answer, places, len(words)))
    else:
        entities = [_entity(*each, len(words)) for each in zip(answer, places, strict=True)]
    scores = [item.get("score") for item in answer]
    if not (scores and all(isinstance(score, Real) and 0 <= float(score) <= 1 for score in scores)):
        return Tagged(frozenset(entities), np.zeros(len(words)))
    leads = np.full(len(words), np.inf)
    for own, score in zip(places, scores, strict=True):
        leads[own] = np.minimum(leads[own], -math.log1p(1e-12 - score))
    return Tagged(frozenset(entities), leads.clip(0))


def _is_tag(item: Any) -> bool:
    return isinstance(item, str) and is_tag(with_prefix(item))


def _scores_tags(item: Any) -> bool:
    if not (isinstance(item, Mapping) and item and all(map(_is_tag, item))):
        return False
    return OUTSIDE in item or all(map(is_tag, item))  # "label" and "start" are no bare types


def _is_piece(item: Mapping[str, Any]) -> bool:
    """As a transformers pipeline gives them with no aggregation."""
    return item.keys().isdisjoint(TYPE_KEYS) and _is_tag(item.get("entity"))


def _places(item: Any, words: list[tuple[int, int]]) -> list[int]:
    """An item in characters takes in every word that it touches."""
    if isinstance(item, Mapping) and (_is_piece(item) or item.keys() & set(TYPE_KEYS)):
        match item:
            case {"spans": spans}:
                return [place for start, stop in spans for place in range(start, stop)]
            case {"start": first, "end": end} if None not in (first, end):
                return [n for n, (start, stop) in enumerate(words) if start < end and first < stop]
    # A sentence with no entity hides the form, so one such item must stop the run's start check.
    raise AmbiguousAnswer(f"it gave {item!r:.80}, which is no tag and no entity. {FORMS}")


def _word_tags(pieces: list[Any], places: list[list[int]], words: int) -> list[str]:
    """Each word has the tag of its first listed piece."""
    tags: dict[int, str] = {}
    for piece, own in zip(pieces, places, strict=True):
        tag = with_prefix(piece["entity"])
        later = f"I-{split_tag(tag)[1]}" if tag != OUTSIDE else tag
        for place in own:
            tags.setdefault(place, tag if place == own[0] else later)
    return [tags.get(place, OUTSIDE) for place in range(words)]


def _entity(item: Mapping[str, Any], places: list[int], words: int) -> Entity:
    types = [item[key] for key in TYPE_KEYS if key in item]
    if not (types and places) or min(places) < 0 or max(places) >= words:
        raise ContractError(f"it gave {item!r:.80}, which is no entity of the sentence. {FORMS}")
    return Entity.at(places, "_".join(str(types[0]).split()))
