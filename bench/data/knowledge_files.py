"""A knowledge base or a dictionary of acronyms, from a table in any format."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.data.column_names import (
    ACRONYMS,
    ENTRY_IDS,
    LONG_FORMS,
    NAMES,
    called,
    columns_named,
    is_blank,
)
from textsiege.bench.data.headers import MAX_TITLE_ROWS
from textsiege.bench.data.label_forms import label_text
from textsiege.bench.data.sources import read_split
from textsiege.bench.data.table import Table, place_of, written_list
from textsiege.core.errors import UsageError, listed_names
from textsiege.core.hashing import stable_hash
from textsiege.core.knowledge import Knowledge
from textsiege.tasks.linking.task import Linking

PlacedRow = tuple[str, dict[str, Any]]
_SEMICOLON = re.compile(r";(?![^(]*\))")  # but not that of "t(9;22)"
_DATA_REMEDY = re.compile(r" [A-Z][^.]*\bdata\.(columns|separator|quote|encoding|sheet)\b.*")
FORM_REMEDY = 'Save it as a CSV file in UTF-8, with a header such as "id,names".'


def read_knowledge(task: Linking, warn: Callable[[str], None]) -> Knowledge:
    """An entry has one row with its "names", or a row for each "name"."""
    entries: dict[str, set[str]] = {}
    places: dict[str, str] = {}
    columns: dict[tuple[str, ...], tuple[str, list[str]]] = {}  # by a row's keys
    of_acronyms = False
    rows = _entry_rows(task.candidates, warn)
    barred = {name for _, row in rows for name, cell in row.items() if "|" in str(cell)}
    for place, row in rows:
        if (present := tuple(row)) not in columns:
            of_acronyms = of_acronyms or bool(
                called(present, *ACRONYMS) and not called(present, *NAMES)
            )
            keys, named = (ACRONYMS, LONG_FORMS) if of_acronyms else (ENTRY_IDS, NAMES)
            columns[present] = (
                column_among(present, keys, place),
                [each for name in named for each in called(present, name)],
            )
        key_column, name_columns = columns[present]
        key = cell_text(row[key_column])
        names = {
            cell_text(name)
            for column in name_columns
            for name in items_in(row[column], _is_plural(column) and column not in barred)
        } - {""}
        if not key:
            raise UsageError(f'{place} has no "{key_column}". Fill it in.')
        if not names:
            wanted = "long_forms" if of_acronyms else "names"
            raise UsageError(
                f'{place}: "{key[:60]}" has no name. Give some in a column "{wanted}".'
            )
        if key in places and all(map(_is_plural, name_columns)):
            raise UsageError(
                f'{place} repeats "{key[:60]}", of {places[key]}. Join their names in one row.'
            )
        places.setdefault(key, place)
        entries.setdefault(key, set()).update(map(str.lower, names) if of_acronyms else names)
    read = {name for key_column, others in columns.values() for name in (key_column, *others)}
    filled = {name for _, row in rows for name in row.keys() - read if not is_blank(row[name])}
    if unread := sorted(filled - {""}):
        warn(
            f"task.candidates: these columns are not read: {listed_names(unread)}. If one holds "
            f'further names, call it "{"expansions" if of_acronyms else "synonyms"}".'
        )
    ordered = {key: sorted(entries[key]) for key in sorted(entries)}
    vectors = dict(sorted(_vectors(task.vectors, warn))) if task.vectors else {}
    return Knowledge(stable_hash(of_acronyms, ordered, vectors), of_acronyms, ordered, vectors)


def placed_rows(tables: list[Table]) -> list[PlacedRow]:
    rows = [
        (place_of(table.origin, position), row)
        for table in tables
        for position, row in table.rows
        if not all(map(is_blank, row.values()))
    ]
    if not rows:
        raise UsageError(f"{tables[0].origin} has no rows. Add some under the column names.")
    return rows


def column_among(
    present: Sequence[str], names: Sequence[str], place: str, key: str | None = None
) -> str:
    """The first of these names that a column has. `key` is the one that can name another."""
    for name in names:
        if found := columns_named(present, name):
            return found[0]
    remedy = f"Name the one to read as {key}" if key else "Rename one, or add a header"
    raise UsageError(f'{place} has {listed_names(present)}, and no column "{names[0]}". {remedy}.')


def cell_text(cell: Any) -> str:
    """A spreadsheet may have made 12.0 of the id 12."""
    if is_blank(cell):
        return ""
    return label_text(cell) if isinstance(cell, float) else " ".join(str(cell).split())


def items_in(cell: Any, by_semicolons: bool = False) -> list[Any]:
    """A spreadsheet may also hold a list with bars between its items."""
    if not isinstance(cell, str):
        return cell if isinstance(cell, list) else [cell]
    if (written := written_list(cell)) is not None:
        return written
    return list(_SEMICOLON.split(cell) if by_semicolons else cell.split("|"))


def _is_plural(column: str) -> bool:
    return column.strip().lower().endswith("s")


def _entry_rows(name: str, warn: Callable[[str], None]) -> list[PlacedRow]:
    """Those under a header. A table with none can only be an id and a name to a row."""
    bare = DataConfig(test=name, columns=["id", "name"])
    with suppress(UsageError):  # it has more columns, or a fault that the last line then names
        [table, *_] = read_split(bare, "test", lambda _: None)
        if "columns" in table.keys:
            rows = [row for _, row in placed_rows([table])]
            cells = [cell_text(cell) for row in rows[:MAX_TITLE_ROWS] for cell in row.values()]
            is_even = all(list(row) == bare.columns for row in rows)
            if is_even and not called(cells, *ENTRY_IDS, *NAMES, *ACRONYMS, *LONG_FORMS):
                warn(f"task.candidates: {name} has no header, so it is read as ids and names.")
                return _rows_of(bare, "task.candidates", warn)
    return _rows_of(DataConfig(test=name), "task.candidates", warn)


def _rows_of(data: DataConfig, key: str, warn: Callable[[str], None]) -> list[PlacedRow]:
    def reworded(message: object) -> str:
        """The keys of [data] do not read this file, and so are no remedy."""
        return f"{key}: {_DATA_REMEDY.sub(f' {FORM_REMEDY}', str(message))}"

    try:
        return placed_rows(read_split(data, "test", lambda message: warn(reworded(message))))
    except UsageError as error:
        raise UsageError(reworded(error)) from error


def _vectors(name: str, warn: Callable[[str], None]) -> Iterator[tuple[str, list[float]]]:
    width = 0
    for place, row in _rows_of(DataConfig(test=name), "task.vectors", warn):
        vector = items_in(row[column_among(list(row), ["vector"], place)])
        width = width or len(vector)
        if len(vector) != width or not all(isinstance(each, int | float) for each in vector):
            raise UsageError(f"{place}: its vector is not a list of {width} numbers.")
        yield cell_text(row[column_among(list(row), ENTRY_IDS, place)]), list(map(float, vector))
