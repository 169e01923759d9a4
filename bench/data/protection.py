"""From a row's cells to its example's protected spans and markers."""

import re
from collections.abc import Mapping
from itertools import product
from typing import Any

from textsiege.bench.data.column_names import is_blank
from textsiege.bench.data.rows import Row
from textsiege.bench.data.table import written_list
from textsiege.core.errors import UsageError
from textsiege.core.spans import MARKER, Span, Spans, marked, occurrences, overlap
from textsiege.core.task import Task
from textsiege.core.text import Text, field_of

MAX_SPANS = 1_000  # of one text
_OFFSETS = re.compile(r"\s*[\[(]\s*(-?\d+)\s*[,; ]\s*(-?\d+)\s*[\])]\s*")


def columns_of(task: Task) -> list[str]:
    return [*(task.protect or ()), *(task.links or ())]


def protected(
    text: Text, field: int, cells: Mapping[str, Any] | None, task: Task, place: str
) -> tuple[Text, Spans]:
    """The text as the victim is given it, and the spans of its attacked field."""
    if not (task.protect or task.protect_pattern):
        return text, ()
    cells = cells or {}
    attacked = field_of(text, field)
    by_column = [
        spans_in(cells.get(name), attacked, f'{place}: "{name}"') for name in task.protect or ()
    ]
    firsts = _apart([spans for spans in by_column if spans])
    others = {span for spans in by_column for span in spans} | pattern_spans(attacked, task)
    if len(others) > MAX_SPANS:
        raise UsageError(
            f"{place} has {len(others):,} protected spans, and the limit is {MAX_SPANS:,}."
        )
    spans = (*firsts, *sorted(others - set(firsts)))
    if not task.mark:
        return text, spans
    for name, found in zip(task.protect or (), by_column, strict=True):
        if not found:
            raise UsageError(
                f'{place}: "{name}" is empty or not in the text, so it cannot be marked.'
            )
    links = [
        "_".join(re.findall(r"[^\s\]]+", str(cells.get(name) or ""))) for name in task.links or ()
    ]
    shown = with_markers(attacked, firsts, links, place)
    return shown if isinstance(text, str) else (shown, text[1]), spans


def _apart(by_column: list[list[Span]]) -> list[Span]:
    """Each column's first span that is clear of a longer one's: not the end of "West Virginia"."""
    chosen: dict[int, Span] = {}
    for column, spans in sorted(
        enumerate(by_column), key=lambda each: each[1][0][0] - each[1][0][1]
    ):
        chosen[column] = min(spans, key=lambda span: any(overlap(span, n) for n in chosen.values()))
    return [chosen[column] for column in sorted(chosen)]


def with_markers(text: str, spans: list[Span], links: list[str], place: str) -> str:
    if found := MARKER.search(f" {text} "):
        raise UsageError(
            f'{place} already has the marker "{found[0].strip()}". Take it out, and give its span.'
        )
    return marked(text, spans, links)


def pattern_spans(text: str, task: Task) -> set[Span]:
    matches = re.finditer(task.protect_pattern, text) if task.protect_pattern else ()
    return {match.span() for match in matches if match[0]}


def spans_in(cell: Any, text: str, where: str) -> list[Span]:
    """A cell holds [start, end], a phrase, or a list of either."""
    if isinstance(cell, str) and (written := _OFFSETS.fullmatch(cell)):
        cell = list(map(int, written.groups()))
    elif isinstance(cell, str) and cell not in text:
        cell = written_list(cell.strip()) or cell
    match cell:
        case [int(start), int(stop)] | {"start": int(start), "end": int(stop)}:
            if not 0 <= start < stop <= len(text):
                raise UsageError(
                    f"{where} is [{start}, {stop}], and its text has {len(text):,} characters. "
                    "Give [start, end] in characters, counted from 0, with the end excluded."
                )
            return [(start, stop)]
        case [*items] if not any(isinstance(item, int | float) for item in items):
            return [span for item in items for span in spans_in(item, text, where)]
        case list() | dict():
            raise UsageError(
                f"{where} is {cell!r:.60}. Give [start, end] in characters, or a phrase."
            )
    found = [] if is_blank(cell) else occurrences(str(cell), text)
    return sorted(
        found, key=lambda span: text[slice(*span)] != str(cell).strip()
    )  # "US", then "us"


def require_spans(rows: list[Row], field: int, task: Task) -> None:
    for row, name in product(rows, task.protect or ()):
        if _lacks(row, name, field):
            raise UsageError(
                f'{row.place}: "{name}" is empty or not in the text, so it cannot be swapped.'
            )


def _lacks(row: Row, name: str, field: int) -> bool:
    return not spans_in(
        (row.cells or {})[name], field_of(row.text, field), f'{row.place}: "{name}"'
    )


def unprotected(rows: list[Row], field: int, task: Task) -> list[str]:
    """A caveat for each column whose phrase some of the attacked texts lack."""
    return [
        f'In {len(bare):,} of {len(rows):,} test rows, "{name}" is empty or not in the text, and '
        f"protects nothing. The first is row {bare[0].position}."
        for name in task.protect or ()
        if not task.mark and (bare := [row for row in rows if _lacks(row, name, field)])
    ]
