"""Try every text of the set: those with fewer edits first, and among them the likeliest."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import combinations, combinations_with_replacement, islice, pairwise, product

import numpy as np

from textsiege.attackers.adapter.edit_sets import Change, Place, places_in, with_changes
from textsiege.attackers.base import Candidate
from textsiege.attackers.search.context import SearchContext, candidate_of
from textsiege.attackers.settings import ExhaustiveSettings

FIRST_BATCH = 4  # each further one doubles, so a broken text costs at most twice what it must
LARGEST_BATCH = 512
MIN_RANKED = 16  # a smaller set costs less than its gradient
MAX_RANKED_CHARACTERS = 5_000_000
CLEAR_MARGIN = 1e-3  # a smaller one may round the other way when the text is scored again

Changes = tuple[Change, ...]


def search(context: SearchContext[ExhaustiveSettings]) -> list[Candidate]:
    text = context.text.text
    places = places_in(text, context.settings, context.resources, context.goal.fence)
    single_margins: dict[tuple[int, int, str], float] = {}
    found = []
    for changes, margin in _scored(context, _members(context, places, single_margins)):
        if len(changes) == 1:
            [(place, new)] = changes
            single_margins[place.start, place.stop, new] = margin
        if margin > 0 and context.goal.holds((candidate := candidate_of(text, changes)).text):
            found.append(candidate)
            if margin > CLEAR_MARGIN:
                break
    return found


def _scored(
    context: SearchContext[ExhaustiveSettings], groups: Iterable[Iterator[Changes]]
) -> Iterator[tuple[Changes, float]]:
    text = context.text.text
    fence = context.goal.fence
    for members in groups:
        if not fence.is_open:
            members = (each for each in members if fence.allows(with_changes(text, each)))
        size = FIRST_BATCH
        while batch := list(islice(members, size)):
            margins = context.goal.margins_of(with_changes(text, changes) for changes in batch)
            for number in np.argsort(-margins, kind="stable"):
                yield batch[number], margins[number]
            size = min(2 * size, LARGEST_BATCH)


def _members(
    context: SearchContext[ExhaustiveSettings],
    places: list[Place],
    single_margins: dict[tuple[int, int, str], float],
) -> Iterator[Iterator[Changes]]:
    """The texts of each number of edits. `single_margins` is full once the first have been used."""
    yield ((change,) for change in _likeliest_singles(context, places))

    def margin(place: Place, new: str) -> float:
        return single_margins.get((place.start, place.stop, new), -np.inf)  # none outside the fence

    ranked = [
        place._replace(options=sorted(place.options, key=lambda new: -margin(place, new)))
        for place in places
    ]
    ranked.sort(key=lambda place: -margin(place, place.options[0]))
    for count in range(2, context.settings.radius + 1):
        yield (
            tuple(zip(chosen, options, strict=True))
            for chosen in _choices(ranked, count)
            for options in product(*(place.options for place in chosen))
        )


def _choices(places: list[Place], count: int) -> Iterable[tuple[Place, ...]]:
    if not any(place.is_gap for place in places):
        return combinations(places, count)
    return (
        chosen
        for chosen in combinations_with_replacement(places, count)
        if all(first.is_gap or first is not second for first, second in pairwise(chosen))
    )


def _likeliest_singles(
    context: SearchContext[ExhaustiveSettings], places: list[Place]
) -> list[Change]:
    """By the gradient. Without one, every place has a turn before any has its second."""
    turns: dict[int, list[Change]] = defaultdict(list)
    for place in places:
        for turn, new in enumerate(place.options):
            turns[turn].append((place, new))
    singles = [change for changes in turns.values() for change in changes]
    text = context.text.text
    if len(singles) >= MIN_RANKED and len(singles) * len(text) <= MAX_RANKED_CHARACTERS:
        with suppress(NotImplementedError):
            gains = context.gains(text, [with_changes(text, [change]) for change in singles])
            return [singles[number] for number in np.argsort(-gains, kind="stable")]
    return singles
