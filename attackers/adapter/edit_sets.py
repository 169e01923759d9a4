"""The set that an exhaustive attack covers: each place in a text, and what may stand there."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from textsiege.attackers.adapter.resource_sets import Resources
from textsiege.attackers.adapter.text import words_of
from textsiege.attackers.fence import Fence
from textsiege.attackers.settings import ExhaustiveSettings


class Place(NamedTuple):
    start: int
    stop: int
    options: Sequence[str]
    word: int | None = None  # its number, where it is a word

    @property
    def is_gap(self) -> bool:
        """A gap takes any number of insertions, and any other place one edit."""
        return self.start == self.stop


Change = tuple[Place, str]


def places_in(
    text: str, settings: ExhaustiveSettings, resources: Resources, fence: Fence | None = None
) -> list[Place]:
    """The `fence` may yet refuse some of their options."""
    if fence and settings.edits == "names":
        slots = fence.name_slots(settings.max_candidates or 0)
        return [Place(*slot.spans[0], slot.names, slot.word) for slot in slots if slot.names]
    find = _word_places if settings.level == "word" else _character_places
    places = [place for place in find(text, settings, resources) if place.options]
    if fence is None or fence.is_open:
        return places
    is_open = {at for start, stop in fence.open_spans(text) for at in range(start, stop + 1)}
    return [place for place in places if {place.start, place.stop} <= is_open]


def _word_places(text: str, settings: ExhaustiveSettings, resources: Resources) -> Iterable[Place]:
    assert settings.max_candidates is not None
    stopwords = resources.stopwords("textfooler")
    swap = resources.neighbour_swap(settings.max_candidates)
    stop = 0
    for number, word in enumerate(words_of(text)):
        start = text.index(word, stop)
        stop = start + len(word)
        if word.lower() not in stopwords:
            others = dict.fromkeys(swap._get_replacement_words(word))
            yield Place(start, stop, [other for other in others if other != word], number)


def _character_places(text: str, settings: ExhaustiveSettings, _: Resources) -> Iterable[Place]:
    inserted = settings.alphabet if "insert" in settings.operations else ""
    substitutes = settings.alphabet if "substitute" in settings.operations else ""
    deleted = [""] if "delete" in settings.operations else []
    options = {old: [*deleted, *substitutes.replace(old, "")] for old in set(text)}
    for start, old in enumerate(text):
        yield Place(start, start, inserted)
        yield Place(start, start + 1, options[old])
    yield Place(len(text), len(text), inserted)


def set_size(places: Sequence[Place], radius: int) -> int:
    """The number of ways to make 1 to `radius` edits. With characters, some give the same text."""
    if not any(place.is_gap for place in places):
        radius = min(radius, len(places))
    ways = [1] + [0] * radius  # by the number of edits
    for place in places:
        counts = range(1, radius + 1)
        for count in counts if place.is_gap else reversed(counts):
            ways[count] += ways[count - 1] * len(place.options)
    return sum(ways) - 1


def with_changes(text: str, changes: Iterable[Change]) -> str:
    pieces: list[str] = []
    done = 0
    for place, new in sorted(changes, key=lambda change: change[0][:2]):
        pieces += text[done : place.start], new
        done = place.stop
    return "".join(pieces) + text[done:]
