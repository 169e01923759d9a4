"""Read a table's texts and labels as written. Only the wanted columns are kept in memory."""

import math
import re
import sys
from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice, takewhile
from typing import Any

import numpy as np

from textsiege.core.errors import UsageError, listed_names, plural
from textsiege.tasks.classification.columns import INDEX_NAMES, choose_columns
from textsiege.tasks.data.config import DataConfig
from textsiege.tasks.data.dataset import DataRequest, Split
from textsiege.tasks.data.delimited import refuse_swallowed_rows
from textsiege.tasks.data.labels import (
    HIDDEN,
    WHOLE_NUMBER,
    label_key,
    label_text,
    labels_option,
    parse_number,
)
from textsiege.tasks.data.table import (
    HEAD_ROWS,
    LONE_SURROGATE,
    MAX_CHARACTERS,
    UNNAMED,
    Cells,
    Position,
    Row,
    Table,
    Warn,
    find_columns,
    is_blank,
    place_of,
    plain_name,
    require_column,
    set_option,
)

TAGGING_COLUMNS = ("tokens", "tags", "ner_tags", "entities")
MAX_OVERFLOWS = 100_000  # a column that is filled so often is no accident
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


def read_labelled_rows(table: Table, request: DataRequest, extra: Sequence[str]) -> Split:
    data, warn, origin = request.data, request.warn, table.origin
    if not (head := list(islice(table.rows, HEAD_ROWS))):
        message = f"{origin} has no rows. Add examples under the column names."
        raise UsageError(message, code="no-rows")
    present = list(dict.fromkeys(name for _, cells in head for name in cells))
    wanted = {name: require_column(present, name, origin) for name in extra}
    columns = choose_columns([cells for _, cells in head], wanted.values(), origin, data, warn)
    declared = table.class_names.get(columns[-1])
    labels = _LabelParser(origin, data, declared)
    checks = _OverflowCheck(table, present, columns), _ProdigyCheck(origin, present, columns[-1])
    rows = []
    gaps = {name: list[Position]() for name in columns}
    ignored = Counter[str]()
    for position, cells in chain(head, table.rows):
        values = {name: cells.get(name) for name in columns}
        # Labelling tools such as doccano write one label as a list of one, and none as [].
        if isinstance(listed := values[columns[-1]], list) and len(listed) < 2:
            values[columns[-1]] = next(iter(listed), None)
        if blank := [name for name in columns if is_blank(values[name])]:
            if not all(map(is_blank, cells.values())):
                gaps[blank[0]].append(position)
            continue
        *texts, written = (_as_text(values[name], name, origin, position) for name in columns)
        if (label := labels.parse(written, position)) is None:
            ignored[label_text(written)] += 1
            continue
        for check in checks:
            check.record(position, cells, label)
        text = texts[0] if len(texts) == 1 else (texts[0], texts[1])
        kept = {name: cells.get(column) for name, column in wanted.items()}
        rows.append(Row(origin, position, text, label, kept or None))
    if _ends_in_a_total(rows, data):
        warn(f"{rows.pop().place} is the total of the labels, and is no example.")
    for check in checks:
        check.report(request)
    labels.report(warn)
    for name, positions in gaps.items():
        if positions:
            places = listed_names(list(map(str, positions[:11])), 10)
            noun = "file" if isinstance(positions[0], str) else "row"
            count = plural(len(positions), noun)
            warn(f'{origin}: left out {count} with no "{name}" ({noun} {places}).')
    for label, times in ignored.items():
        warn(f'{origin}: left out {plural(times, "row")} with the label "{label}".')
    if not rows:
        raise UsageError(_why_no_rows(origin, columns, ignored), code="no-rows")
    refuse_swallowed_rows(table, rows, data)
    left_out = {
        "lacked a text or a label": sum(map(len, gaps.values())),
        "had an ignored label": ignored.total(),
    }
    return Split(
        rows, columns, Counter(left_out), declared if data.label_threshold is None else None
    )


def _as_text(value: Any, column: str, origin: str, position: Position) -> str:
    if isinstance(value, list | dict):
        hint = ', or for entities set task.kind = "tagging"' if column in TAGGING_COLUMNS else ""
        raise UsageError(
            f'{place_of(origin, position)} has several values as "{column}". Give just one{hint}.',
            code="several-values",
        )
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    if len(text) > MAX_CHARACTERS:
        raise UsageError(
            f'{place_of(origin, position)} has {len(text):,} characters as "{column}", and the '
            f"limit is {MAX_CHARACTERS:,}. Shorten it, or check its quotation marks.",
            code="text-too-long",
        )
    return text if text.isascii() else LONE_SURROGATE.sub("\ufffd", text)


def _ends_in_a_total(rows: list[Row], data: DataConfig) -> bool:
    if len(rows) < 3 or not _TOTAL.fullmatch(str(rows[-1].text).strip()):
        return False
    if data.label_threshold is not None:  # the numbers are gone, so the word must do
        return True
    are_numbers = all(WHOLE_NUMBER.fullmatch(row.label) for row in rows)
    return are_numbers and sum(int(row.label) for row in rows[:-1]) == int(rows[-1].label)


def _why_no_rows(origin: str, columns: list[str], ignored: Counter[str]) -> str:
    if ignored.keys() == {HIDDEN}:
        return f"every label of {origin} is -1, which marks a hidden one. Use a labelled split."
    if ignored:
        return f"every label of {origin} is in data.ignore_labels. List fewer."
    return f"no row of {origin} has all of {', '.join(columns)}. Fill them in."


class _LabelParser:
    """Applies the declared class names, data.ignore_labels and data.label_threshold."""

    def __init__(self, origin: str, data: DataConfig, declared: list[str] | None) -> None:
        self.origin = origin
        self.threshold = data.label_threshold
        self.names = {str(index): name for index, name in enumerate(declared or ())}
        self.ignored = {label_key(label_text(label)) for label in data.ignore_labels or ()}
        if declared and HIDDEN not in map(label_text, data.labels or ()):
            self.ignored.add(HIDDEN)  # a column of declared classes has no other use for -1
        self.negatives: set[float] = set()  # the first two that met the threshold

    def parse(self, cell: str, position: Position) -> str | None:
        """None for a label that is ignored."""
        written = label_text(cell)
        label = self.names.get(written, written)
        # Where classes are called 1 and 2, an ignored 1 is the name, and not the stored number.
        by_number = written in self.ignored and written not in self.names.values()
        if by_number or label_key(label) in self.ignored:
            return None
        if self.threshold is None:
            return sys.intern(label)
        if (number := parse_number(label)) is None:
            raise UsageError(
                f'{place_of(self.origin, position)} has the label "{label[:100]}", and '
                "data.label_threshold needs a plain number, such as 0.25 or 1000. Correct it, or "
                f"leave such rows out with {labels_option('ignore_labels', [label[:100]])}."
            )
        if number < 0 and len(self.negatives) < 2:
            self.negatives.add(number)
        # A column of 32-bit numbers holds 0.7 as 0.69999999.
        is_equal = math.isclose(number, float(np.float32(self.threshold)), rel_tol=1e-12)
        return "1" if number >= self.threshold or is_equal else "0"

    def report(self, warn: Warn) -> None:
        if self.negatives == {-1}:
            warn(
                f"{self.origin} has the label -1, and no other below 0. It is compared with "
                "data.label_threshold like the rest. If it stands for no label, leave such rows "
                f"out with {labels_option('ignore_labels', [HIDDEN])}."
            )


class _OverflowCheck:
    """Finds texts that were cut at a separator, and overflow into columns with no name."""

    def __init__(self, table: Table, present: Sequence[str], columns: Sequence[str]) -> None:
        self.table = table
        self.columns = columns
        self.label_follows = present.index(columns[-1]) > max(map(present.index, columns[:-1]))
        self.plain_labels: set[str] = set()  # of the rows that do not overflow
        self.overflows: list[tuple[Position, str, str]] = []  # with the label and the last cell

    def record(self, position: Position, cells: Cells, label: str) -> None:
        spare = takewhile(self._is_spare, reversed(cells))
        last = next((cells[name] for name in spare if not is_blank(cells[name])), None)
        if last is None:
            self.plain_labels.add(label)
        elif len(self.overflows) < MAX_OVERFLOWS:
            self.overflows.append((position, label_key(label), label_key(label_text(last))))

    def _is_spare(self, name: str) -> bool:
        is_unused = name.startswith(UNNAMED) and name not in self.columns
        return is_unused and plain_name(name) not in INDEX_NAMES

    def report(self, request: DataRequest) -> None:
        # A known label that follows the text shows that nothing was shifted.
        known = set(map(label_key, self.plain_labels)) if self.label_follows else set()
        cut = [row for row, label, last in self.overflows if label not in known or last in known]
        if not cut or (self.label_follows and not self.plain_labels):
            return
        also = f" (also row {listed_names(list(map(str, cut[1:12])), 10)})" if cut[1:] else ""
        message = (
            f"{place_of(self.table.origin, cut[0])} goes on beyond the named columns, so its text "
            f"seems to have been cut at a separator{also}. Put the whole text in one cell, in "
            "quotation marks in a CSV file. If those cells hold something else, give their column "
            "a name."
        )
        if self.table.is_delimited and self.plain_labels:
            raise UsageError(message, code="overflowing-text")
        request.warn(message)


class _ProdigyCheck:
    """Finds labels that Prodigy's `answer` column rejects or ignores."""

    def __init__(self, origin: str, present: Sequence[str], label_column: str) -> None:
        self.origin = origin
        self.column = next((n for n in find_columns(present, "answer") if n != label_column), "")
        self.proposed: dict[str, str] = {}  # the first two labels, by their keys
        self.unaccepted: dict[str, Position] = {}  # the first row with each such answer

    def record(self, position: Position, cells: Cells, label: str) -> None:
        if not self.column or is_blank(cells.get(self.column)):
            return
        answer = str(cells[self.column]).strip().lower()
        if answer in ("reject", "ignore"):
            self.unaccepted.setdefault(answer, position)
        elif answer != "accept":
            self.column = ""  # it holds answers of another kind, as to questions
        if len(self.proposed) < 2:
            self.proposed.setdefault(label_key(label), label)

    def report(self, request: DataRequest) -> None:
        if not (self.column and self.unaccepted):
            return
        answer, position = next(iter(self.unaccepted.items()))
        place = place_of(self.origin, position)
        cause = f'{place} has "{answer}" as "{self.column}", so its label is not confirmed.'
        hint = f'Keep only the rows whose "{self.column}" is "accept".'
        if len(self.proposed) == 1 and "reject" in self.unaccepted:
            [(key, proposed)] = self.proposed.items()
            classes = request.model_classes or ()
            is_first = len(classes) == 2 and label_key(classes[0]) == key
            order = ["accept", "reject"] if is_first else ["reject", "accept"]
            hint = (
                f'Every row proposes "{proposed}", so take the answers as the labels, in class '
                f'order with "accept" for "{proposed}": {set_option("label", self.column)} '
                f"{set_option('ignore_labels', ['ignore'])} {set_option('labels', order)}."
            )
        elif request.data.label is None:
            hint += " If that column is about something else, name the labels' as data.label."
        else:
            request.warn(f"{cause} If that column judges the labels: {hint}")
            return
        raise UsageError(f"{cause} {hint}", code="unconfirmed-label")
