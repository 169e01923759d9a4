"""Turn a row's cells into its example's protected spans and markers."""

import re
from collections.abc import Sequence
from typing import Any

from textsiege.core.errors import UsageError
from textsiege.core.spans import MARKER, Span, Spans, marked, occurrences, overlap
from textsiege.core.task import Task
from textsiege.core.text import Text, field_of
from textsiege.tasks.data.table import Row, is_blank, parse_list

MAX_SPANS = 1_000  # of one text
_OFFSETS = re.compile(r"\s*[\[(]\s*(-?\d+)\s*[,; ]\s*(-?\d+)\s*[\])]\s*")


def span_columns(task: Task) -> list[str]:
    return [*(task.protect or ()), *(task.links or ())]


def protect(row: Row, field: int, task: Task) -> tuple[Text, Spans]:
    """The text as the victim is given it, and the spans of its attacked field."""
    if not (task.protect or task.protect_pattern):
        return row.text, ()
    attacked = field_of(row.text, field)
    by_column = [column_spans(row, name, field) for name in task.protect or ()]
    firsts = _first_spans([spans for spans in by_column if spans])
    every = {span for spans in by_column for span in spans} | pattern_spans(attacked, task)
    if len(every) > MAX_SPANS:
        message = f"{row.place} has {len(every):,} protected spans, and the limit is {MAX_SPANS:,}."
        raise UsageError(message, code="too-many-spans")
    spans = (*firsts, *sorted(every - set(firsts)))
    if not task.mark:
        return row.text, spans
    for name, found in zip(task.protect or (), by_column, strict=True):
        if not found:
            raise missing_span(row, name, "marked")
    ids = (str((row.cells or {}).get(name) or "") for name in task.links or ())
    links = ["_".join(re.findall(r"[^\s\]]+", id)) for id in ids]
    shown = add_markers(attacked, firsts, links, row.place)
    return shown if isinstance(row.text, str) else (shown, row.text[1]), spans


def _first_spans(by_column: list[list[Span]]) -> list[Span]:
    """Each column's first span that is clear of a longer one's: not the end of "West Virginia"."""
    chosen: dict[int, Span] = {}
    lengths = [stop - start for (start, stop), *_ in by_column]
    for column in sorted(range(len(by_column)), key=lambda column: -lengths[column]):
        chosen[column] = min(
            by_column[column], key=lambda span: any(overlap(span, n) for n in chosen.values())
        )
    return [chosen[column] for column in sorted(chosen)]


def add_markers(text: str, spans: list[Span], links: list[str], place: str) -> str:
    if found := MARKER.search(f" {text} "):
        raise UsageError(
            f'{place} already has the marker "{found[0].strip()}". Take it out, and give its span.'
        )
    return marked(text, spans, links)


def pattern_spans(text: str, task: Task) -> set[Span]:
    matches = re.finditer(task.protect_pattern, text) if task.protect_pattern else ()
    return {match.span() for match in matches if match[0]}


def column_spans(row: Row, column: str, field: int) -> list[Span]:
    cell = (row.cells or {}).get(column)
    return parse_spans(cell, field_of(row.text, field), f'{row.place}: "{column}"')


def parse_spans(cell: Any, text: str, where: str) -> list[Span]:
    """A cell holds [start, end], a phrase, or a list of either."""
    if isinstance(cell, str) and (written := _OFFSETS.fullmatch(cell)):
        cell = list(map(int, written.groups()))
    elif isinstance(cell, str) and cell not in text:
        cell = parse_list(cell.strip()) or cell
    match cell:
        case [int(start), int(stop)] | {"start": int(start), "end": int(stop)}:
            if not 0 <= start < stop <= len(text):
                raise UsageError(
                    f"{where} is [{start}, {stop}], and its text has {len(text):,} characters. "
                    "Give [start, end] in characters, counted from 0, with the end excluded."
                )
            return [(start, stop)]
        case [*items] if not any(isinstance(item, int | float) for item in items):
            return [span for item in items for span in parse_spans(item, text, where)]
        case list() | dict():
            raise UsageError(
                f"{where} is {cell!r:.60}. Give [start, end] in characters, or a phrase."
            )
    found = [] if is_blank(cell) else occurrences(str(cell), text)
    # Those in the phrase's own letter case come first: "US", and then "us".
    return sorted(found, key=lambda span: text[slice(*span)] != str(cell).strip())


def missing_span(row: Row, column: str, use: str) -> UsageError:
    message = f'{row.place}: "{column}" is empty or not in the text, so it cannot be {use}.'
    return UsageError(message, code="missing-span")


def unprotected_rows(rows: Sequence[Row], field: int, task: Task) -> list[str]:
    """A caveat for each column whose phrase some of the attacked texts lack."""
    return [
        f'In {len(bare):,} of {len(rows):,} test rows, "{name}" is empty or not in the text, and '
        f"protects nothing. The first is row {bare[0].position}."
        for name in task.protect or ()
        if not task.mark and (bare := [row for row in rows if not column_spans(row, name, field)])
    ]
