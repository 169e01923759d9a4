"""Files with no columns, where each line holds a label, a space and a text."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from statistics import mode

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.data.column_names import LABELS, plain_name
from textsiege.bench.data.delimited import EVEN_SHARE, SEPARATORS
from textsiege.bench.data.headers import HEAD_ROWS, known_names
from textsiege.bench.data.label_forms import WHOLE_NUMBER
from textsiege.bench.data.table import Rows, Table
from textsiege.bench.text_files import CODE_FENCE, TextFile
from textsiege.core.errors import listed_names

FASTTEXT = "__label__"
_FASTTEXT_LABEL = re.compile(rf"(?<!\S){FASTTEXT}(\S+)\s*")
# With a separator next to the label, the line is a row of an ordinary table.
_FASTTEXT_LINE = re.compile(rf"^\s*{FASTTEXT}[^\s,;|]+ +[^\s,;|]|[^\s,;|] +{FASTTEXT}[^\s,;|]+$")
_LABEL_WORD = re.compile(r"[\w:.+/-]{1,60}")
VARIED_SHARE = 0.7  # a column with fewer different cells than this may hold labels
MIN_LINES_A_LABEL = 3  # the first words of plain sentences recur less


def label_line_table(file: TextFile, data: DataConfig, warn: Callable[[str], None]) -> Table | None:
    """The table of a file of this form, and None for any other."""
    head = [line for _, line in islice(_lines(file), HEAD_ROWS)]
    if not head or data.separator not in (None, " "):
        return None
    if sum(bool(_FASTTEXT_LINE.search(line)) for line in head) > EVEN_SHARE * len(head):
        return Table(str(file.path), _fasttext_rows(file, data), keys=("separator", "encoding"))
    columns = data.columns or ["label", "text"]
    if len(columns) != 2 or _is_quoted_table(head, data):
        return None
    first_words = head[0].split()
    has_header = len(first_words) == 2 and known_names(first_words, data) == 2
    last_name = plain_name(first_words[1] if has_header else columns[1])
    label_is_last = last_name in (*LABELS, plain_name(data.label or "label"))
    label_is_last = label_is_last or data.label == "2" or data.text == "1"
    keys = ("separator", "encoding", *["columns"] * (not has_header))
    table = Table(str(file.path), _spaced_rows(file, data, label_is_last, has_header), keys=keys)
    if data.separator:
        return table
    cells = [_label_and_text(line, label_is_last) for line in head[has_header:]]
    if _is_table(head) or not _are_labels(cells):
        return None
    if not (has_header or data.columns):
        found = listed_names(sorted({label for label, _ in cells}))
        warn(f"{file.path} has no columns. These words are taken as its labels: {found}.")
    return table


def _is_quoted_table(head: Sequence[str], data: DataConfig) -> bool:
    """Whether spaces part the columns, and the texts are in quotation marks."""
    rows = [next(csv.reader([line], delimiter=" ", quotechar=data.quote or '"')) for line in head]
    width = mode(map(len, rows))
    even = [cells for cells in rows if len(cells) == width]
    has_quoted_text = any(" " in cell for cells in even for cell in cells)
    return has_quoted_text and len(even) > EVEN_SHARE * len(rows)


def _lines(file: TextFile) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(file, 1):
        if line.strip() and not re.fullmatch(CODE_FENCE, line := line.rstrip("\n")):
            yield number, line


def _fasttext_rows(file: TextFile, data: DataConfig) -> Rows:
    for number, line in _lines(file):
        text = _FASTTEXT_LABEL.sub("", line).strip()
        labels = _FASTTEXT_LABEL.findall(line)
        yield number, {data.text or "text": text, data.label or "label": labels}


def _spaced_rows(file: TextFile, data: DataConfig, label_is_last: bool, has_header: bool) -> Rows:
    for number, line in islice(_lines(file), has_header, None):
        label, text = _label_and_text(line, label_is_last)
        yield number, {data.text or "text": text, data.label or "label": label}


def _label_and_text(line: str, label_is_last: bool) -> tuple[str, str]:
    words = line.strip().rsplit(maxsplit=1)[::-1] if label_is_last else line.split(maxsplit=1)
    return words[0], "".join(words[1:])


def _is_table(head: Sequence[str]) -> bool:
    """Whether a separator parts the lines: a tab, or any other with labels in some column."""
    for separator in SEPARATORS:
        rows = [line.split(separator) for line in head if separator in line]
        if len(rows) >= EVEN_SHARE * len(head):
            columns = [*zip(*rows, strict=False), [cells[-1] for cells in rows]]
            if separator == "\t" or any(
                len(set(column)) < VARIED_SHARE * len(rows) for column in columns
            ):
                return True
    return False


def _are_labels(cells: Sequence[tuple[str, str]]) -> bool:
    counts = Counter(label for label, _ in cells)
    if not counts or not all(map(_LABEL_WORD.fullmatch, counts)):
        return False
    if all(map(WHOLE_NUMBER.fullmatch, counts)):
        # Numbers that never recur count the lines. A long file may be sorted by its labels.
        return 1 < len(counts) < len(cells) or (len(counts) == 1 and len(cells) == HEAD_ROWS)
    return len(counts) > 1 and min(counts.values()) >= MIN_LINES_A_LABEL
