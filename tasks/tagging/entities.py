"""Named entities: as answers, as tags in every scheme, and as a tagger's prediction."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

OUTSIDE = "O"
UNTYPED = "_"  # the type of a bare B or I, as in seqeval
_PREFIXED = re.compile(r"(?P<prefix>[BIESLUMW])(?:[-_](?P<type>\S+))?", re.IGNORECASE)
_SUFFIXED = re.compile(r"(?P<type>\S+)[-_](?P<prefix>[BIES])")
_AS_BIOES = {"L": "E", "U": "S", "M": "I", "W": "S"}  # from BILOU, BMES and BMEWO
_TYPE = re.compile(r"[^\W\d_][\w/-]*")

Entities = list[dict[str, Any]]  # an answer: each has a "type", and "spans" in words


class Entity(NamedTuple):
    spans: tuple[tuple[int, int], ...]  # half-open, in order, and not touching
    type: str

    @classmethod
    def at(cls, places: Iterable[int], type: str) -> "Entity":
        spans: list[tuple[int, int]] = []
        for place in sorted(set(places)):
            start = spans.pop()[0] if spans and spans[-1][1] == place else place
            spans.append((start, place + 1))
        return cls(tuple(spans), type)

    @property
    def places(self) -> list[int]:
        return [place for span in self.spans for place in range(*span)]

    @property
    def extent(self) -> range:
        return range(self.spans[0][0], self.spans[-1][1])


@dataclass(frozen=True, eq=False)
class Tagged:
    """What a tagger gives for a sentence, in place of a row of logits."""

    entities: frozenset[Entity]
    leads: np.ndarray  # for each word, by how much its tag beat the next best, in logits


def words_in(sentence: str) -> list[str]:
    """Only a plain space separates words: a no-break one can be a word."""
    return [word for word in sentence.split(" ") if word]


def entities_in(answer: Entities) -> frozenset[Entity]:
    return frozenset(Entity(tuple(map(tuple, each["spans"])), each["type"]) for each in answer)


def as_answer(entities: Iterable[Entity]) -> Entities:
    return [
        {"type": type, "spans": list(map(list, spans))} for spans, type in sorted(set(entities))
    ]


def overlapping(entities: Iterable[Entity]) -> set[Entity]:
    """Those that share a word with another."""
    owners: dict[int, list[Entity]] = {}
    for entity in entities:
        for place in entity.places:
            owners.setdefault(place, []).append(entity)
    return {entity for shared in owners.values() if shared[1:] for entity in shared}


def flattened(entities: Iterable[Entity]) -> list[Entity]:
    """What tags can hold: no entity with a gap, and of those that overlap, the longest."""
    kept = []
    taken: set[int] = set()
    for entity in sorted(entities, key=lambda entity: (-len(entity.places), entity)):
        if len(entity.spans) == 1 and taken.isdisjoint(entity.places):
            kept.append(entity)
            taken.update(entity.places)
    return sorted(kept)


def split_tag(tag: str) -> tuple[str, str]:
    """Its prefix, as B, I, E, S or O, and its type. Raises ValueError if it is no tag."""
    if tag.upper() == OUTSIDE:
        return OUTSIDE, ""
    if not (match := _PREFIXED.fullmatch(tag) or _SUFFIXED.fullmatch(tag)):
        raise ValueError(f'"{tag[:60]}" is no tag, such as O, B-PER or I-PER')
    prefix = match["prefix"].upper()
    return _AS_BIOES.get(prefix, prefix), match["type"] or UNTYPED


def is_tag(text: str) -> bool:
    return text.upper() == OUTSIDE or bool(_PREFIXED.fullmatch(text) or _SUFFIXED.fullmatch(text))


def with_prefix(tag: str) -> str:
    """A bare type, as in the IO scheme, is read as I-. Anything else stays."""
    return f"I-{tag}" if _TYPE.fullmatch(tag) and not is_tag(tag) else tag


def is_io_scheme(tags: Collection[str]) -> bool:
    """Whether a whole file's tags are O and bare types. Beside B-PER, a bare word is a mistake."""
    types = [tag for tag in tags if tag.upper() != OUTSIDE]
    return len(types) < len(tags) and all(with_prefix(tag) != tag for tag in types)


def from_tags(tags: Sequence[str]) -> list[Entity]:
    """Of IOB1, IOB2, BIOES, BILOU or BMES. As in conlleval, a stray I- opens an entity."""
    entities: list[Entity] = []
    parts = pairwise([(OUTSIDE, ""), *map(split_tag, tags)])
    for place, ((last_prefix, last_type), (prefix, type)) in enumerate(parts):
        if prefix != OUTSIDE:
            goes_on = prefix in "IE" and last_prefix in "BI" and type == last_type
            start = entities.pop().spans[0][0] if goes_on else place
            entities.append(Entity(((start, place + 1),), type))
    return entities


def as_tags(entities: Iterable[Entity], words: int) -> list[str]:
    """In IOB2, and so flattened."""
    tags = [OUTSIDE] * words
    for [(start, stop)], type in flattened(entities):
        tags[start:stop] = [f"B-{type}", *[f"I-{type}"] * (stop - start - 1)]
    return tags


def tags_for(types: Iterable[str]) -> list[str]:
    return [OUTSIDE, *(f"{prefix}-{type}" for type in types for prefix in "BI")]


def tagged_by(scores: np.ndarray, tags: Sequence[str]) -> Tagged:
    """The prediction for a sentence whose words have these scores, with a column for each tag."""
    best = scores.argmax(axis=1)
    types = np.array([split_tag(tag)[1] for tag in tags])
    # Where a run of one type starts, B- and I- give the same entity, so neither is a rival.
    opens = types[best] != np.concatenate([[""], types[best]])[:-1]
    is_same = (types == types[best, None]) & opens[:, None]
    is_same[np.arange(len(best)), best] = True
    leads = scores.max(axis=1) - np.where(is_same, -np.inf, scores).max(axis=1)
    return Tagged(frozenset(from_tags([tags[number] for number in best])), leads)


def bracketed(sentence: str, entities: Iterable[Entity]) -> str:
    """As in "[PER Ada Lovelace] wrote". The later parts of an entity with gaps start with "+"."""
    words = words_in(sentence)
    parts = [
        (start, stop, "+" * (number > 0) + entity.type)
        for entity in entities
        for number, (start, stop) in enumerate(entity.spans)
    ]
    for start, stop, title in sorted(parts, key=lambda part: (part[1] - part[0], part)):
        words[start] = f"[{title} {words[start]}"
        words[stop - 1] += "]"
    return " ".join(words)
