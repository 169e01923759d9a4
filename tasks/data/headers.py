"""Turn a grid of cells, as in a CSV file or a sheet, into rows by column name."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from statistics import mode
from typing import Any

from textsiege.core.errors import UsageError, listed_names, plural
from textsiege.tasks.data.config import DataConfig
from textsiege.tasks.data.table import (
    HEAD_ROWS,
    UNNAMED,
    USUAL_NAMES,
    Rows,
    Warn,
    is_blank,
    plain_name,
)

MAX_TITLE_ROWS = 30
MAX_FOOTER_ROWS = 3
COLUMNS_HINT = """as in --set 'data.columns=["label", "text"]'"""

Line = tuple[int, Sequence[Any]]  # its number in the file, and its cells


def has_content(line: Line) -> bool:
    return not all(map(is_blank, line[1]))


def count_known_names(cells: Sequence[Any], data: DataConfig) -> int:
    """How many cells are usual or configured column names."""
    configured = {plain_name(name) for name in _configured_names(data) if not name.isdecimal()}
    names = {plain_name(str(cell)) for cell in cells if not is_blank(cell)}
    return len(names & (USUAL_NAMES | configured)) if len(names) > 1 else 0


def _configured_names(data: DataConfig) -> list[str]:
    return [name for name in (data.text, data.text_pair, data.label) if name]


def name_cells(
    lines: Iterator[Line], origin: str, data: DataConfig, warn: Warn, is_sheet: bool = False
) -> Rows:
    """The rows under the header. Outside a sheet, one of the wrong width is refused."""
    lines = filter(has_content, lines)
    if not (head := list(islice(lines, HEAD_ROWS))):
        return
    title_rows, header, start = _find_header(head, origin, data)
    if title_rows:
        warn(f"{origin}: took {plural(title_rows, 'row')} above the table for a title.")
    if start == title_rows and not data.columns:
        warn(f"{origin} has no header. Its columns are taken as: {', '.join(header)}.")
    if repeated := [name for name, count in Counter(filter(None, header)).items() if count > 1]:
        raise UsageError(f'{origin} has two columns called "{repeated[0]}". Rename one.')
    width = max(number for number, name in enumerate(header, 1) if name)
    names = header[:width]
    if any(map(str.isdecimal, _configured_names(data))):  # an unnamed column has a number too
        names = [name or f"{UNNAMED}{index}" for index, name in enumerate(names)]
    usual_width = max(len(header), mode(len(cells) for _, cells in head))

    def is_too_wide(cells: Sequence[Any]) -> bool:
        if len(cells) > len(header) and not all(map(is_blank, cells[width:])):
            return True
        # The rest of a text that was cut at ", " may have pushed an empty last field along.
        return len(cells) > usual_width and any(c[:1] == " " and c.strip() for c in cells[1:])

    short: list[Line] = []  # a footer if they end the file, and otherwise broken rows
    for number, cells in chain(head[start:], lines):
        if len(cells) < width and not is_sheet:
            short.append((number, cells))
            if len(short) <= MAX_FOOTER_ROWS:
                continue
        if short or (not is_sheet and is_too_wide(cells)):
            number, cells = short[0] if short else (number, cells)
            raise UsageError(
                f"{origin}, row {number} has {plural(len(cells), 'field')}, but the header has "
                f"{len(header)} ({listed_names(header)}). Quote any text that holds the separator "
                "or a line break, or name the right separator as data.separator.",
                code="ragged-row",
            )
        if cells[width - 1 : width] == [header[width - 1]] and _stripped(cells) == header:
            warn(f"{origin}, row {number} repeats the header, and is no example.")
            continue
        extra = ((n, cell) for n, cell in enumerate(cells[width:], width) if not is_blank(cell))
        yield number, dict(zip(names, cells, strict=False)) | {f"{UNNAMED}{n}": c for n, c in extra}
    for number, cells in short:
        yield number, {"": cells}  # so that it is counted as left out


def _find_header(head: list[Line], origin: str, data: DataConfig) -> tuple[int, list[str], int]:
    """The number of title rows, the column names, and the index of the first row of data."""
    top = [_stripped(cells) for _, cells in head[:MAX_TITLE_ROWS]]
    first = next((index for index, cells in enumerate(top) if sum(map(bool, cells)) > 1), 0)
    if data.columns:
        return first, data.columns, first
    scores = [count_known_names(cells, data) for cells in top]
    best = scores.index(max(scores))
    # One known name may be a label, such as "comment", and not a header.
    if scores[best] > 1 or (scores[best] and best == first and not _recurs(top[best], head, data)):
        return best, top[best], best + 1
    for index in (best if scores[best] else first, first):
        if not (_recurs(top[index], head, data) or _looks_like_data(top[index])):
            return index, top[index], index + 1
    if data.text and data.label and all(map(str.isdecimal, _configured_names(data))):
        return first, [str(number) for number in range(1, len(top[first]) + 1)], first
    return first, _infer_names([_stripped(cells) for _, cells in head[first:]], origin), first


def _recurs(names: list[str], head: list[Line], data: DataConfig) -> bool:
    """Whether one of these cells occurs again in its column, as a label does."""
    if [name for name in names if name][:2] == ["0", "1"]:  # pandas' default names
        return False
    telling = [name for name in names if count_known_names([name, "another"], data)] or names
    return any(
        name and name == cell and name in telling
        for row in (_stripped(cells) for _, cells in head)
        if row != names
        for name, cell in zip(names, row, strict=False)
    )


def _looks_like_data(cells: list[str]) -> bool:
    numbers = [re.fullmatch(r"-?[\d.]+", cell) for cell in cells if cell]
    return any(len(cell.split()) > 4 for cell in cells) or (any(numbers) and not all(numbers))


def _infer_names(rows: list[list[str]], origin: str) -> list[str]:
    """Tell one column of sentences from one of labels."""
    columns = [["".join(row[n : n + 1]) for row in rows] for n in range(max(map(len, rows)))]
    filled = [index for index, cells in enumerate(columns) if any(cells)]
    varied = [index for index in filled if len(set(columns[index])) > 0.5 * len(rows)]
    texts = [index for index in varied if any(len(cell.split()) > 3 for cell in columns[index])]
    labels = [index for index in filled if index not in texts]
    if len(labels) > 1:  # a column in which nothing recurs is an index
        labels = [index for index in labels if len(set(columns[index])) < len(rows)]
    if len(texts) != 1 or len(labels) != 1:
        raise UsageError(
            f"{origin} has no header, and its {plural(len(columns), 'column')} could be read in "
            f"several ways. Name them in order, {COLUMNS_HINT}.",
            code="no-header",
        )
    names = {texts[0]: "text", labels[0]: "label"}
    width = max(len(rows[0]), max(names) + 1)
    return [names.get(index, "index" if index in filled else "") for index in range(width)]


def _stripped(cells: Sequence[Any]) -> list[str]:
    return ["" if is_blank(cell) else str(cell).strip() for cell in cells]
