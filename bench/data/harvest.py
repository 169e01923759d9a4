"""What the rows of a report's successes.jsonl tell of the attacks that made them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from textsiege.core.text import Text

from .table import Rows, Table

ORIGINAL = "attacked_from"


@dataclass
class Harvest:
    originals: list[Text] = field(default_factory=list)
    edit_kinds: set[str] = field(default_factory=set)

    def watching(self, tables: Iterable[Table]) -> list[Table]:
        """The tables, whose successes are noted as their rows are read."""
        return [replace(table, rows=self._noted(table.rows)) for table in tables]

    def note(self, row: dict[str, Any]) -> None:
        match row.get(ORIGINAL):
            case [str(first), str(second)]:
                self.originals.append((first, second))
            case str(text) if text:
                self.originals.append(text)
        if ORIGINAL in row:
            self.edit_kinds.add(str(row.get("edit_kind")))

    def _noted(self, rows: Rows) -> Rows:
        for position, row in rows:
            self.note(row)
            yield position, row
