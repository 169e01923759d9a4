"""What a search sees of a long text, and what of that its victim reads."""

import re
from dataclasses import replace
from itertools import islice

from textsiege.attackers.base import Target
from textsiege.attackers.settings import Settings
from textsiege.core.reach import Reach
from textsiege.core.text import is_very_long
from textsiege.core.victim import Victim

_WORD = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+")


def reach_in(target: Target, victim: Victim) -> Reach | None:
    """The victim's reach in the attacked text."""
    # A draw is seeded by the whole text, and a marked span is found in it.
    reach = None if victim.is_random or target.is_marked else victim.reach
    return reach and reach.in_field(target.text, target.field)


def searched_part(target: Target, settings: Settings, victim: Victim) -> Target:
    """The whole target, if the search needs it and the unread words cost little, or its window."""
    text = target.attacked
    if target.is_marked:
        return target
    if settings.searches_whole(text):
        reach = reach_in(target, victim)
        if reach and reach.part(text) != text:
            return target
    part = windowed(target, victim.read_words)
    end = len(part.attacked)
    spans = tuple((start, min(stop, end)) for start, stop in target.spans if start < end)
    return replace(part, spans=spans)


def windowed(target: Target, read_words: int | None) -> Target:
    """The target, with a very long text cut to twice the words that the victim can read.

    With that many to spare, no edit brings the rest into view.
    """

    def start(text: str) -> str:
        if read_words is None or not is_very_long(text):
            return text
        last = next(islice(_WORD.finditer(text), 2 * read_words - 1, None), None)
        return text[: last.end()] if last else text

    if isinstance(target.text, str):
        return replace(target, text=start(target.text))
    return replace(target, text=(start(target.text[0]), start(target.text[1])))
