"""A table's rows as sentences with their entities, from tags or from spans."""

import re
from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Any, NamedTuple

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.data.column_names import called, columns_named
from textsiege.bench.data.offsets import Annotated, in_words, offset_in, unit_of
from textsiege.bench.data.rows import column_called
from textsiege.bench.data.table import Table, written_list
from textsiege.core.entities import Entity, from_tags, is_io_scheme, with_prefix
from textsiege.core.errors import UsageError, listed_names
from textsiege.tasks.tagging.task import MAX_WORDS

# A later group counts only where no column has a name of an earlier one.
WORD_COLUMNS = [["tokens"], ["words"], ["sentence"], ["text"]]
ENTITY_COLUMNS = [["entities", "ner_tags", "tags", "ner", "ners", "ents"], ["labels", "label"]]
INCLUSIVE = "ners"  # BARTNER's column, whose ends are included
_SPACE = re.compile(r"[ \t\r\n]")
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


class Sentence(NamedTuple):
    place: str
    text: str
    entities: list[Entity]
    cells: dict[str, Any]  # of the further columns that were asked for


class Reading(NamedTuple):
    sentences: list[Sentence]
    empty_words: list[str]  # the place of each one's sentence
    keys: set[str]  # "labels" and "offsets", if they apply to its entities


def sentences_of(table: Table, data: DataConfig, further: Sequence[str] = ()) -> Reading:
    rows = {
        f"{table.origin}, line {position}": row
        for position, row in table.rows
        if not all(value in (None, "", []) for value in row.values())
    }
    if not rows:
        raise UsageError(f"{table.origin} has no sentence. Add some.")
    present = list(dict.fromkeys(chain.from_iterable(rows.values())))
    words_column = _column(present, data.text, WORD_COLUMNS, "text", table.origin)
    column = _column(present, data.label, ENTITY_COLUMNS, "label", table.origin)
    items = {place: _listed(row.get(column)) for place, row in rows.items()}
    annotated = {
        place: _annotated(place, row, words_column, items[place], data)
        for place, row in rows.items()
    }
    unit = None
    if with_offsets := [each for each in annotated.values() if each and each.offsets]:
        is_inclusive = called([column], INCLUSIVE)
        unit = data.offsets or ("words-inclusive" if is_inclusive else unit_of(with_offsets))
    written = {str(item).strip() for own in items.values() for item in own or () if _is_tag(item)}
    names = data.labels or table.class_names.get(column) or ()
    tags = _tags(written, [str(name) for name in names])
    keys = {"offsets"} if unit else {"labels"} if any(map(str.isdecimal, written)) else set()
    reading = Reading([], [], keys)
    for place, row in rows.items():
        words, own = _listed(row.get(words_column)), items[place]
        try:
            if unit and (each := annotated[place]):
                words, own = in_words(each, unit)
            if words is None or own is None:
                name = words_column if words is None else column
                raise ValueError(f'it has {row.get(name)!r:.60} as "{name}", in place of a list')
            words = _words(words)
            entities = _entities(own, len(words), tags)
        except ValueError as error:
            raise UsageError(f"{place}: {error}.") from error
        if "" in words:
            reading.empty_words.extend([place] * words.count(""))
            words, entities = _without_empty_words(words, entities)
        if words:
            cells = {name: row[column_called(name, list(row), place)] for name in further}
            reading.sentences.append(Sentence(place, " ".join(words), entities, cells))
    return reading


def _column(
    present: list[str], given: str | None, usual: list[list[str]], key: str, origin: str
) -> str:
    groups = (called(present, *names) for names in usual)
    found = columns_named(present, given) if given else next(filter(None, groups), [])
    if len(found) == 1:
        return found[0]
    fault = listed_names(found or present) + ("" if found else f', and no "{given or usual[0][0]}"')
    raise UsageError(f"{origin} has the columns {fault}. Name the one to read as data.{key}.")


def _annotated(
    place: str, row: dict[str, Any], column: str, items: list[Any] | None, data: DataConfig
) -> Annotated | None:
    """The row, if all its entities have offsets. Label Studio leaves an empty list out."""
    words = _listed(cell := row.get(column))
    if words is None or not all(map(offset_in, items or ())):
        return None
    is_whole = isinstance(cell, str) and written_list(cell) is None
    text = cell if is_whole else None if data.text else row.get("text")
    offsets = list(filter(None, map(offset_in, items or ())))
    return Annotated(place, words, text if isinstance(text, str) else None, offsets)


def _listed(cell: Any) -> list[Any] | None:
    """A spreadsheet may also hold a list with spaces between its items."""
    if isinstance(cell, str):
        written = written_list(cell)
        return re.findall(r"[^ \t\n]+", cell) if written is None else written
    listed = cell.get("entities") if isinstance(cell, dict) else cell  # as spaCy's pairs have it
    return listed if isinstance(listed, list) else None


def _words(words: list[Any]) -> list[str]:
    if len(words) > MAX_WORDS:
        raise ValueError(
            f"its sentence has {len(words):,} words, and the limit is {MAX_WORDS:,}. Split it, as "
            "an empty line does in CoNLL columns"
        )
    for number, word in enumerate(words, 1):
        if not isinstance(word, str | int | float):
            raise ValueError(f"its word {number} is {word!r:.60}. Give each word as a text")
    # A space inside a word becomes a no-break one, so that the word stays one.
    return [_HALF_A_CHARACTER.sub("\ufffd", _SPACE.sub("\xa0", str(word))) for word in words]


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


def _tags(written: set[str], names: list[str]) -> dict[str, str]:
    """The tag that each one stands for. `names` are those of the numbers."""
    tags = {
        each: names[int(each)] if each.isdecimal() and int(each) < len(names) else each
        for each in written
    }
    is_io = is_io_scheme({*tags.values(), *names})
    return {each: with_prefix(tag) if is_io else tag for each, tag in tags.items()}


def _entities(items: list[Any], words: int, tags: dict[str, str]) -> list[Entity]:
    if not any(map(_is_tag, items)):
        return [_entity(item, words) for item in items]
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


def _entity(item: Any, words: int) -> Entity:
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
