"""A text with some of its words disguised, and the check that it is no more than that."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import count, zip_longest

from textsiege.attackers.adapter.constraints import word_allowance
from textsiege.attackers.base import Edit
from textsiege.attackers.settings import DisguiseSettings
from textsiege.core.disguises import disguises_of


def options_for(word: str, settings: DisguiseSettings) -> list[str]:
    """Each trick has a turn before any has its second, so that a cut keeps them all."""
    turns = zip_longest(*(disguises_of(word, trick) for trick in settings.tricks))
    options = dict.fromkeys(form for turn in turns for form in turn if form)
    return list(options)[: settings.max_candidates]


def allowance_for(text: str, settings: DisguiseSettings) -> float:
    share = settings.max_word_share
    return word_allowance(share, len(text.split())) if share else math.inf


def with_disguises(text: str, disguises: Mapping[int, str]) -> str:
    """`disguises` are by the place of their word in `text.split()`."""
    places = count()
    return re.sub(r"\S+", lambda word: disguises.get(next(places), word[0]), text)


def check_disguises(
    original: str, adversarial: str, edits: Sequence[Edit], settings: DisguiseSettings
) -> str | None:
    words = dict(enumerate(original.split()))
    if any(
        words.get(place) != old or new not in options_for(old, settings)
        for place, old, new in edits
    ):
        return "it makes an edit that is none of its tricks"
    if len(edits) > allowance_for(original, settings):
        return "it changes too many words"
    is_same = with_disguises(original, {place: new for place, _, new in edits}) == adversarial
    return None if is_same else "its edits do not give its text"
