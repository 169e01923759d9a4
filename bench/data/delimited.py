"""The cells of a CSV or TSV file."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.data.headers import (
    HEAD_ROWS,
    MAX_TITLE_ROWS,
    Line,
    has_content,
    known_names,
    named_rows,
)
from textsiege.bench.data.remedies import option
from textsiege.bench.data.table import Rows
from textsiege.bench.text_files import ENCODING_REMEDY, TextFile
from textsiege.core.errors import UsageError

SEPARATORS = "\t;|,"  # the comma last, since texts are full of them
EVEN_SHARE = 0.65  # of lines with one number of tabs; the rest are then footers, or refused
SINGLE_QUOTES = '''--set "data.quote='"'''


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    quotechar: str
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

    @property
    def quoted_field(self) -> re.Pattern[str]:
        """A field whose closing mark is the first that a separator or the line's end follows."""
        separator = re.escape(self.delimiter)
        quote = re.escape(self.quotechar)
        return re.compile(
            rf"(?:^|(?<={separator}))(?P<spaces> *+){quote}"
            rf"(?P<text>(?>\\{quote}|{quote}{quote}(?!$)|.)*?){quote}(?={separator}|$)"
        )

    def with_inner_quotes_doubled(self, line: str) -> str:
        """Writers that use single quotes leave an apostrophe bare, or put a backslash before it."""
        quote = self.quotechar
        inner = re.compile(rf"(?:{re.escape(quote)}|\\)?{re.escape(quote)}")
        return self.quoted_field.sub(
            lambda field: f"{field['spaces']}{quote}{inner.sub(2 * quote, field['text'])}{quote}",
            line,
        )


def check_dialect(data: DataConfig) -> None:
    quote = data.quote or '"'
    if len(quote) != 1 or quote.isspace() or quote.isalnum() or quote in SEPARATORS:
        raise UsageError(f"data.quote must be one quotation mark, as in {SINGLE_QUOTES}.")
    if data.separator and (len(data.separator) != 1 or data.separator in f"{quote}\r\n"):
        raise UsageError('data.separator must be one character, such as ";" or "\\t".')
    csv.field_size_limit(2**31 - 1)  # a text's length is checked where its row is known


def delimited_rows(file: TextFile, data: DataConfig, warn: Callable[[str], None]) -> Rows:
    if "\0" in next(iter(file)):
        raise UsageError(f"{file.path} is not {file.encoding} text. {ENCODING_REMEDY}")
    quote = data.quote or '"'
    separators = data.separator or SEPARATORS
    heads = {separator: _head(file, _Dialect(separator, quote)) for separator in separators}
    separator = max(heads, key=lambda candidate: _fit(heads[candidate], data))
    if not (head := heads[separator]):
        return
    if not data.quote and _single_quoted_share(file, separator) > EVEN_SHARE:
        raise UsageError(
            f"the texts of {file.path} are in single quotes. Read them so with {SINGLE_QUOTES}. "
            f"If those are part of the texts, say {option('quote', quote)}."
        )
    try:
        yield from named_rows(_lines(file, separator, head, data), str(file.path), data, warn)
    except UsageError as error:
        has_header, even_share = _fit(head, data)
        if not (data.separator or has_header) and even_share < 0.5:
            raise UsageError(
                f"most lines of {file.path} have no separator, so no label is found in them. If "
                f"each is a label, a space and a text, add {option('separator', ' ')}. Otherwise "
                "name the separator as data.separator, or add a column of labels."
            ) from error
        if not data.quote and any(_single_quoted_share(file, other) for other in separators):
            raise UsageError(f"{error} For texts in single quotes, add {SINGLE_QUOTES}.") from error
        raise


def _lines(file: TextFile, separator: str, head: list[Line], data: DataConfig) -> Iterator[Line]:
    start, header = max(head, key=lambda line: (known_names(line[1], data), len(line[1]) > 1))
    spaced = known_names(header, data) > 0 and all(
        cell.startswith(" ") for cell in header[1:] if cell
    )
    dialect = _Dialect(separator, data.quote or '"', skipinitialspace=spaced)
    lines: Iterable[str] = file
    if dialect.quotechar != '"':
        dialect = replace(dialect, skipinitialspace=spaced or _is_spaced(file, dialect))
        if not _is_valid(file, dialect):
            lines = map(dialect.with_inner_quotes_doubled, file)
    elif separator == "\t" and _quotes_are_text(file, dialect, start):
        dialect = replace(dialect, quoting=csv.QUOTE_NONE)
    try:
        yield from dialect.read(lines)
    except csv.Error as error:
        raise UsageError(
            f"{file.path}, {error}. Check the quotation marks from that row on."
        ) from error


def _head(file: TextFile, dialect: _Dialect) -> list[Line]:
    # A quotation mark that never closes must not take in the whole file.
    lines = replace(dialect, strict=False).read(islice(file, 100 * MAX_TITLE_ROWS))
    return list(islice(filter(has_content, lines), MAX_TITLE_ROWS))


def _single_quoted_share(file: TextFile, separator: str) -> float:
    """Of the first lines, those with a text in single quotes that is not inside double ones."""
    lines = list(islice(filter(str.strip, file), HEAD_ROWS))
    quoted_field = _Dialect(separator, "'").quoted_field
    outside = (re.sub(r'"[^"]*"', "", line) for line in lines)
    quoted = (any(" " in text for _, text in quoted_field.findall(line)) for line in outside)
    return sum(quoted) / len(lines)


def _is_spaced(file: TextFile, dialect: _Dialect) -> bool:
    """Whether a space stands between the separator and the opening mark."""
    fields = map(dialect.quoted_field.findall, islice(file, HEAD_ROWS))
    return any(spaces for spaces, _ in chain.from_iterable(fields))


def _is_valid(file: TextFile, dialect: _Dialect) -> bool:
    try:
        deque(dialect.read(file), maxlen=0)
    except csv.Error:
        return False
    return True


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
