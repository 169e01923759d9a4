"""Read a knowledge base or a dictionary of acronyms from a table in any format."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from textsiege.core.errors import UsageError, listed_names
from textsiege.core.hashing import stable_hash
from textsiege.tasks.data.config import DataConfig
from textsiege.tasks.data.headers import MAX_TITLE_ROWS
from textsiege.tasks.data.labels import label_text
from textsiege.tasks.data.sources import open_split
from textsiege.tasks.data.table import (
    Cells,
    Position,
    Table,
    Warn,
    find_columns,
    is_blank,
    parse_list,
    place_of,
    select_columns,
)
from textsiege.tasks.linking.knowledge import Knowledge
from textsiege.tasks.linking.task import Linking

ENTRY_IDS = ("id", "entity_id", "concept_id", "cui", "identifier")
NAMES = (
    "names", "name", "synonyms", "synonym", "aliases", "alias", "alt_names", "alternative_names",
    "other_names", "train_names",
)  # fmt: skip
ACRONYMS = ("acronym", "short_form", "abbreviation")
LONG_FORMS = ("long_forms", "long_form", "expansions", "expansion")
PlacedRow = tuple[str, Cells]
_SEMICOLON = re.compile(r";(?![^(]*\))")  # but not that of "t(9;22)"
_DATA_HINT = re.compile(r" [A-Z][^.]*\bdata\.(columns|separator|quote|encoding|sheet)\b.*")
FORM_HINT = 'Save it as a CSV file in UTF-8, with a header such as "id,names".'


def read_knowledge(task: Linking, warn: Warn) -> Knowledge:
    """An entry has one row with its "names", or a row for each "name"."""
    entries: dict[str, set[str]] = {}
    places: dict[str, str] = {}
    columns: dict[tuple[str, ...], tuple[str, list[str]]] = {}  # by a row's keys
    of_acronyms = False
    rows = _read_entries(task.candidates, warn)
    barred = {name for _, row in rows for name, cell in row.items() if "|" in str(cell)}
    for place, row in rows:
        if (present := tuple(row)) not in columns:
            of_acronyms = of_acronyms or bool(
                find_columns(present, *ACRONYMS) and not find_columns(present, *NAMES)
            )
            keys, named = (ACRONYMS, LONG_FORMS) if of_acronyms else (ENTRY_IDS, NAMES)
            columns[present] = (
                first_column(present, keys, place),
                [each for name in named for each in find_columns(present, name)],
            )
        key_column, name_columns = columns[present]
        key = cell_text(row[key_column])
        names = {
            cell_text(name)
            for column in name_columns
            for name in cell_items(row[column], _is_plural(column) and column not in barred)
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
    vectors = dict(sorted(_read_vectors(task.vectors, warn))) if task.vectors else {}
    return Knowledge(stable_hash(of_acronyms, ordered, vectors), of_acronyms, ordered, vectors)


def filled_rows(tables: list[Table]) -> list[tuple[str, Position, Cells]]:
    """The origin, position and cells of each row that is not blank."""
    rows = [
        (table.origin, position, cells)
        for table in tables
        for position, cells in table.rows
        if not all(map(is_blank, cells.values()))
    ]
    if not rows:
        message = f"{tables[0].origin} has no rows. Add some under the column names."
        raise UsageError(message, code="no-rows")
    return rows


def first_column(
    present: Sequence[str], names: Sequence[str], place: str, key: str | None = None
) -> str:
    """The first of these names that a column has. `key` is the one that can name another."""
    for name in names:
        if found := select_columns(present, name):
            return found[0]
    hint = f"Name the one to read as {key}" if key else "Rename one, or add a header"
    raise UsageError(
        f'{place} has {listed_names(present)}, and no column "{names[0]}". {hint}.',
        code="no-such-column",
    )


def cell_text(cell: Any) -> str:
    """A spreadsheet may have made 12.0 of the id 12."""
    if is_blank(cell):
        return ""
    return label_text(cell) if isinstance(cell, float) else " ".join(str(cell).split())


def cell_items(cell: Any, by_semicolons: bool = False) -> list[Any]:
    """A spreadsheet may also hold a list with bars between its items."""
    if not isinstance(cell, str):
        return cell if isinstance(cell, list) else [cell]
    if (written := parse_list(cell)) is not None:
        return written
    return list(_SEMICOLON.split(cell) if by_semicolons else cell.split("|"))


def _is_plural(column: str) -> bool:
    return column.strip().lower().endswith("s")


def _read_entries(name: str, warn: Warn) -> list[PlacedRow]:
    """The rows under a header. A table without one must have an id and a name in each row."""
    bare = DataConfig(test=name, columns=["id", "name"])
    with suppress(UsageError):  # it has more columns, or an error that is raised again below
        [table, *_] = open_split(bare, "test", lambda _: None)
        if "columns" in table.keys:
            rows = [row for *_, row in filled_rows([table])]
            cells = [cell_text(cell) for row in rows[:MAX_TITLE_ROWS] for cell in row.values()]
            is_even = all(list(row) == bare.columns for row in rows)
            if is_even and not find_columns(cells, *ENTRY_IDS, *NAMES, *ACRONYMS, *LONG_FORMS):
                warn(f"task.candidates: {name} has no header, so it is read as ids and names.")
                return _read_rows(bare, "task.candidates", warn)
    return _read_rows(DataConfig(test=name), "task.candidates", warn)


def _read_rows(data: DataConfig, key: str, warn: Warn) -> list[PlacedRow]:
    def reword(message: object) -> str:
        """The keys of [data] do not apply to this file, so a hint must not name them."""
        return f"{key}: {_DATA_HINT.sub(f' {FORM_HINT}', str(message))}"

    try:
        rows = filled_rows(open_split(data, "test", lambda message: warn(reword(message))))
    except UsageError as error:
        raise UsageError(reword(error), code=error.code) from error
    return [(place_of(origin, position), cells) for origin, position, cells in rows]


def _read_vectors(name: str, warn: Warn) -> Iterator[tuple[str, list[float]]]:
    width = 0
    for place, row in _read_rows(DataConfig(test=name), "task.vectors", warn):
        vector = cell_items(row[first_column(list(row), ["vector"], place)])
        width = width or len(vector)
        if len(vector) != width or not all(isinstance(each, int | float) for each in vector):
            raise UsageError(f"{place}: its vector is not a list of {width} numbers.")
        yield cell_text(row[first_column(list(row), ENTRY_IDS, place)]), list(map(float, vector))
