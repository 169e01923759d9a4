"""What the rows of a report's successes.jsonl tell of the attacks that made them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.data.table import Rows, Table
from textsiege.core.text import Text

ORIGINAL = "attacked_from"


def with_its_keys(table: Table, data: DataConfig) -> tuple[Table, DataConfig]:
    """The table, and the keys that read it: those of `data`, unless it is a report's successes."""
    head = list(islice(table.rows, 1))
    if head and ORIGINAL in (first := head[0][1]):
        text, pair, label = (
            key if key in first else None for key in ("text", "text_pair", "label")
        )
        data = DataConfig(text=text, text_pair=pair, label=label)
    return replace(table, rows=chain(head, table.rows)), data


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
