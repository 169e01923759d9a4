"""From a grid of cells, as in a CSV file or a sheet, to rows by column name."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from statistics import mode
from typing import Any

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.data.column_names import USUAL, is_blank, plain_name, unnamed
from textsiege.core.errors import UsageError, listed_names, plural

MAX_TITLE_ROWS = 30
MAX_FOOTER_ROWS = 3
HEAD_ROWS = 1_000  # enough to tell what each column holds

Line = tuple[int, Sequence[Any]]  # its number in the file, and its cells


def has_content(line: Line) -> bool:
    return not all(map(is_blank, line[1]))


def known_names(cells: Sequence[Any], data: DataConfig) -> int:
    """How many cells are usual or configured column names."""
    configured = {plain_name(name) for name in _configured(data) if not name.isdecimal()}
    names = {plain_name(str(cell)) for cell in cells if not is_blank(cell)}
    return len(names & (USUAL | configured)) if len(names) > 1 else 0


def _configured(data: DataConfig) -> list[str]:
    return [name for name in (data.text, data.text_pair, data.label) if name]


def named_rows(
    lines: Iterator[Line],
    origin: str,
    data: DataConfig,
    warn: Callable[[str], None],
    in_cells: bool = False,
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each row's number, and its cells by column name.

    `in_cells` is for a sheet, where no separator can shift a row's fields.
    """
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
    named_width = max(place for place, name in enumerate(header, 1) if name)
    names = header[:named_width]
    if any(map(str.isdecimal, _configured(data))):  # a column with no name counts too
        names = [name or unnamed(place) for place, name in enumerate(names)]
    usual_width = max(len(header), mode(len(cells) for _, cells in head))
    short: list[Line] = []  # a footer if they end the file, and otherwise broken rows
    for number, cells in chain(head[start:], lines):
        if len(cells) < named_width and not in_cells:
            short.append((number, cells))
            if len(short) <= MAX_FOOTER_ROWS:
                continue
        if short:
            raise _ragged(origin, short[0], header)
        if len(cells) > len(header) and not (in_cells or all(map(is_blank, cells[named_width:]))):
            raise _ragged(origin, (number, cells), header)
        # The surplus is an empty last field, which the rest of a text has pushed along.
        if len(cells) > usual_width and not in_cells and any(map(_continues, cells[1:])):
            raise _ragged(origin, (number, cells), header)
        if (
            cells[named_width - 1 : named_width] == [header[named_width - 1]]
            and _names(cells) == header
        ):
            warn(f"{origin}, row {number} repeats the header, and is no example.")
        else:
            yield number, dict(zip(names, cells, strict=False)) | _surplus(cells, named_width)
    for number, cells in short:
        yield number, {"": cells}  # so that it is counted as left out


def _continues(cell: str) -> bool:
    return cell.startswith(" ") and not cell.isspace()


def _surplus(cells: Sequence[Any], named_width: int) -> dict[str, Any]:
    """The cells with content beyond the last named column."""
    places = range(named_width, len(cells))
    return {unnamed(place): cells[place] for place in places if not is_blank(cells[place])}


def _find_header(head: list[Line], origin: str, data: DataConfig) -> tuple[int, list[str], int]:
    """The number of title rows, the column names, and the first row of data."""
    top = [cells for _, cells in head[:MAX_TITLE_ROWS]]
    widths = [sum(not is_blank(cell) for cell in cells) for cells in top]
    title = next((place for place, width in enumerate(widths) if width > 1), 0)
    if data.columns:
        return title, data.columns, title
    scores = [known_names(cells, data) for cells in top]
    best = scores.index(max(scores))
    # One known name may be a label, such as "comment", and not a header.
    if scores[best] > 1 or (scores[best] and best == title and not _recurs(best, head, data)):
        return best, _names(top[best]), best + 1
    for place in (best if scores[best] else title, title):
        if not (_recurs(place, head, data) or _reads_as_example(_names(top[place]))):
            return place, _names(top[place]), place + 1
    if data.text and data.label and all(map(str.isdecimal, _configured(data))):
        return title, [str(number) for number in range(1, len(top[title]) + 1)], title
    return title, _names_by_content([cells for _, cells in head[title:]], origin), title


def _recurs(place: int, head: list[Line], data: DataConfig) -> bool:
    """Whether a cell stands again in its column, as a label does. pandas names columns 0, 1."""
    names = _names(head[place][1])
    others = [cells for _, cells in head[:place] + head[place + 1 :]]
    telling = [name for name in names if known_names([name, "another"], data)] or names
    return [name for name in names if name][:2] != ["0", "1"] and any(
        any(
            name and name == cell and name in telling
            for name, cell in zip(names, row, strict=False)
        )
        for row in map(_names, others)
        if row != names
    )


def _reads_as_example(names: list[str]) -> bool:
    numbers = [re.fullmatch(r"-?[\d.]+", name) for name in names if name]
    return any(len(name.split()) > 4 for name in names) or (any(numbers) and not all(numbers))


def _names_by_content(rows: list[Sequence[Any]], origin: str) -> list[str]:
    columns = [[_cell(row, place) for row in rows] for place in range(max(map(len, rows)))]
    filled = [place for place, cells in enumerate(columns) if any(cells)]
    varied = [place for place in filled if len(set(columns[place])) > 0.5 * len(rows)]
    texts = [place for place in varied if any(len(cell.split()) > 3 for cell in columns[place])]
    labels = [place for place in filled if place not in texts]
    if len(labels) > 1:  # a column in which nothing recurs is an index
        labels = [place for place in labels if len(set(columns[place])) < len(rows)]
    if len(texts) != 1 or len(labels) != 1:
        raise UsageError(
            f"{origin} has no header, and its {plural(len(columns), 'column')} could be read in "
            """several ways. Name them in order, as in --set 'data.columns=["label", "text"]'."""
        )
    names = {texts[0]: "text", labels[0]: "label"}
    width = max(len(rows[0]), max(names) + 1)
    return [names.get(place, "index" if place in filled else "") for place in range(width)]


def _cell(cells: Sequence[Any], place: int) -> str:
    return "" if place >= len(cells) or is_blank(cells[place]) else str(cells[place]).strip()


def _names(cells: Sequence[Any]) -> list[str]:
    return [_cell(cells, place) for place in range(len(cells))]


def _ragged(origin: str, line: Line, header: list[str]) -> UsageError:
    return UsageError(
        f"{origin}, row {line[0]} has {plural(len(line[1]), 'field')}, but the header has "
        f"{len(header)} ({listed_names(header)}). Quote any text that holds the separator or a "
        "line break, or name the right separator as data.separator."
    )
