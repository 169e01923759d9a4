"""A knowledge base or a dictionary of acronyms, from a table in any format."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.errors import UsageError, listed_names
from textsiege.bench.keys import content_key
from textsiege.core.knowledge import Knowledge
from textsiege.core.tasks.linking import Linking

from .column_names import ACRONYMS, ENTRY_IDS, LONG_FORMS, NAMES, called, is_blank
from .label_forms import label_text
from .sources import read_split
from .table import place_of, written_list

PlacedRow = tuple[str, dict[str, Any]]


def read_knowledge(task: Linking, warn: Callable[[str], None]) -> Knowledge:
    """An entry has one row with its "names", or a row for each "name"."""
    entries: dict[str, set[str]] = {}
    places: dict[str, str] = {}
    columns: dict[tuple[str, ...], tuple[str, list[str]]] = {}  # by a row's keys
    of_acronyms = False
    for place, row in _rows_of(task.candidates, "task.candidates", warn):
        if (present := tuple(row)) not in columns:
            of_acronyms = of_acronyms or bool(
                called(present, *ACRONYMS) and not called(present, *NAMES)
            )
            keys, named = (ACRONYMS, LONG_FORMS) if of_acronyms else (ENTRY_IDS, NAMES)
            columns[present] = (
                column_among(row, keys, place),
                [each for name in named for each in called(present, name)],
            )
        key_column, name_columns = columns[present]
        key = cell_text(row[key_column])
        names = {cell_text(name) for column in name_columns for name in _listed(row[column])} - {""}
        if not key:
            raise UsageError(f'{place} has no "{key_column}". Fill it in.')
        if not names:
            wanted = "long_forms" if of_acronyms else "names"
            raise UsageError(
                f'{place}: "{key[:60]}" has no name. Give some in a column "{wanted}".'
            )
        if key in places and any(column.strip().lower().endswith("s") for column in name_columns):
            raise UsageError(
                f'{place} repeats "{key[:60]}", of {places[key]}. Join their names in one row.'
            )
        places.setdefault(key, place)
        entries.setdefault(key, set()).update(map(str.lower, names) if of_acronyms else names)
    ordered = {key: sorted(entries[key]) for key in sorted(entries)}
    vectors = dict(sorted(_vectors(task.vectors, warn))) if task.vectors else {}
    return Knowledge(content_key(of_acronyms, ordered, vectors), of_acronyms, ordered, vectors)


def placed_rows(data: DataConfig, role: str, warn: Callable[[str], None]) -> list[PlacedRow]:
    tables = read_split(data, role, warn)
    rows = [
        (place_of(table.origin, position), row)
        for table in tables
        for position, row in table.rows
        if not all(map(is_blank, row.values()))
    ]
    if not rows:
        raise UsageError(f"{tables[0].origin} has no rows. Add some under the column names.")
    return rows


def column_among(row: dict[str, Any], names: Sequence[str], place: str) -> str:
    for name in names:
        if found := [name] if name in row else called(list(row), name.lower()):
            return found[0]
    raise UsageError(
        f'{place} has {listed_names(list(row))}, and no column "{names[0]}". Rename one.'
    )


def cell_text(cell: Any) -> str:
    """A spreadsheet may have made 12.0 of the id 12."""
    if is_blank(cell):
        return ""
    return label_text(cell) if isinstance(cell, float) else " ".join(str(cell).split())


def _rows_of(name: str, key: str, warn: Callable[[str], None]) -> list[PlacedRow]:
    try:
        return placed_rows(DataConfig(test=name), "test", warn)
    except UsageError as error:
        raise UsageError(f"{key}: {error}") from error


def _listed(cell: Any) -> list[Any]:
    """A spreadsheet may also hold a list with bars between its items."""
    if not isinstance(cell, str):
        return cell if isinstance(cell, list) else [cell]
    written = written_list(cell)
    return list(cell.split("|")) if written is None else written


def _vectors(name: str, warn: Callable[[str], None]) -> Iterator[tuple[str, list[float]]]:
    width = 0
    for place, row in _rows_of(name, "task.vectors", warn):
        vector = _listed(row[column_among(row, ["vector"], place)])
        width = width or len(vector)
        if len(vector) != width or not all(isinstance(each, int | float) for each in vector):
            raise UsageError(f"{place}: its vector is not a list of {width} numbers.")
        yield cell_text(row[column_among(row, ENTRY_IDS, place)]), list(map(float, vector))
