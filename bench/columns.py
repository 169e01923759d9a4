"""Which columns hold the text, its pair and the label."""

import re
from typing import Any, NamedTuple

from textsiege.defenders.reading import Text

from .config import DataConfig
from .data_files import Table
from .errors import UsageError, choices

LABELS = ("label", "labels", "class", "target", "category", "sentiment")
TEXTS = ("text", "sentence", "content", "review", "comment", "tweet")
PAIRS = (
    ("text", "text_pair"),
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
    ("question1", "question2"),
    ("question", "sentence"),
    ("text1", "text2"),
    ("text_a", "text_b"),
)
IDS = ("", "id", "idx", "index")


class Row(NamedTuple):
    place: str  # for messages
    text: Text
    label: str  # as written, with 1.0 as "1"; or its name, where the table declares names


class Split(NamedTuple):
    rows: list[Row]
    class_names: list[str] | None  # if the table declares them
    columns: list[str]  # the text, its pair if any, and the label


def labelled_rows(table: Table, data: DataConfig) -> Split:
    if not table.rows:
        raise UsageError(f"{table.origin} has no rows. Add examples under the column names.")
    filled = (name for row in table.rows.values() for name in row if not _blank(row[name]))
    columns = {name.strip().lower(): name for name in dict.fromkeys(filled)}
    label = _column(table, columns, "label", data.label, [c for c in LABELS if c in columns])
    texts = _text_columns(table, {k: v for k, v in columns.items() if v != label}, data)
    declared = table.class_names.get(label)
    names = {str(index): name for index, name in enumerate(declared or ())}
    rows = []
    for number, row in table.rows.items():
        place = f"{table.origin}, row {number}"
        for name in (*texts, label):
            if _blank(row.get(name)):
                raise UsageError(f'{place} has no "{name}". Fill it in, or remove the row.')
            if isinstance(row[name], list | dict):
                raise UsageError(f'{place} has several values as "{name}". Give it just one.')
        first, *second = (str(row[name]) for name in texts)
        written = label_text(row[label])
        rows.append(
            Row(place, (first, second[0]) if second else first, names.get(written, written))
        )
    return Split(rows, declared, [*texts, label])


def label_text(value: Any) -> str:
    return re.sub(r"^(-?\d+)\.0*$", r"\1", str(value).strip())


def _blank(value: Any) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def _text_columns(table: Table, columns: dict[str, str], data: DataConfig) -> list[str]:
    pairs = [pair for pair in PAIRS if all(name in columns for name in pair)]
    if data.text is None and data.text_pair is None and len(pairs) == 1:
        return [columns[name] for name in pairs[0]]
    second = [_column(table, columns, "text_pair", data.text_pair, [])] if data.text_pair else []
    others = [name for name in columns if columns[name] not in second and name not in IDS]
    likely = [name for name in TEXTS if name in others] or others
    return [_column(table, columns, "text", data.text, likely), *second]


def _column(
    table: Table, columns: dict[str, str], role: str, given: str | None, likely: list[str]
) -> str:
    if given is not None:
        if given in columns.values():
            return given
        if given.lower() not in columns:
            remedy = choices(given, columns.values())
            raise UsageError(f'data.{role}: {table.origin} has no column "{given}". {remedy}')
        return columns[given.lower()]
    if len(likely) != 1:
        raise UsageError(
            f"cannot tell which column of {table.origin} is the {role}; it has: "
            f"{', '.join(columns.values())}. Name it with --set data.{role}=COLUMN, and check "
            "that the file starts with its column names."
        )
    return columns[likely[0]]
