"""CoNLL columns: a line for each word, with its tag last, and an empty line after each sentence."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.errors import UsageError
from textsiege.bench.text_files import CODE_FENCE, TextFile
from textsiege.core.entities import is_tag

from .files import FORMATS, file_format, read_table, text_file
from .table import Rows, Table

HEAD_LINES = 20
_HEADER = re.compile(
    r"(ner[ _-]?|bio[ _-]?|iob2?[ _-]?)?(tags?|labels?)|ner|bio|iob2?", re.IGNORECASE
)
_OF_SENTENCES = re.compile(r'(^|[,;\t])"?\[|[,;\t]"?(O|[BS]-\S+) (O|[BIES]-\S+)\b')


class _Line(NamedTuple):
    number: int
    fields: list[str]


def read_tagged_table(path: Path, data: DataConfig, warn: Callable[[str], None]) -> Table:
    """A file with a row for each sentence, or else CoNLL columns, whatever its ending."""
    kind = file_format(path)
    if path.is_dir() or (kind in FORMATS and kind not in (".csv", ".tsv")):
        return read_table(path, data, warn)
    file = text_file(path, data, warn)
    head = list(islice(file, HEAD_LINES))
    if kind in FORMATS and sum(bool(_OF_SENTENCES.search(line)) for line in head) > len(head) // 3:
        return read_table(path, data, lambda _: None)
    separator = data.separator
    if kind == ".csv" and not separator and (text := "".join(head)).count("\t") < len(head) / 2:
        separator = max(",; ", key=text.count)
    return Table(str(path), _sentences(file, separator, data.labels is not None))


def _sentences(file: TextFile, separator: str | None, are_numbered: bool) -> Rows:
    def is_word(line: _Line) -> bool:
        tag = line.fields[-1]
        return len(line.fields) > 1 and (is_tag(tag) or (are_numbered and tag.isdigit()))

    columns = word_column = None
    for is_blank, group in groupby(_lines(file, separator), key=lambda line: not line.fields):
        lines = [] if is_blank else list(group)
        while lines and not is_word(lines[0]) and lines[0].fields[0].startswith("#"):
            del lines[0]  # a comment
        if not lines:
            continue
        columns = columns or len(lines[0].fields)
        for line in lines:
            if not is_word(line) or len(line.fields) != columns:
                raise UsageError(f"{file.path}, line {line.number}: {_fault(line, columns)}")
        if word_column is None:  # CoNLL-U and GermEval number a sentence's words
            word_column = int(
                columns > 2 and all(line.fields[0] == str(n) for n, line in enumerate(lines, 1))
            )
        words = [line.fields[word_column] for line in lines]
        yield lines[0].number, {"tokens": words, "tags": [line.fields[-1] for line in lines]}


def _lines(file: TextFile, separator: str | None) -> Iterator[_Line]:
    """Those under any header. One that ends a sentence has no fields."""
    head = (_fields(line, separator) for line in islice(file, HEAD_LINES))
    header = 0
    for number, fields in enumerate(head, 1):
        if fields[1:] and is_tag(fields[-1]):
            break
        if fields[1:] and _HEADER.fullmatch(fields[-1]):
            header = number
    for number, line in islice(enumerate(file, 1), header, None):
        is_break = line.startswith("-DOCSTART-") or re.fullmatch(CODE_FENCE, line.rstrip("\n"))
        yield _Line(number, [] if is_break else _fields(line, separator))


def _fields(line: str, separator: str | None) -> list[str]:
    line = line.rstrip("\n")
    if separator and separator not in " \t":
        cells = [cell.strip(" \t") for cell in next(csv.reader([line], delimiter=separator[0]), [])]
        return cells if any(cells) else []
    return re.findall(r"[^ \t]+", line)  # a word can be a no-break space


def _fault(line: _Line, columns: int) -> str:
    last = line.fields[-1][:60]
    if len(line.fields) == 1:
        return f'"{last}" stands alone. Write a word and its tag, with a space or a tab between.'
    if not is_tag(last):
        remedy = "List the numbers' tags, from 0 up, as data.labels." if last.isdigit() else ""
        return f'it ends in "{last}", which is no tag such as O, B-PER or I-PER. {remedy}'.strip()
    return (
        f"it has {len(line.fields)} columns, and the first word has {columns}. Give each word a "
        "line of its own, with no space in it."
    )
