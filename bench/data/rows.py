"""A table's texts and labels as written. Only the wanted columns are kept in memory."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.data.column_names import LABELS, called, is_blank
from textsiege.bench.data.columns import choose_columns, warn_of_second_texts
from textsiege.bench.data.headers import HEAD_ROWS
from textsiege.bench.data.label_forms import HIDDEN, WHOLE_NUMBER, label_text
from textsiege.bench.data.label_reader import LabelReader
from textsiege.bench.data.spills import Spills
from textsiege.bench.data.table import Position, Table, place_of
from textsiege.bench.data.verdicts import Verdicts
from textsiege.core.errors import UsageError, choices, listed_names, plural
from textsiege.core.text import Text

MAX_CHARACTERS = 1_000_000
TAGGED = ("tokens", "tags", "ner_tags", "entities")  # columns
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")  # JSON allows these, and tokenizers do not


class Row(NamedTuple):
    origin: str
    position: Position
    text: Text
    label: str  # as written, with 1.0 as "1"; or its name, where the table declares names
    cells: dict[str, Any] | None = None  # of the further columns that were asked for

    @property
    def place(self) -> str:
        return place_of(self.origin, self.position)


class Split(NamedTuple):
    rows: list[Row]
    class_names: list[str] | None  # if the table declares them
    columns: list[str]  # the text, its pair if any, and the label
    left_out: int  # rows that lack a text or a label
    ignored: int  # rows whose label stands for none
    commit: str | None  # of a data set on the hub


def labelled_rows(
    table: Table,
    data: DataConfig,
    classes: Sequence[str],
    warn: Callable[[str], None],
    further: Sequence[str] = (),
) -> Split:
    """`classes` are those that the labels are meant for, if known. Only messages use them."""
    if not (head := list(islice(table.rows, HEAD_ROWS))):
        raise UsageError(f"{table.origin} has no rows. Add examples under the column names.")
    first_rows = [row for _, row in head]
    present = list(dict.fromkeys(chain.from_iterable(first_rows)))
    wanted = {name: column_called(name, present, table.origin) for name in further}
    in_use = {data.text, data.text_pair, data.label, *called(present, "text_pair", *LABELS)}
    if apart := set(wanted.values()) - in_use:
        first_rows = [{key: row[key] for key in row if key not in apart} for row in first_rows]
    columns = choose_columns(first_rows, table.origin, data)
    warn_of_second_texts(first_rows, columns, table.origin, warn)
    declared = table.class_names.get(columns[-1])
    labels = LabelReader(table.origin, data, declared)
    spills = Spills(table, present, columns)
    verdicts = Verdicts(table.origin, present, columns[-1])
    rows = []
    gaps = {name: list[Position]() for name in columns}
    ignored = Counter[str]()
    for position, row in chain(head, table.rows):
        cells = [row.get(name) for name in columns]
        cells[-1] = _out_of_list(cells[-1])
        if blank := [name for name, cell in zip(columns, cells, strict=True) if is_blank(cell)]:
            if not all(map(is_blank, row.values())):
                gaps[blank[0]].append(position)
            continue
        *texts, written = (
            _text(cell, name, table.origin, position)
            for name, cell in zip(columns, cells, strict=True)
        )
        if (label := labels.label(written, position)) is None:
            ignored[label_text(written)] += 1
            continue
        spills.note(position, row, label)
        verdicts.note(position, row, label)
        text = texts[0] if len(texts) == 1 else (texts[0], texts[1])
        kept = {name: row.get(column) for name, column in wanted.items()}
        rows.append(Row(table.origin, position, text, label, kept or None))
    if _ends_in_a_total(rows, data):
        warn(f"{rows.pop().place} is the total of the labels, and is no example.")
    spills.check(warn)
    verdicts.check(data, classes, warn)
    labels.warn_of_doubts(warn)
    _warn_of_left_out_rows(table.origin, gaps, ignored, warn)
    if not rows:
        raise _without_examples(table.origin, columns, ignored)
    _warn_of_swallowed_rows(rows, warn)
    class_names = declared if data.label_threshold is None else None
    left_out = sum(map(len, gaps.values()))
    return Split(rows, class_names, columns, left_out, ignored.total(), table.commit)


def column_called(name: str, present: Sequence[str], origin: str) -> str:
    found = [name] if name in present else called(present, name.lower())
    if len(found) != 1:
        raise UsageError(f'{origin} has no column "{name}". {choices(name, present)}')
    return found[0]


def _out_of_list(label: Any) -> Any:
    """Labelling tools such as doccano write one label as a list of one, and none as []."""
    return next(iter(label), None) if isinstance(label, list) and len(label) < 2 else label


def _ends_in_a_total(rows: list[Row], data: DataConfig) -> bool:
    if len(rows) < 3 or not _TOTAL.fullmatch(str(rows[-1].text).strip()):
        return False
    if data.label_threshold is not None:  # the numbers are gone, so the word must do
        return True
    if not all(WHOLE_NUMBER.fullmatch(row.label) for row in rows):
        return False
    return sum(int(row.label) for row in rows[:-1]) == int(rows[-1].label)


def _warn_of_left_out_rows(
    origin: str, gaps: dict[str, list[Position]], ignored: Counter[str], warn: Callable[[str], None]
) -> None:
    for name, positions in gaps.items():
        if positions:
            places = listed_names([str(position) for position in positions[:11]], 10)
            noun = "file" if isinstance(positions[0], str) else "row"
            warn(
                f'{origin}: left out {plural(len(positions), noun)} with no "{name}" '
                f"({noun} {places})."
            )
    for label, count in ignored.items():
        warn(f'{origin}: left out {plural(count, "row")} with the label "{label}".')


def _without_examples(origin: str, columns: list[str], ignored: Counter[str]) -> UsageError:
    if ignored.keys() == {HIDDEN}:
        return UsageError(
            f"every label of {origin} is -1, which marks a hidden one. Use a labelled split."
        )
    if ignored:
        return UsageError(f"every label of {origin} is in data.ignore_labels. List fewer.")
    return UsageError(f"no row of {origin} has all of {', '.join(columns)}. Fill them in.")


def _warn_of_swallowed_rows(rows: list[Row], warn: Callable[[str], None]) -> None:
    """A stray quotation mark makes one text of all rows up to the next, and is legal CSV."""
    labels = {row.label for row in rows}
    for row in rows:
        text = row.text if isinstance(row.text, str) else " ".join(row.text)
        if "\n" in text and isinstance(row.position, int):
            first, *_, last = (re.split("[,;|\t]", line) for line in text.split("\n"))
            if (len(first) > 1 and first[-1] in labels) or (len(last) > 1 and last[0] in labels):
                warn(f"{row.place} seems to hold other rows. Check its quotation marks.")
                return


def _text(value: Any, column: str, origin: str, position: Position) -> str:
    if isinstance(value, list | dict):
        raise UsageError(
            f'{place_of(origin, position)} has several values as "{column}". Give just one'
            + (', or for entities set task.kind = "tagging".' if column in TAGGED else ".")
        )
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    if len(text) > MAX_CHARACTERS:
        raise UsageError(
            f'{place_of(origin, position)} has {len(text):,} characters as "{column}", and the '
            f"limit is {MAX_CHARACTERS:,}. Shorten it, or check its quotation marks."
        )
    return text if text.isascii() else _HALF_A_CHARACTER.sub("\ufffd", text)
