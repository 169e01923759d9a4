"""CoNLL columns: a text file with a line for each word, as its header and its lines' fields."""

import csv
import re
import sys
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from statistics import mode

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.data.column_names import called
from textsiege.bench.data.delimited import check_dialect
from textsiege.bench.data.files import DELIMITED_KEYS, FORMATS, file_format, read_table, text_file
from textsiege.bench.data.headers import HEAD_ROWS
from textsiege.bench.data.table import Rows, Table
from textsiege.bench.data.word_rows import TAG_NAME, WORD_NAME, Line, sentence_rows
from textsiege.bench.text_files import CODE_FENCE, TextFile
from textsiege.core.entities import OUTSIDE, is_tag

HEAD_LINES = 20
_OF_SENTENCES = re.compile(r'(^|[,;\t])"?\[|[,;\t]"?((O|[BS]-\S+) (O|[BIES]-\S+)|([\w-]+ ){2,}O)\b')


def read_tagged_table(path: Path, data: DataConfig, warn: Callable[[str], None]) -> Table:
    """A file with a row for each sentence, or else CoNLL columns, whatever its ending."""
    kind = file_format(path)
    if path.is_dir() or (kind in FORMATS and kind not in (".csv", ".tsv")):
        return read_table(path, data, warn)
    file = text_file(path, data, warn)
    head = list(islice(file, HEAD_LINES))
    if kind in FORMATS and sum(bool(_OF_SENTENCES.search(line)) for line in head) > len(head) // 3:
        return read_table(path, data, lambda _: None)
    check_dialect(data)
    separator = data.separator
    if kind == ".csv" and not separator and "".join(head).count("\t") < len(head) / 2:
        separator = max(",;| ", key=lambda each: sum(each in line for line in head))
    quote = data.quote or ('"' if separator not in (None, " ", "\t") else None)
    return Table(str(path), _rows(file, separator, quote, data), keys=DELIMITED_KEYS)


def _rows(file: TextFile, separator: str | None, quote: str | None, data: DataConfig) -> Rows:
    texts = list(islice(file, HEAD_ROWS))
    if quote and not separator:
        separator = "\t" if "\t" in "".join(texts) else " "
    head = [_fields(text, separator, quote) for text in texts]
    start = _header_end([list(filter(None, fields)) for fields in head], data)
    width = max(2, mode([len(each) for each in head[start:] if each and each[0] != "#"] or [2]))
    header = head[start - 1] if start else []
    if start and len(header) != width and "\t" in texts[start - 1].strip():
        header = _fields(texts[start - 1], "\t", quote)  # a name may hold a space
        width = len(header)
    names = data.columns or (header if len(header) == width else [""] * width)
    lines = [
        Line(number, tuple(map(sys.intern, _fields(text, separator, quote, len(names)))))
        for number, text in islice(enumerate(file, 1), start, None)
    ]
    yield from sentence_rows(lines, names, str(file.path), data)


def _header_end(head: list[list[str]], data: DataConfig) -> int:
    """How many lines a header and any title above it take."""
    named = [name for name in (data.text, data.label) if name and not name.isdecimal()]
    named = [name.lower() for name in (*named, *(data.columns or ()))]
    end = 0
    for number, fields in enumerate(head[:HEAD_LINES], 1):
        if fields[1:] and any(each == OUTSIDE or (each[1:] and is_tag(each)) for each in fields):
            break
        if len(fields) < 2 or (fields[0] == "#" and not TAG_NAME.fullmatch(fields[-1])):
            continue
        is_known = called(fields, *named) or any(
            name.fullmatch(each) for name in (WORD_NAME, TAG_NAME) for each in fields
        )
        # A word may be "label", but then its tag stands again below.
        recurs = any(other[-1:] == fields[-1:] and other != fields for other in head[number:])
        if is_known and not (recurs or is_tag(fields[-1]) or fields[-1].isdecimal()):
            end = number
    return end


def _fields(line: str, separator: str | None, quote: str | None, width: int = 0) -> list[str]:
    """None at a sentence's end. Empty cells, and spaces in a word, are kept if `width` needs it."""
    line = line.rstrip("\n")
    if not line.strip(" \t") or line.startswith("-DOCSTART-") or re.fullmatch(CODE_FENCE, line):
        return []
    if separator and quote:
        cells = next(csv.reader([line], delimiter=separator, quotechar=quote))
        return [cell.strip(" \t") for cell in cells] if any(map(str.strip, cells)) else []
    cells = [cell.strip(" ") for cell in line.rstrip(" \t").split("\t")]
    if separator == "\t" or (not separator and len(cells) == width):
        return cells
    fields = re.findall("[^ ]+" if separator else r"[^ \t]+", line)  # a no-break space is a word
    return ["", *fields] if len(fields) == width - 1 and line[0] in " \t" else fields
