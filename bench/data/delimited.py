"""The cells of a CSV or TSV file."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.errors import UsageError
from textsiege.bench.text_files import ENCODING_REMEDY, TextFile

from .headers import MAX_TITLE_ROWS, Line, has_content, known_names

SEPARATORS = "\t;|,"  # the comma last, since texts are full of them
EVEN_SHARE = 0.65  # of lines with one number of tabs; the rest are then footers, or refused


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    skipinitialspace: bool = False
    quoting: Any = csv.QUOTE_MINIMAL
    strict: bool = True

    def read(self, lines: Iterable[str]) -> Iterator[Line]:
        """Each row has the number of the line that it starts on."""
        reader = csv.reader(lines, **vars(self))
        start = 1
        try:
            for cells in reader:
                yield start, cells
                start = reader.line_num + 1
        except csv.Error as error:
            raise csv.Error(f"row {start}: {error}") from error


def delimited_lines(file: TextFile, data: DataConfig) -> Iterator[Line]:
    if data.separator and (len(data.separator) != 1 or data.separator in '"\r\n'):
        raise UsageError('data.separator must be one character, such as ";" or "\\t".')
    csv.field_size_limit(2**31 - 1)  # a text's length is checked where its row is known
    if "\0" in next(iter(file)):
        raise UsageError(f"{file.path} is not {file.encoding} text. {ENCODING_REMEDY}")
    heads = {separator: _head(file, separator) for separator in data.separator or SEPARATORS}
    separator = max(heads, key=lambda candidate: _fit(heads[candidate], data))
    if not (head := heads[separator]):
        return
    start, header = max(head, key=lambda line: (known_names(line[1], data), len(line[1]) > 1))
    spaced = known_names(header, data) > 0 and all(
        cell.startswith(" ") for cell in header[1:] if cell
    )
    dialect = _Dialect(separator, skipinitialspace=spaced)
    if separator == "\t" and _quotes_are_text(file, dialect, start):
        dialect = replace(dialect, quoting=csv.QUOTE_NONE)
    try:
        yield from dialect.read(file)
    except csv.Error as error:
        raise UsageError(
            f"{file.path}, {error}. Check the quotation marks from that row on."
        ) from error


def _head(file: TextFile, separator: str) -> list[Line]:
    # A quotation mark that never closes must not take in the whole file.
    lines = _Dialect(separator, strict=False).read(islice(file, 100 * MAX_TITLE_ROWS))
    return list(islice(filter(has_content, lines), MAX_TITLE_ROWS))


def _fit(head: list[Line], data: DataConfig) -> tuple[int, float]:
    """How well a separator fits: first by known column names, and then by rows of one width."""
    widths = Counter(len(cells) for _, cells in head if len(cells) > 1)
    names = max((known_names(cells, data) for _, cells in head), default=0)
    return names if names > 1 else 0, max(widths.values(), default=0) / max(1, len(head))


def _quotes_are_text(file: TextFile, dialect: _Dialect, start: int) -> bool:
    """Whether each line is a whole row, whatever quotation marks it holds, as in GLUE's TSV."""
    tabs = Counter(line.count("\t") for line in islice(file, start - 1, None) if line.strip())
    if max(tabs.values()) < EVEN_SHARE * tabs.total():
        return False
    with suppress(csv.Error):  # a cell that has taken in other rows holds their tabs
        rows = dialect.read(islice(file, start - 1, None))
        return any("\n" in cell and "\t" in cell for _, cells in rows for cell in cells)
    return True
