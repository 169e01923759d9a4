"""Protected spans: where they go when a text is edited, and how a model is shown them."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from rapidfuzz.distance import Indel

Span = tuple[int, int]  # in characters, with the end excluded
Spans = tuple[Span, ...]
CONTEXT = 40  # characters beside a span that, if unchanged, show that it is in its place

# The first span is wrapped as "[E1] name [/E1]", or with its entity's id as "[E1=Q42] name [/E1]".
MARKER = re.compile(r"\[E(?P<opens>\d+)(?:=(?P<link>[^\s\]]+))?\] | \[/E(?P<closes>\d+)\]")


def marked(text: str, spans: Sequence[Span], links: Sequence[str | None] = ()) -> str:
    marks: list[tuple[int, int, int, str]] = []
    for number, (start, stop) in enumerate(spans, 1):
        link = f"={links[number - 1]}" if links and links[number - 1] else ""
        marks += (start, 1, -stop, f"[E{number}{link}] "), (stop, 0, -start, f" [/E{number}]")
    for place, *_, mark in sorted(marks, reverse=True):
        text = text[:place] + mark + text[place:]
    return text


def unmarked(text: str) -> tuple[str, Spans]:
    """The text without its markers, and the span of each pair."""
    ends: dict[int, list[int]] = {}
    removed = 0
    for mark in MARKER.finditer(text):
        ends.setdefault(int(mark["opens"] or mark["closes"]), []).append(mark.start() - removed)
        removed += len(mark[0])
    return MARKER.sub("", text), tuple((own[0], own[-1]) for _, own in sorted(ends.items()))


def links_in(text: str) -> list[str | None]:
    opening = (mark for mark in MARKER.finditer(text) if mark["opens"])
    return [mark["link"] for mark in sorted(opening, key=lambda mark: int(mark["opens"]))]


def occurrences(phrase: str, text: str) -> list[Span]:
    """In any letter case and spacing. Those inside longer words count only if there is no other."""
    pattern = r"\s+".join(map(re.escape, phrase.split()))
    found = [match.span() for match in re.finditer(pattern, text, re.IGNORECASE)] if pattern else []
    return [span for span in found if stands_alone(span, text)] or found


def overlap(first: Span, second: Span) -> bool:
    return first[0] < second[1] and second[0] < first[1]


def stands_alone(span: Span, text: str) -> bool:
    return not any(map(_is_of_a_word, _neighbours(span, text)))


@lru_cache(maxsize=4_096)
def moved(text: str, spans: Spans, edited: str) -> Spans | None:
    """Where the spans are in the edited text. None if one was changed, or joined to a word."""
    found = []
    for span in spans:
        start = _start_in(edited, span, text)
        if start is None:
            return None
        found.append((start, start + span[1] - span[0]))
        sides = zip(_neighbours(span, text), _neighbours(found[-1], edited), strict=True)
        if not all(_is_of_a_word(old) or new == old or not new.strip() for old, new in sides):
            return None
    return tuple(found)


def _start_in(edited: str, span: Span, text: str) -> int | None:
    start, stop = span
    before, after = (_starts(text[start:stop], each) for each in (text, edited))
    if len(before) == len(after):
        at = after[before.index(start)]
        if not _has_changed_places(span, text, at, edited):
            return at
    # An edit has made or unmade the same characters, here or elsewhere.
    for step in _alignment(text, edited):
        if step.tag == "equal" and step.src_start <= start and stop <= step.src_end:
            return step.dest_start + start - step.src_start
    return None


def _starts(phrase: str, text: str) -> list[int]:
    found = [text.find(phrase)]
    while found[-1] >= 0:
        found.append(text.find(phrase, found[-1] + 1))
    return found[:-1]


def _has_changed_places(span: Span, text: str, at: int, edited: str) -> bool:
    """Whether the span, now at `at`, has changed places with another word."""
    start, stop = span
    end = at + stop - start
    # This spares most spans of a long text the distances, whose cost grows with its square.
    if text[max(0, start - CONTEXT) : start] == edited[max(0, at - CONTEXT) : at]:
        return False
    if text[stop : stop + CONTEXT] == edited[end : end + CONTEXT]:
        return False
    sides = (text[:start], edited[:at]), (text[stop:], edited[end:])
    detour = sum(Indel.distance(*side) for side in sides) - Indel.distance(text, edited)
    return detour > 2 * (stop - start)


_alignment = lru_cache(maxsize=1)(Indel.opcodes)


def _neighbours(span: Span, text: str) -> tuple[str, str]:
    start, stop = span
    return text[max(0, start - 1) : start], text[stop : stop + 1]


def _is_of_a_word(character: str) -> bool:
    return bool(character) and unicodedata.category(character)[0] in "LMN"
