"""A table's rows as sentences with their entities, from tags or from spans."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.errors import UsageError, listed_names
from textsiege.core.entities import Entity, from_tags
from textsiege.core.tasks.tagging import MAX_WORDS

from .rows import column_called
from .table import Table, written_list

WORD_COLUMNS = ("tokens", "words", "sentence")
ENTITY_COLUMNS = ("entities", "ner_tags", "tags", "ner", "ners", "labels", "label")
_SPACE = re.compile(r"[ \t\r\n]")
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


class Sentence(NamedTuple):
    place: str
    text: str
    entities: list[Entity]
    cells: dict[str, Any]  # of the further columns that were asked for


def sentences_of(table: Table, data: DataConfig, further: Sequence[str] = ()) -> list[Sentence]:
    sentences = []
    for position, row in table.rows:
        place = f"{table.origin}, line {position}"
        if all(value in (None, "", []) for value in row.values()):
            continue
        try:
            words = _words(row[_column(row, data.text, WORD_COLUMNS, "data.text")])
            column = _column(row, data.label, ENTITY_COLUMNS, "data.label")
            names = data.labels or table.class_names.get(column)
            entities = _entities(_listed(row[column]), len(words), names)
        except ValueError as error:
            raise UsageError(f"{place}: {error}.") from error
        if words:
            cells = {name: row[column_called(name, list(row), place)] for name in further}
            sentences.append(Sentence(place, " ".join(words), entities, cells))
    if not sentences:
        raise UsageError(f"{table.origin} has no sentence. Add some.")
    return sentences


def _column(row: dict[str, Any], given: str | None, usual: Sequence[str], key: str) -> str:
    names = {str(name).strip().lower(): name for name in row}
    for wanted in [given] if given else usual:
        if wanted.lower() in names:
            return names[wanted.lower()]
    raise ValueError(
        f'it has {listed_names(list(map(str, row)))}, and no "{given or usual[0]}". Name the '
        f"column as {key}"
    )


def _listed(cell: Any) -> list[Any]:
    """A spreadsheet may also hold a list with spaces between its items."""
    if isinstance(cell, str):
        written = written_list(cell)
        return re.findall(r"[^ \t\n]+", cell) if written is None else written
    if not isinstance(cell, list):
        raise ValueError(f"it has {cell!r:.60} in place of a list")
    return cell


def _words(cell: Any) -> list[str]:
    words = _listed(cell)
    if len(words) > MAX_WORDS:
        raise ValueError(
            f"its sentence has {len(words):,} words, and the limit is {MAX_WORDS:,}. Split it, as "
            "an empty line does in CoNLL columns"
        )
    for number, word in enumerate(words, 1):
        if not isinstance(word, str | int | float) or word == "":
            raise ValueError(f"its word {number} is {word!r:.60}. Give each word as a text")
    # A space inside a word becomes a no-break one, so that the word stays one.
    return [_HALF_A_CHARACTER.sub("\ufffd", _SPACE.sub("\xa0", str(word))) for word in words]


def _entities(items: list[Any], words: int, names: Sequence[Any] | None) -> list[Entity]:
    if all(isinstance(item, dict | list) for item in items):
        return [_entity(item, words) for item in items]
    if len(items) != words:
        raise ValueError(f"it has {words} words and {len(items)} tags. Give one for each")
    return from_tags([_tag(str(item).strip(), names) for item in items])


def _tag(written: str, names: Sequence[Any] | None) -> str:
    if not written.isdecimal():
        return written
    if names is None or int(written) >= len(names):
        raise ValueError(
            f"it has the number {written} as a tag. Write a tag such as O or B-PER, or list the "
            "numbers' tags, from 0 up, as data.labels"
        )
    return str(names[int(written)])


def _entity(item: Any, words: int) -> Entity:
    match item:
        case {"type": str(type), "spans": [*spans]}:
            pass
        case {"type": str(type), "index": [*places]}:  # as W2NER has it
            spans = [[place, place + 1] if isinstance(place, int) else None for place in places]
        case [int(start), int(last), str(type)]:  # as BARTNER has it
            spans = [[start, last + 1]]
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
