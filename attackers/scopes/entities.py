"""A fence for each scope of an attack on a tagger."""

import random
import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA

from textsiege.attackers.base import Target
from textsiege.attackers.fence import Fence, NameSlot
from textsiege.attackers.resources.pos import is_english
from textsiege.attackers.scopes.alignment import Images, aligned, with_names_swapped
from textsiege.core.entities import (
    Entities,
    Entity,
    Tagged,
    as_answer,
    entities_in,
    overlapping,
    words_in,
)
from textsiege.core.lexicon import Lexicon
from textsiege.tasks.tagging.task import Tagging

MIN_TYPO_LETTERS = 4
_WORD = re.compile("[^ ]+")


class _Reading(NamedTuple):
    words: list[str]
    images: Images
    gold: Entities
    in_doubt: frozenset[int]  # the new words that may be part of a real entity


class TaggingFence(Fence):
    """A search's probes may breach it, so every text gets a gold, as near as can be."""

    is_open = False

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        assert isinstance(target.task, Tagging)
        self.lexicon = target.task.lexicon or Lexicon()
        self.words = words_in(target.attacked)
        self.entities = sorted(entities_in(target.label))
        self.inside = {place for entity in self.entities for place in entity.places}
        self._reading = lru_cache(maxsize=256)(self._read)

    def breach(self, edited: str) -> str | None:
        reading = self._reading(edited)
        if " ".join(reading.words) != edited:
            return "its words are not parted by single spaces"
        return self._breach(reading)

    def open_spans(self, edited: str) -> list[tuple[int, int]]:
        spans = [match.span() for match in _WORD.finditer(edited)]
        return [spans[place] for place in self._open_places(self._reading(edited))]

    def gold(self, edited: str) -> Entities:
        return self._reading(edited).gold

    def counted(self, answer: Entities, edited: str) -> Entities:
        in_doubt = self._reading(edited).in_doubt
        return as_answer(each for each in entities_in(answer) if not in_doubt >= {*each.places})

    def is_right(self, answer: Entities, edited: str) -> bool:
        return self.counted(answer, edited) == self.gold(edited)

    def margins(self, logits: Sequence[Tagged], texts: Sequence[str]) -> np.ndarray:
        margins = []
        for tagged, text in zip(logits, texts, strict=True):
            reading = self._reading(text)
            kept = (each for each in tagged.entities if not reading.in_doubt >= {*each.places})
            # A word in doubt still counts if it could join its neighbour's entity.
            is_near = self._beside_entities(reading)
            leads = np.delete(tagged.leads, sorted(reading.in_doubt - is_near))
            margins += [*self.target.task.margins([Tagged(frozenset(kept), leads)], reading.gold)]
        return np.array(margins)

    def _beside_entities(self, reading: _Reading) -> set[int]:
        spans = (span for entity in reading.gold for span in entity["spans"])
        return {place for start, stop in spans for place in (start - 1, stop)}

    def _read(self, edited: str) -> _Reading:
        words = words_in(edited)
        images = self._images(words)
        carried = [
            Entity.at((new for old in entity.places for new in images[old]), entity.type)
            for entity in self.entities
        ]
        gold = as_answer(entity for entity in carried if entity.spans)
        return _Reading(words, images, gold, self._in_doubt(words, images))

    def _images(self, words: list[str]) -> Images:
        raise NotImplementedError

    def _in_doubt(self, words: list[str], images: Images) -> frozenset[int]:
        return frozenset()

    def _breach(self, reading: _Reading) -> str | None:
        raise NotImplementedError

    def _open_places(self, reading: _Reading) -> list[int]:
        raise NotImplementedError


class Context(TaggingFence):
    def _images(self, words: list[str]) -> Images:
        return aligned(self.words, words, self.inside)

    def _in_doubt(self, words: list[str], images: Images) -> frozenset[int]:
        kept = {
            new
            for old, image in enumerate(images)
            for new in image
            if words[new] == self.words[old] or old in self.inside
        }
        return frozenset(range(len(words))) - kept

    def _breach(self, reading: _Reading) -> str | None:
        words, images, _, new_places = reading
        if any([words[new] for new in images[old]] != [self.words[old]] for old in self.inside):
            return "it edits an entity"
        for entity in self.entities:
            first, last = images[entity.extent[0]], images[entity.extent[-1]]
            if last.stop - first.start != len(entity.extent):
                return "it adds or removes a word within an entity"
        new = [words[place] for place in new_places]
        gone = [
            word
            for word, image in zip(self.words, images, strict=True)
            if word not in (words[place] for place in image)
        ]
        if _capitals(new) > _capitals(gone):
            return "it adds a capital"
        own = {self.words[place].lower() for place in self.inside}
        if any(word.lower() in own or word.lower() in self.lexicon.entity_words for word in new):
            return "it adds a word that is mostly part of an entity"
        return None

    def _open_places(self, reading: _Reading) -> list[int]:
        closed = {new for old in self.inside for new in reading.images[old]}
        return [place for place in range(len(reading.words)) if place not in closed]


class EntityTypo(TaggingFence):
    @cached_property
    def _long_words(self) -> list[int]:
        letters = {place: sum(map(str.isalpha, self.words[place])) for place in sorted(self.inside)}
        return [place for place, count in letters.items() if count >= MIN_TYPO_LETTERS]

    def _images(self, words: list[str]) -> Images:
        return aligned(self.words, words, ())

    def _breach(self, reading: _Reading) -> str | None:
        if len(reading.words) != len(self.words):
            return "it adds or removes a space"
        for place, (old, new) in enumerate(zip(self.words, reading.words, strict=True)):
            if old == new:
                continue
            if place not in self._long_words:
                return (
                    f"it edits another word than an entity's of {MIN_TYPO_LETTERS} letters or more"
                )
            if new[0] != old[0] or OSA.distance(old, new) > 1:
                return "it changes a word's first letter, or more than one"
            if new.lower() in self.lexicon.words or is_english(new):
                return "it forms a known word"
        return None

    def _open_places(self, reading: _Reading) -> list[int]:
        images = ((self.words[old], reading.images[old]) for old in self._long_words)
        return [new for word, image in images for new in image if reading.words[new] == word]


class EntitySwap(TaggingFence):
    @cached_property
    def swappable(self) -> list[Entity]:
        """Those that have no gap, and neither overlap another nor lie in its gap."""
        extents = {entity: Entity.at(entity.extent, str(entity)) for entity in self.entities}
        crowded = overlapping(extents.values())
        return [
            each for each in self.entities if not each.spans[1:] and extents[each] not in crowded
        ]

    def name_slots(self, count: int) -> list[NameSlot]:
        starts = [0, *accumulate(len(word) + 1 for word in self.words)]
        return [
            NameSlot([(starts[start], starts[stop] - 1)], self._names_for(entity, count), start)
            for entity in self.swappable
            for start, stop in entity.spans
        ]

    def _names_for(self, entity: Entity, count: int) -> list[str]:
        """The same for every model. A name in capitals, as in a headline, gets such names."""
        old = " ".join(self.words[slice(*entity.spans[0])])
        listed = self.lexicon.names.get(entity.type, [])
        rng = random.Random(f"{self.target.attacked} {entity.spans}")
        order = rng.sample(listed, len(listed))
        order.sort(key=lambda name: name.isupper() != old.isupper())
        return [name for name in order if name.lower() != old.lower()][:count]

    def _swapped(self, words: list[str]) -> Images | None:
        return with_names_swapped(self.words, words, [each.spans[0] for each in self.swappable])

    def _images(self, words: list[str]) -> Images:
        return self._swapped(words) or aligned(self.words, words, ())

    def _breach(self, reading: _Reading) -> str | None:
        if self._swapped(reading.words) is None:
            return "it is not plainly a swap of whole entities"
        for entity in self.swappable if self.lexicon.key else ():
            name = [reading.words[new] for new in reading.images[entity.spans[0][0]]]
            is_listed = " ".join(name) in self.lexicon.names.get(entity.type, ())
            if name != self.words[slice(*entity.spans[0])] and not is_listed:
                return "it has a name that is not listed under its type"
        return None

    def _open_places(self, reading: _Reading) -> list[int]:
        return [new for each in self.swappable for new in reading.images[each.spans[0][0]]]


def _capitals(words: list[str]) -> int:
    return sum(map(str.isupper, "".join(words)))
