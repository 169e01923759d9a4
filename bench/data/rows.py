"""A table's texts and labels as written. Only the wanted columns are kept in memory."""

import re
import sys
from collections.abc import Callable
from itertools import chain, islice
from typing import Any, NamedTuple

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.errors import UsageError, listed_names, plural
from textsiege.core.text import Text

from .column_names import is_blank
from .columns import choose_columns
from .files import Table
from .headers import HEAD_ROWS

MAX_CHARACTERS = 1_000_000
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")  # JSON allows these, and tokenizers do not


class Row(NamedTuple):
    origin: str
    number: int
    text: Text
    label: str  # as written, with 1.0 as "1"; or its name, where the table declares names

    @property
    def place(self) -> str:
        return f"{self.origin}, row {self.number}"


class Split(NamedTuple):
    rows: list[Row]
    class_names: list[str] | None  # if the table declares them
    columns: list[str]  # the text, its pair if any, and the label
    left_out: int  # rows that lack a text or a label


def labelled_rows(table: Table, data: DataConfig, warn: Callable[[str], None]) -> Split:
    if not (head := list(islice(table.rows, HEAD_ROWS))):
        raise UsageError(f"{table.origin} has no rows. Add examples under the column names.")
    columns = choose_columns([row for _, row in head], table.origin, data)
    declared = table.class_names.get(columns[-1])
    names = {str(index): name for index, name in enumerate(declared or ())}
    rows = []
    gaps = {name: list[int]() for name in columns}
    for number, row in chain(head, table.rows):
        if blank := [name for name in columns if is_blank(row.get(name))]:
            if not all(map(is_blank, row.values())):
                gaps[blank[0]].append(number)
            continue
        *texts, label = (_text(row[name], name, table.origin, number) for name in columns)
        label = sys.intern(label_text(label))
        text = texts[0] if len(texts) == 1 else (texts[0], texts[1])
        rows.append(Row(table.origin, number, text, names.get(label, label)))
    for name, numbers in gaps.items():
        if numbers:
            places = listed_names([str(number) for number in numbers[:11]], 10)
            warn(
                f'{table.origin}: left out {plural(len(numbers), "row")} with no "{name}" '
                f"(row {places})."
            )
    if not rows:
        raise UsageError(f"no row of {table.origin} has all of {', '.join(columns)}. Fill them in.")
    _warn_of_swallowed_rows(rows, warn)
    return Split(rows, declared, columns, sum(map(len, gaps.values())))


def _warn_of_swallowed_rows(rows: list[Row], warn: Callable[[str], None]) -> None:
    """A stray quotation mark makes one text of all rows up to the next, and is legal CSV."""
    labels = {row.label for row in rows}
    for row in rows:
        text = row.text if isinstance(row.text, str) else " ".join(row.text)
        if "\n" in text:
            first, *_, last = (re.split("[,;|\t]", line) for line in text.split("\n"))
            if (len(first) > 1 and first[-1] in labels) or (len(last) > 1 and last[0] in labels):
                warn(f"{row.place} seems to hold other rows. Check its quotation marks.")
                return


def label_text(value: Any) -> str:
    return re.sub(r"^(-?\d+)(?:\.0*|,00?)$", r"\1", str(value).strip())


def _text(value: Any, column: str, origin: str, number: int) -> str:
    if isinstance(value, list | dict):
        raise UsageError(f'{origin}, row {number} has several values as "{column}". Give just one.')
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    if len(text) > MAX_CHARACTERS:
        raise UsageError(
            f'{origin}, row {number} has {len(text):,} characters as "{column}", and the limit is '
            f"{MAX_CHARACTERS:,}. Shorten it, or check its quotation marks."
        )
    return text if text.isascii() else _HALF_A_CHARACTER.sub("\ufffd", text)
