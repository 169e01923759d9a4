"""Entities as a sequence of choices: each one's words, then its type, and at last the end."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from textsiege.core.entities import Entity, Tagged

END = 0  # then come the types, and then the words


def as_choices(entities: Iterable[Entity], types: Sequence[str]) -> list[int]:
    choices = []
    for entity in sorted(entities, key=lambda each: (each.extent.start, each.extent.stop, each)):
        choices += [1 + len(types) + place for place in entity.places]
        choices.append(1 + types.index(entity.type))
    return [*choices, END]


def from_choices(
    choices: Sequence[int], leads: Sequence[float], types: Sequence[str], words: int
) -> Tagged:
    """A group that is empty, untyped or not in order is dropped."""
    entities = set()
    places: list[int] = []
    by_word = np.full(words, np.inf)
    word = 0  # a choice's lead goes to the word that was last pointed at
    for choice, lead in zip(choices, leads, strict=True):
        if choice > len(types):
            places.append(word := choice - 1 - len(types))
        elif choice != END:
            if places and all(first < second for first, second in pairwise(places)):
                entities.add(Entity.at(places, types[choice - 1]))
            places = []
        by_word[word] = min(by_word[word], lead)
        if choice == END:
            break
    return Tagged(frozenset(entities), by_word)
