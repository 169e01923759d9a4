"""What every kind of data is read as."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

# A line's number, a row's where there are no lines, or the path of a text's file in its folder.
Position = int | str
Rows = Iterator[tuple[Position, dict[str, Any]]]


@dataclass(frozen=True)
class Table:
    origin: str  # names the file or split in messages
    rows: Rows
    class_names: dict[str, list[str]] = field(default_factory=dict)  # by column
    is_delimited: bool = False  # so a separator in a text may have shifted its row's fields
    commit: str | None = None  # of a data set on the hub
    keys: tuple[str, ...] = ()  # those of [data] that its format is read by, such as "sheet"


def place_of(origin: str, position: Position) -> str:
    return f"{origin}/{position}" if isinstance(position, str) else f"{origin}, row {position}"


def written_list(cell: str) -> list[Any] | None:
    """The list that a cell holds as Python or JSON writes one, if it does."""
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if cell.startswith("[") and isinstance(parsed := ast.literal_eval(cell), list):
            return parsed
    return None
