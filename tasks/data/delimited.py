"""Text files with a row on each line: CSV, TSV, or a label, a space and a text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, tee
from statistics import mode, multimode

from textsiege.core.errors import UsageError, listed_names
from textsiege.tasks.data.config import DataConfig
from textsiege.tasks.data.files import CODE_FENCE, TextFile
from textsiege.tasks.data.headers import MAX_TITLE_ROWS, Line, count_known_names, name_cells
from textsiege.tasks.data.labels import WHOLE_NUMBER
from textsiege.tasks.data.table import (
    HEAD_ROWS,
    LABELS,
    Row,
    Rows,
    Table,
    Warn,
    plain_name,
    set_option,
)

DELIMITED_KEYS = ("separator", "quote", "encoding", "columns")
SEPARATORS = "\t;|,"  # in order of preference: texts are full of commas
DOUBLE_QUOTE = '"'
NO_QUOTE = "none"  # as data.quote, it makes every quotation mark part of its text
SINGLE_QUOTES = '''--set "data.quote='"'''
MOST_LINES = 0.65  # the share of lines that shows a file's format

FASTTEXT = "__label__"
_FASTTEXT_LABEL = re.compile(rf"(?<!\S){FASTTEXT}(\S+)\s*")
# With a separator next to the label, the line is a row of an ordinary table.
_FASTTEXT_LINE = re.compile(rf"^\s*{FASTTEXT}[^\s,;|]+ +[^\s,;|]|[^\s,;|] +{FASTTEXT}[^\s,;|]+$")
_LABEL_WORD = re.compile(r"[\w:.+/-]{1,60}")
MAX_DISTINCT_LABELS = 0.7  # as a share of the rows
MIN_LINES_PER_LABEL = 3  # the first words of plain sentences recur less


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = DOUBLE_QUOTE
    skips_spaces: bool = False  # after a separator

    def split(self, line: str) -> list[str]:
        """The cells of one line, whatever is wrong with its quotation marks."""
        return self.parse([line], strict=False) or []

    def parse(self, lines: Iterable[str], strict: bool = True) -> list[str] | None:
        """The first row of the lines, or None if its quoting is invalid. It reads no further."""
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=None if self.quote == NO_QUOTE else self.quote,
            quoting=csv.QUOTE_NONE if self.quote == NO_QUOTE else csv.QUOTE_MINIMAL,
            skipinitialspace=self.skips_spaces,
            strict=strict,
        )
        limit = csv.field_size_limit(2**31 - 1)  # a text's length is checked where its row is known
        try:
            return next(reader, [])
        except csv.Error:
            return None
        finally:
            csv.field_size_limit(limit)

    @cached_property
    def quoted_field(self) -> re.Pattern[str]:
        """A field whose closing mark is the first that a separator or the line's end follows."""
        separator, quote = re.escape(self.separator), re.escape(self.quote)
        return re.compile(
            rf"(?:^|(?<={separator})) *+{quote}"
            rf"((?>\\{quote}|{quote}{quote}(?!$)|.)*?){quote}(?={separator}|$)"
        )


def check_dialect(data: DataConfig) -> None:
    quote = data.quote or DOUBLE_QUOTE
    if quote != NO_QUOTE and (len(quote) != 1 or re.match(r"[^\W_]|[\s;|,]", quote)):
        message = f'data.quote must be one quotation mark, as in {SINGLE_QUOTES}, or "{NO_QUOTE}".'
        raise UsageError(message, code="bad-quote")
    if data.separator and (len(data.separator) != 1 or data.separator in (quote, "\r", "\n")):
        raise UsageError('data.separator must be one character, such as ";" or "\\t".')


def read_delimited(file: TextFile, data: DataConfig, warn: Warn) -> Table:
    check_dialect(data)
    if "\0" in next(iter(file)):
        raise file.encoding_error()
    head = [line for _, line in islice(_filled_lines(file), HEAD_ROWS)]
    rows = _delimited_rows(file, head, data, warn)
    table = Table(str(file.path), rows, is_delimited=True, keys=DELIMITED_KEYS)
    return _label_line_table(file, head, data, warn) or table


def _filled_lines(file: TextFile) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(file, 1):
        if line.strip() and not re.fullmatch(CODE_FENCE, line := line.rstrip("\n")):
            yield number, line


def _delimited_rows(file: TextFile, head: list[str], data: DataConfig, warn: Warn) -> Rows:
    if not head:
        return
    separators = data.separator or SEPARATORS
    dialects = [Dialect(separator, data.quote or DOUBLE_QUOTE) for separator in separators]
    # Each line is split alone, so that one with a stray quotation mark has only one vote.
    tops = {dialect: list(map(dialect.split, head[:MAX_TITLE_ROWS])) for dialect in dialects}
    dialect = max(tops, key=lambda candidate: _fit(tops[candidate], data))
    top = tops[dialect]
    if not data.quote and _single_quoted_share(head, dialect.separator) > MOST_LINES:
        raise UsageError(
            f"the texts of {file.path} are in single quotes. Read them so with {SINGLE_QUOTES}. "
            f"If those are part of the texts, say {set_option('quote', DOUBLE_QUOTE)}.",
            code="single-quotes",
        )
    header = max(top, key=lambda cells: count_known_names(cells, data))
    if count_known_names(header, data) and all(cell[0] == " " for cell in header[1:] if cell):
        dialect = replace(dialect, skips_spaces=True)
    if dialect.separator == "\t" and not data.quote:
        widths = [len(cells) for cells in top if cells[1:]] or [1]
        width = len(header) if count_known_names(header, data) > 1 else max(multimode(widths))
        lines = _tsv_lines(file, dialect, width)
    else:
        lines = _csv_lines(file, dialect)
    try:
        yield from name_cells(lines, str(file.path), data, warn)
    except UsageError as error:
        has_header, even_share = _fit(top, data)
        if not (data.separator or has_header) and even_share < 0.5:
            raise UsageError(
                f"most lines of {file.path} have no separator, so no label is found in them. If "
                f"each is a label, a space and a text, add {set_option('separator', ' ')}. "
                "Otherwise name the separator as data.separator, or add a column of labels.",
                code="no-separator",
            ) from error
        if not data.quote and any(_single_quoted_share(head, each) for each in separators):
            message = f"{error} For texts in single quotes, add {SINGLE_QUOTES}."
            raise UsageError(message, code=error.code) from error
        raise


def _fit(top: list[list[str]], data: DataConfig) -> tuple[int, float]:
    """How well a separator fits: first by known column names, and then by rows of one width."""
    widths = Counter(len(cells) for cells in top if cells[1:])
    names = max(count_known_names(cells, data) for cells in top)
    return names if names > 1 else 0, max(widths.values(), default=0) / len(top)


def _single_quoted_share(head: list[str], separator: str) -> float:
    """The share of lines with a text in single quotes that is not inside double ones."""
    quoted_field = Dialect(separator, "'").quoted_field
    fields = (quoted_field.findall(re.sub(r'"[^"]*"', "", line)) for line in head)
    return sum(any(" " in text for text in texts) for texts in fields) / len(head)


def _csv_lines(file: TextFile, dialect: Dialect) -> Iterator[Line]:
    """Standard CSV. Other marks than the double quote may also stand unescaped inside a field."""
    lines: Iterator[tuple[int, str]] = enumerate(file, 1)
    space_before_quote = re.compile(f"{re.escape(dialect.separator)} +{re.escape(dialect.quote)}")
    while numbered := next(lines, None):
        number, line = numbered
        if dialect.quote in (DOUBLE_QUOTE, NO_QUOTE) or dialect.quote not in line:
            cells = dialect.parse(chain([line], (text for _, text in lines)))
        else:
            own = (
                replace(dialect, skips_spaces=True) if space_before_quote.search(line) else dialect
            )
            lines, ahead = tee(lines)
            if cells := own.parse(chain([line], (text for _, text in ahead))):
                lines = ahead
            else:
                cells = own.parse([_escape_inner_quotes(line, dialect)])
        if cells is None:
            raise UsageError(
                f"{file.path}, row {number} has quotation marks that do not pair up. Fix them, or "
                f"if no text is quoted, add {set_option('quote', NO_QUOTE)}.",
                code="unbalanced-quotes",
            )
        yield number, cells


def _escape_inner_quotes(line: str, dialect: Dialect) -> str:
    """Programs that write single quotes leave an apostrophe bare, or put a backslash before it."""
    quote = dialect.quote
    inner = re.compile(rf"(?:{re.escape(quote)}|\\)?{re.escape(quote)}")
    return dialect.quoted_field.sub(lambda m: quote + inner.sub(2 * quote, m[1]) + quote, line)


def _tsv_lines(file: TextFile, dialect: Dialect, width: int) -> Iterator[Line]:
    """Some programs quote a TSV as CSV and others never do, so each row is judged by itself.

    Two lines that both have `width` fields are never joined. A quotation mark that does not enclose
    a whole field is text.
    """
    lines: Iterator[tuple[int, str]] = enumerate(file, 1)
    unquoted = replace(dialect, quote=NO_QUOTE)
    while numbered := next(lines, None):
        number, line = numbered
        cells = unquoted.split(line)
        if DOUBLE_QUOTE in line:
            lines, ahead = tee(lines)
            taken = [line]
            row = dialect.parse(chain([line], _recorded(ahead, taken))) or []
            if len(row) >= width and sum(text.count("\t") + 1 >= width for text in taken) < 2:
                lines, cells = ahead, row
            else:
                cells = [(dialect.parse([cell]) or [cell])[0] for cell in cells]
        yield number, cells


def _recorded(lines: Iterable[tuple[int, str]], taken: list[str]) -> Iterator[str]:
    for _, line in lines:
        taken.append(line)
        yield line


def refuse_swallowed_rows(table: Table, rows: Sequence[Row], data: DataConfig) -> None:
    """A stray quotation mark makes one text of all rows up to the next, and that is valid CSV."""
    if data.quote or not table.is_delimited:
        return
    labels = {row.label for row in rows}
    for row in rows:
        if "\n" in (text := row.text if isinstance(row.text, str) else " ".join(row.text)):
            first, *_, last = (re.split("[,;|\t]", line) for line in text.split("\n"))
            if (first[1:] and first[-1] in labels) or (last[1:] and last[0] in labels):
                raise UsageError(
                    f"{row.place} seems to hold other rows, after a stray quotation mark. Fix it, "
                    f"or if no text is quoted, add {set_option('quote', NO_QUOTE)}. If it is one "
                    f"text of several lines, add {set_option('quote', DOUBLE_QUOTE)}.",
                    code="swallowed-rows",
                )


def _label_line_table(
    file: TextFile, head: list[str], data: DataConfig, warn: Warn
) -> Table | None:
    """The table of a file whose lines are a label, a space and a text. None for any other."""
    if not head or data.separator not in (None, " "):
        return None
    names = data.label or "label", data.text or "text"

    def table(cells: Iterable[tuple[int, tuple[object, str]]], *keys: str) -> Table:
        rows = ((number, dict(zip(names, own, strict=True))) for number, own in cells)
        return Table(str(file.path), rows, keys=("separator", "encoding", *keys))

    lines = _filled_lines(file)
    if sum(bool(_FASTTEXT_LINE.search(line)) for line in head) > MOST_LINES * len(head):
        label = _FASTTEXT_LABEL
        return table((n, (label.findall(line), label.sub("", line).strip())) for n, line in lines)
    columns = data.columns or ["label", "text"]
    if len(columns) != 2 or _has_quoted_columns(head, data):
        return None
    first_words = head[0].split()
    has_header = len(first_words) == 2 and count_known_names(first_words, data) == 2
    last_name = plain_name(first_words[1] if has_header else columns[1])
    is_last = last_name in (*LABELS, plain_name(names[0])) or data.label == "2" or data.text == "1"

    def split(line: str) -> tuple[str, str]:
        words = line.strip().rsplit(maxsplit=1)[::-1] if is_last else line.split(maxsplit=1)
        return words[0], "".join(words[1:])

    if not data.separator:
        labels = Counter(split(line)[0] for line in head[has_header:])
        if _has_separator(head) or not _are_labels(labels):
            return None
        if not (has_header or data.columns):
            found = listed_names(sorted(labels))
            warn(f"{file.path} has no columns. These words are taken as its labels: {found}.")
    cells = ((number, split(line)) for number, line in islice(lines, has_header, None))
    return table(cells) if has_header else table(cells, "columns")


def _has_quoted_columns(head: Sequence[str], data: DataConfig) -> bool:
    """Whether spaces separate the columns, and the texts are in quotation marks."""
    rows = list(map(Dialect(" ", data.quote or DOUBLE_QUOTE).split, head))
    width = mode(map(len, rows))
    even = [cells for cells in rows if len(cells) == width]
    return any(" " in cell for cell in chain(*even)) and len(even) > MOST_LINES * len(rows)


def _has_separator(head: Sequence[str]) -> bool:
    """Whether most lines have a tab, or another separator with labels in some column."""
    for separator in SEPARATORS:
        rows = [line.split(separator) for line in head if separator in line]
        if len(rows) >= MOST_LINES * len(head):
            columns = [*zip(*rows, strict=False), [cells[-1] for cells in rows]]
            fewest = min(len(set(column)) for column in columns)
            if separator == "\t" or fewest < MAX_DISTINCT_LABELS * len(rows):
                return True
    return False


def _are_labels(counts: Counter[str]) -> bool:
    if not counts or not all(map(_LABEL_WORD.fullmatch, counts)):
        return False
    if all(map(WHOLE_NUMBER.fullmatch, counts)):
        # Numbers that never recur count the lines. A long file may be sorted by its labels.
        lines = counts.total()
        return 1 < len(counts) < lines or (len(counts) == 1 and lines == HEAD_ROWS)
    return len(counts) > 1 and min(counts.values()) >= MIN_LINES_PER_LABEL
