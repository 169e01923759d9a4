"""The edit constraint of each scope of an attack on a tagger, which also moves the entities."""

import random
import re
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA, Indel

from textsiege.attackers.base import Target
from textsiege.attackers.constraint import EditConstraint, NameSlot
from textsiege.core.lexicon import Lexicon
from textsiege.tasks.tagging.entities import (
    Entities,
    Entity,
    Tagged,
    as_answer,
    entities_in,
    overlapping,
    words_in,
)

MIN_TYPO_LETTERS = 4
_WORD = re.compile("[^ ]+")

Images = list[range]  # for each old word, the new words that stand in its place


class _Alignment(NamedTuple):
    words: list[str]
    images: Images
    gold: Entities
    ambiguous: frozenset[int]  # the new words that may be part of a real entity


class TaggingConstraint(EditConstraint):
    """A search's probes may violate it, so every text gets a gold, as near as can be."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.lexicon = target.task.lexicon or Lexicon()
        self.words = words_in(target.attacked)
        self.entities = sorted(entities_in(target.label))
        self.inside = {place for entity in self.entities for place in entity.places}
        self._alignment = lru_cache(maxsize=256)(self._align)

    def scope_violation(self, edited: str) -> str | None:
        alignment = self._alignment(edited)
        if " ".join(alignment.words) != edited:
            return "its words are not parted by single spaces"
        return self._violation(alignment)

    def scope_spans(self, edited: str) -> list[tuple[int, int]]:
        spans = [match.span() for match in _WORD.finditer(edited)]
        return [spans[place] for place in self._editable_places(self._alignment(edited))]

    def gold(self, edited: str) -> Entities:
        return self._alignment(edited).gold

    def counted(self, answer: Entities, edited: str) -> Entities:
        ambiguous = self._alignment(edited).ambiguous
        return as_answer(each for each in entities_in(answer) if not ambiguous >= {*each.places})

    def is_right(self, answer: Entities, edited: str) -> bool:
        return self.counted(answer, edited) == self.gold(edited)

    def margins(self, logits: Sequence[Tagged], texts: Sequence[str]) -> np.ndarray:
        margins = []
        for tagged, text in zip(logits, texts, strict=True):
            alignment = self._alignment(text)
            kept = (each for each in tagged.entities if not alignment.ambiguous >= {*each.places})
            # An ambiguous word still counts if it could join its neighbour's entity.
            is_near = self._beside_entities(alignment)
            leads = np.delete(tagged.leads, sorted(alignment.ambiguous - is_near))
            margins += [
                *self.target.task.answers.margins([Tagged(frozenset(kept), leads)], alignment.gold)
            ]
        return np.array(margins)

    def _beside_entities(self, alignment: _Alignment) -> set[int]:
        spans = (span for entity in alignment.gold for span in entity["spans"])
        return {place for start, stop in spans for place in (start - 1, stop)}

    def _align(self, edited: str) -> _Alignment:
        words = words_in(edited)
        images = self._images(words)
        carried = [
            Entity.at((new for old in entity.places for new in images[old]), entity.type)
            for entity in self.entities
        ]
        gold = as_answer(entity for entity in carried if entity.spans)
        return _Alignment(words, images, gold, self._ambiguous(words, images))

    def _images(self, words: list[str]) -> Images:
        raise NotImplementedError

    def _ambiguous(self, words: list[str], images: Images) -> frozenset[int]:
        return frozenset()

    def _violation(self, alignment: _Alignment) -> str | None:
        raise NotImplementedError

    def _editable_places(self, alignment: _Alignment) -> list[int]:
        raise NotImplementedError


class Context(TaggingConstraint):
    """Any edit outside the entities that is unlikely to make a new one."""

    def _images(self, words: list[str]) -> Images:
        return aligned(self.words, words, self.inside)

    def _ambiguous(self, words: list[str], images: Images) -> frozenset[int]:
        kept = {
            new
            for old, image in enumerate(images)
            for new in image
            if words[new] == self.words[old] or old in self.inside
        }
        return frozenset(range(len(words))) - kept

    def _violation(self, alignment: _Alignment) -> str | None:
        words, images, _, new_places = alignment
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

    def _editable_places(self, alignment: _Alignment) -> list[int]:
        closed = {new for old in self.inside for new in alignment.images[old]}
        return [place for place in range(len(alignment.words)) if place not in closed]


class EntityTypo(TaggingConstraint):
    """One typo in each long word of an entity, which forms no known word."""

    @cached_property
    def _long_words(self) -> list[int]:
        letters = {place: sum(map(str.isalpha, self.words[place])) for place in sorted(self.inside)}
        return [place for place, count in letters.items() if count >= MIN_TYPO_LETTERS]

    def _images(self, words: list[str]) -> Images:
        return aligned(self.words, words, ())

    def _violation(self, alignment: _Alignment) -> str | None:
        from textsiege.attackers.resources.wordnet import is_english  # which loads NLTK

        if len(alignment.words) != len(self.words):
            return "it adds or removes a space"
        for place, (old, new) in enumerate(zip(self.words, alignment.words, strict=True)):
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

    def _editable_places(self, alignment: _Alignment) -> list[int]:
        images = ((self.words[old], alignment.images[old]) for old in self._long_words)
        return [new for word, image in images for new in image if alignment.words[new] == word]


class EntitySwap(TaggingConstraint):
    """Whole entities, each replaced by another name of its type."""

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

    def _violation(self, alignment: _Alignment) -> str | None:
        if self._swapped(alignment.words) is None:
            return "it is not plainly a swap of whole entities"
        for entity in self.swappable if self.lexicon.key else ():
            name = [alignment.words[new] for new in alignment.images[entity.spans[0][0]]]
            is_listed = " ".join(name) in self.lexicon.names.get(entity.type, ())
            if name != self.words[slice(*entity.spans[0])] and not is_listed:
                return "it has a name that is not listed under its type"
        return None

    def _editable_places(self, alignment: _Alignment) -> list[int]:
        return [new for each in self.swappable for new in alignment.images[each.spans[0][0]]]


def _capitals(words: list[str]) -> int:
    return sum(map(str.isupper, "".join(words)))


def aligned(before: Sequence[str], after: Sequence[str], anchors: Collection[int]) -> Images:
    """An inserted word is in no image. Words keep their places if the `anchors` have."""
    if len(before) == len(after) and all(before[place] == after[place] for place in anchors):
        return [range(place, place + 1) for place in range(len(before))]
    images: Images = []
    for _, group in groupby(Indel.opcodes(before, after), key=lambda step: step.tag == "equal"):
        steps = list(group)
        new = range(steps[0].dest_start, steps[-1].dest_end)
        count = steps[-1].src_end - steps[0].src_start
        # One for one, and the last takes any that are left.
        images += [new[n : n + 1 if n < count - 1 else None] for n in range(count)]
    return images


def with_names_swapped(
    before: Sequence[str], after: Sequence[str], spans: Sequence[tuple[int, int]]
) -> Images | None:
    """If only these spans were replaced, and as few as can be. None unless one reading does it."""
    stop_of = dict(spans)
    # By the number of new words read: the swaps so far, and the images unless they are ambiguous.
    ways: dict[int, tuple[int, Images | None]] = {0: (0, [])}
    start = 0
    while start < len(before):
        stop = stop_of.get(start, start + 1)
        following: dict[int, tuple[int, Images | None]] = {}
        for done, (swaps, images) in ways.items():
            for end in range(done + 1, len(after) + 1) if start in stop_of else [done + 1]:
                is_swap = after[done:end] != before[start:stop]
                if is_swap and start not in stop_of:
                    continue
                cost = swaps + is_swap
                if end not in following or cost < following[end][0]:
                    more = [range(done, end)] * (stop - start)
                    following[end] = cost, None if images is None else images + more
                elif cost == following[end][0]:
                    following[end] = cost, None
        ways = following
        start = stop
    return ways.get(len(after), (0, None))[1]
