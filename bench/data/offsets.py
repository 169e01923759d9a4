"""Entities that are given as [start, end, type], in characters or in words."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, get_args

from textsiege.bench.config.schema import Offsets
from textsiege.bench.data.remedies import option
from textsiege.core.errors import UsageError

_KEYS = (("start", "start_offset"), ("end", "end_offset"), ("label", "type", "labels"))


class Offset(NamedTuple):
    start: int
    end: int
    type: str


class Annotated(NamedTuple):
    place: str
    words: list[Any]
    text: str | None  # if the row has it whole
    offsets: list[Offset]

    @property
    def characters(self) -> str:
        return self.text or " ".join(map(str, self.words))

    def covered(self, offset: Offset, unit: Offsets) -> str | None:
        """What the entity reads under this unit, if it lies within the sentence."""
        parts = self.characters if unit == "characters" else self.words
        stop = offset.end + (unit == "words-inclusive")
        if not 0 <= offset.start < stop <= len(parts):
            return None
        own = parts[offset.start : stop]
        return own if isinstance(own, str) else " ".join(map(str, own))

    def fits(self, offset: Offset, unit: Offsets) -> bool:
        """Characters that cut a word in two are more likely to be some other count."""
        edges = (self.characters[max(0, n - 1) : n + 1] for n in offset[:2])
        cuts = unit == "characters" and any(edge[1:] and edge.isalnum() for edge in edges)
        return self.covered(offset, unit) is not None and not cuts


def offset_in(item: Any) -> Offset | None:
    """A triple, or an object of doccano, Label Studio, spaCy or SpERT."""
    if isinstance(item, Mapping) and item.keys().isdisjoint(("spans", "index")):
        item = [next((item[key] for key in keys if key in item), None) for keys in _KEYS]
    match item:
        case [int(start), int(end), str(type) | [str(type)]]:
            return Offset(start, end, type)
    return None


def unit_of(rows: Sequence[Annotated]) -> Offsets:
    """Characters where they fit a whole text, and otherwise the only unit that fits every row."""
    entities = [(row, offset) for row in rows for offset in row.offsets]
    misfits = {
        unit: next(((row, offset) for row, offset in entities if not row.fits(offset, unit)), None)
        for unit in get_args(Offsets)
    }
    fitting = [unit for unit, misfit in misfits.items() if not misfit]
    if all(row.text for row, _ in entities):  # it has no list of words that they could count
        fitting = ["characters"] if "characters" in fitting else fitting
    if len(fitting) == 1:
        return fitting[0]
    readings = []
    for unit in fitting or misfits:
        row, offset = misfits[unit] or entities[0]
        covered = row.covered(offset, unit)
        reading = "lies outside its sentence" if covered is None else f'is "{covered[:60]}"'
        readings.append(f"With {option('offsets', unit)}, {list(offset)} ({row.place}) {reading}.")
    raise UsageError(f"cannot tell what the entities' offsets count. {' '.join(readings)}")


def in_words(row: Annotated, unit: Offsets) -> tuple[list[Any], list[dict[str, Any]]]:
    """Its words, and its entities as spans of those. A word is cut where an entity ends in it."""
    for offset in row.offsets:
        if not (row.covered(offset, unit) or "").strip():
            raise ValueError(
                f"its entity {list(offset)} covers nothing of it, counted in {unit} from 0. "
                "Correct it, or data.offsets"
            )
    words = row.words
    spans = [[start, end + (unit == "words-inclusive")] for start, end, _ in row.offsets]
    if unit == "characters":
        text = row.characters
        cuts = sorted({0, len(text), *(edge for span in spans for edge in span)})
        words, before = [], {0: 0}  # how many words lie before each cut
        for start, stop in pairwise(cuts):
            words += re.findall(r"\S+", text[start:stop])
            before[stop] = len(words)
        spans = [[before[edge] for edge in span] for span in spans]
    pairs = zip(row.offsets, spans, strict=True)
    return words, [{"type": offset.type, "spans": [span]} for offset, span in pairs]
