"""Texts that were cut at a separator, and whose rest lies in columns with no name."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

from textsiege.bench.data.column_names import IDS, is_blank, is_unnamed, plain_name
from textsiege.bench.data.label_forms import label_key, label_text
from textsiege.bench.data.table import Position, Table, place_of
from textsiege.core.errors import UsageError, listed_names

MAX_SUSPECTS = 100_000  # a column that is filled so often is no accident


class Spills:
    """Watches a table's rows for cells beyond its named columns."""

    def __init__(self, table: Table, present: Sequence[str], columns: Sequence[str]) -> None:
        self.table = table
        self.columns = columns
        last_text = max(map(present.index, columns[:-1]))
        self.label_follows = present.index(columns[-1]) > last_text
        self.plain_labels: set[str] = set()  # of the rows with no such cell
        # The position and the label of each row with such cells, and the last of those.
        self.suspects: list[tuple[Position, str, str]] = []

    def note(self, position: Position, row: dict[str, Any], label: str) -> None:
        names = takewhile(self._is_spare, reversed(row))
        last = next((row[name] for name in names if not is_blank(row[name])), None)
        if last is None:
            self.plain_labels.add(label)
        elif len(self.suspects) < MAX_SUSPECTS:
            self.suspects.append((position, label_key(label), label_key(label_text(last))))

    def _is_spare(self, name: str) -> bool:
        return is_unnamed(name) and name not in self.columns and plain_name(name) not in IDS

    def check(self, warn: Callable[[str], None]) -> None:
        # A label that follows the text, and is in its place, shows that nothing was shifted.
        labels = set(map(label_key, self.plain_labels)) if self.label_follows else set()
        positions = [
            position
            for position, label, last in self.suspects
            if label not in labels or last in labels
        ]
        if not positions or (self.label_follows and not self.plain_labels):
            return
        others = listed_names([str(position) for position in positions[1:12]], 10)
        also = f" (also row {others})" if others else ""
        message = (
            f"{place_of(self.table.origin, positions[0])} goes on beyond the named columns, so its "
            f"text seems to have been cut at a separator{also}. "
            "Put the whole text in one cell, in quotation marks in a CSV file. If those cells "
            "hold something else, give their column a name."
        )
        if self.table.is_delimited and self.plain_labels:
            raise UsageError(message)
        warn(message)
