"""Read a table's rows as sentences with their entities, from tags, spans or offsets."""

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple, get_args

from textsiege.core.errors import UsageError, listed_names, plural
from textsiege.tasks.data.config import DataConfig, Offsets
from textsiege.tasks.data.dataset import Split
from textsiege.tasks.data.table import (
    LONE_SURROGATE,
    Cells,
    Row,
    Table,
    Warn,
    find_columns,
    parse_list,
    pick_cells,
    select_columns,
    set_option,
)
from textsiege.tasks.tagging.entities import Entity, from_tags, is_io_scheme, with_prefix
from textsiege.tasks.tagging.task import MAX_WORDS

# A later group counts only where no column has a name of an earlier one.
WORD_COLUMNS = [["tokens"], ["words"], ["sentence"], ["text"]]
ENTITY_COLUMNS = [["entities", "ner_tags", "tags", "ner", "ners", "ents"], ["labels", "label"]]
INCLUSIVE = "ners"  # BARTNER's column, whose ends are included
_SPACE = re.compile(r"[ \t\r\n]")
_OFFSET_KEYS = (("start", "start_offset"), ("end", "end_offset"), ("label", "type", "labels"))


class Offset(NamedTuple):
    start: int
    end: int
    type: str


class OffsetRow(NamedTuple):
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


def add_sentences(
    split: Split, table: Table, data: DataConfig, extra: Sequence[str], warn: Warn
) -> None:
    """Add a row to the split for each sentence, with a list of `Entity` as its label."""
    origin = table.origin
    rows = {n: row for n, row in table.rows if not all(v in (None, "", []) for v in row.values())}
    if not rows:
        raise UsageError(f"{origin} has no sentence. Add some.", code="no-rows")
    present = list(dict.fromkeys(chain.from_iterable(rows.values())))
    words_column = _choose_column(present, data.text, WORD_COLUMNS, "text", origin)
    column = _choose_column(present, data.label, ENTITY_COLUMNS, "label", origin)
    items = {line: _as_list(row.get(column)) for line, row in rows.items()}
    offset_rows = {
        line: _offset_row(f"{origin}, line {line}", row, words_column, items[line], data)
        for line, row in rows.items()
    }
    written = {str(item).strip() for own in items.values() for item in own or () if _is_tag(item)}
    tags = _resolve_tags(
        written, list(map(str, data.labels or table.class_names.get(column) or ()))
    )
    unit = None
    if with_offsets := [each for each in offset_rows.values() if each and each.offsets]:
        is_inclusive = find_columns([column], INCLUSIVE)
        unit = data.offsets or ("words-inclusive" if is_inclusive else _infer_unit(with_offsets))
        split.used_keys.add("offsets")
    elif any(map(str.isdecimal, written)):
        split.used_keys.add("labels")
    empty_words = []  # the place of each one's sentence
    for line, row in rows.items():
        words, own, place = _as_list(row.get(words_column)), items[line], f"{origin}, line {line}"
        try:
            if unit and (each := offset_rows[line]):
                words, own = _offsets_to_spans(each, unit)
            if words is None or own is None:
                name = words_column if words is None else column
                raise ValueError(f'it has {row.get(name)!r:.60} as "{name}", in place of a list')
            words = _clean_words(words)
            entities = _parse_entities(own, len(words), tags)
        except ValueError as error:
            raise UsageError(f"{place}: {error}.", code="bad-row") from error
        if "" in words:
            empty_words += [place] * words.count("")
            words, entities = _without_empty_words(words, entities)
        if words:
            cells = pick_cells(row, extra, place)
            split.rows.append(Row(origin, line, " ".join(words), entities, cells))
    if empty_words:
        count = plural(len(empty_words), "line")
        warn(f"left out {count} with no word. The first is in the sentence at {empty_words[0]}.")
        split.left_out["had no word"] += len(empty_words)


def _choose_column(
    present: list[str], given: str | None, usual: list[list[str]], key: str, origin: str
) -> str:
    groups = (find_columns(present, *names) for names in usual)
    found = select_columns(present, given) if given else next(filter(None, groups), [])
    if len(found) == 1:
        return found[0]
    fault = listed_names(found or present) + ("" if found else f', and no "{given or usual[0][0]}"')
    raise UsageError(
        f"{origin} has the columns {fault}. Name the one to read as data.{key}.",
        code="ambiguous-column",
    )


def _offset_row(
    place: str, row: Cells, column: str, items: list[Any] | None, data: DataConfig
) -> OffsetRow | None:
    """The row, if all its entities have offsets. Label Studio leaves an empty list out."""
    words = _as_list(cell := row.get(column))
    if words is None or not all(map(_parse_offset, items or ())):
        return None
    is_whole = isinstance(cell, str) and parse_list(cell) is None
    text = cell if is_whole else None if data.text else row.get("text")
    offsets = list(filter(None, map(_parse_offset, items or ())))
    return OffsetRow(place, words, text if isinstance(text, str) else None, offsets)


def _as_list(cell: Any) -> list[Any] | None:
    """A spreadsheet may also hold a list with spaces between its items."""
    if isinstance(cell, str):
        written = parse_list(cell)
        return re.findall(r"[^ \t\n]+", cell) if written is None else written
    listed = cell.get("entities") if isinstance(cell, dict) else cell  # as spaCy's pairs have it
    return listed if isinstance(listed, list) else None


def _clean_words(words: list[Any]) -> list[str]:
    if len(words) > MAX_WORDS:
        raise ValueError(
            f"its sentence has {len(words):,} words, and the limit is {MAX_WORDS:,}. Split it, as "
            "an empty line does in CoNLL columns"
        )
    for number, word in enumerate(words, 1):
        if not isinstance(word, str | int | float):
            raise ValueError(f"its word {number} is {word!r:.60}. Give each word as a text")
    # A space inside a word becomes a no-break one, so that the word stays one.
    return [LONE_SURROGATE.sub("\ufffd", _SPACE.sub("\xa0", str(word))) for word in words]


def _without_empty_words(
    words: list[str], entities: list[Entity]
) -> tuple[list[str], list[Entity]]:
    before = [0, *accumulate(map(bool, words))]
    moved = (
        Entity.at((before[n] for n in each.places if words[n]), each.type) for each in entities
    )
    return list(filter(None, words)), [each for each in moved if each.spans]


def _is_tag(item: Any) -> bool:
    return not isinstance(item, dict | list | tuple)


def _resolve_tags(written: set[str], names: list[str]) -> dict[str, str]:
    """The tag that each one stands for. `names` are those of the numbers."""
    tags = {
        each: names[int(each)] if each.isdecimal() and int(each) < len(names) else each
        for each in written
    }
    is_io = is_io_scheme({*tags.values(), *names})
    return {each: with_prefix(tag) if is_io else tag for each, tag in tags.items()}


def _parse_entities(items: list[Any], words: int, tags: dict[str, str]) -> list[Entity]:
    if not any(map(_is_tag, items)):
        return [_parse_entity(item, words) for item in items]
    if len(items) != words:
        raise ValueError(f"it has {words} words and {len(items)} tags. Give one for each")
    own = [tags.get(str(item).strip(), str(item)) for item in items]
    if number := next(filter(str.isdecimal, own), None):
        raise ValueError(
            f"it has the number {number} as a tag. Write a tag such as O or B-PER, or list the "
            "numbers' tags, from 0 up, as data.labels"
        )
    try:
        return from_tags(own)
    except ValueError as error:
        raise ValueError(f"{error}. Correct it, or name the tags' column as data.label") from error


def _parse_entity(item: Any, words: int) -> Entity:
    match item:
        case {"type": str(type), "spans": [*spans]}:
            pass
        case {"type": str(type), "index": [*places]}:  # as W2NER has it
            spans = [[place, place + 1] if isinstance(place, int) else None for place in places]
        case _:
            raise ValueError(
                f'it has the entity {item!r:.80}. Write one as {{"type": "PER", "spans": [[0, 2]]}}'
            )
    if not (spans and type.strip() and all(_lies_within(span, words) for span in spans)):
        raise ValueError(
            f"its entity {item!r:.80} needs a type, and must lie within its {words} words. A span "
            "is [first word, last word + 1], counted from 0"
        )
    return Entity.at((place for span in spans for place in range(*span)), "_".join(type.split()))


def _lies_within(span: Any, words: int) -> bool:
    match span:
        case [int(start), int(stop)]:
            return 0 <= start < stop <= words
    return False


def _parse_offset(item: Any) -> Offset | None:
    """A triple, or an object of doccano, Label Studio, spaCy or SpERT."""
    if isinstance(item, Mapping) and item.keys().isdisjoint(("spans", "index")):
        item = [next((item[key] for key in keys if key in item), None) for keys in _OFFSET_KEYS]
    match item:
        case [int(start), int(end), str(type) | [str(type)]]:
            return Offset(start, end, type)
    return None


def _infer_unit(rows: Sequence[OffsetRow]) -> Offsets:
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
        readings.append(
            f"With {set_option('offsets', unit)}, {list(offset)} ({row.place}) {reading}."
        )
    raise UsageError(
        f"cannot tell what the entities' offsets count. {' '.join(readings)}",
        code="ambiguous-offsets",
    )


def _offsets_to_spans(row: OffsetRow, unit: Offsets) -> tuple[list[Any], list[dict[str, Any]]]:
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
