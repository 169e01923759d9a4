"""Files with a row for each word, such as CoNLL columns, as tables with a row for each sentence."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, dropwhile, groupby, islice, pairwise
from pathlib import Path
from statistics import mode
from typing import NamedTuple

from textsiege.core.errors import UsageError, listed_names
from textsiege.tasks.data.config import DataConfig
from textsiege.tasks.data.delimited import (
    DELIMITED_KEYS,
    DOUBLE_QUOTE,
    NO_QUOTE,
    Dialect,
    check_dialect,
)
from textsiege.tasks.data.files import CODE_FENCE, TextFile, file_format
from textsiege.tasks.data.formats import FORMATS, open_text, read_table
from textsiege.tasks.data.table import (
    HEAD_ROWS,
    Rows,
    Table,
    Warn,
    find_columns,
    parse_list,
    select_columns,
    set_option,
)
from textsiege.tasks.tagging.entities import OUTSIDE, is_io_scheme, is_tag, split_tag

CONLL_FORMATS = (".conll", ".conllu", ".bio", ".iob", ".iob2", ".bioes", ".bmes")
HEAD_LINES = 20
_SENTENCE_ROW = re.compile(r'(^|[,;\t])"?\[|[,;\t]"?((O|[BS]-\S+) (O|[BIES]-\S+)|([\w-]+ ){2,}O)\b')
WORD_NAME = re.compile(r"(word|token|form)s?", re.IGNORECASE)
TAG_NAME = re.compile(
    r"(ner?[ _-]?|bio[ _-]?|iob2?[ _-]?)?(tags?|labels?)|ner|bio|iob2?|entity", re.IGNORECASE
)
SENTENCE_NAME = re.compile(r"sent(ence)?[ _-]?(id|idx|index|no|num|number|#)?", re.IGNORECASE)
NOUN_CHUNKS = {"NP", "NC"}  # mark CoNLL-2003's column of chunks, in English and in German
_NUMBER = re.compile(r"(\d+([-.]\d+)*)?")


class Line(NamedTuple):
    number: int
    fields: tuple[str, ...]  # none between two sentences


def read_tagged_table(path: Path, data: DataConfig, warn: Warn) -> Table:
    """A file with a row for each sentence, or else CoNLL columns, whatever its ending."""
    kind = file_format(path)
    if path.is_dir() or (kind in FORMATS and kind not in (".csv", ".tsv")):
        return read_table(path, data, warn)
    file = open_text(path, data, warn)
    head = list(islice(file, HEAD_LINES))
    if kind in FORMATS and sum(bool(_SENTENCE_ROW.search(line)) for line in head) > len(head) // 3:
        return read_table(path, data, lambda _: None)
    check_dialect(data)
    separator = data.separator
    if kind == ".csv" and not separator and "".join(head).count("\t") < len(head) / 2:
        separator = max(",;| ", key=lambda each: sum(each in line for line in head))
    quote = data.quote or (DOUBLE_QUOTE if separator not in (None, " ", "\t") else None)
    return Table(str(path), _conll_rows(file, separator, quote, data), keys=DELIMITED_KEYS)


def _conll_rows(file: TextFile, separator: str | None, quote: str | None, data: DataConfig) -> Rows:
    texts = list(islice(file, HEAD_ROWS))
    if quote not in (None, NO_QUOTE) and not separator:
        separator = "\t" if "\t" in "".join(texts) else " "
    head = [_split_line(text, separator, quote) for text in texts]
    start = _header_end([list(filter(None, fields)) for fields in head], data)
    width = max(2, mode([len(each) for each in head[start:] if each and each[0] != "#"] or [2]))
    header = head[start - 1] if start else []
    if start and len(header) != width and "\t" in texts[start - 1].strip():
        header = _split_line(texts[start - 1], "\t", quote)  # a name may hold a space
        width = len(header)
    names = data.columns or (header if len(header) == width else [""] * width)
    lines = [
        Line(number, tuple(map(sys.intern, _split_line(text, separator, quote, len(names)))))
        for number, text in islice(enumerate(file, 1), start, None)
    ]
    yield from _sentence_rows(lines, names, str(file.path), data)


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
        is_known = find_columns(fields, *named) or any(
            name.fullmatch(each) for name in (WORD_NAME, TAG_NAME) for each in fields
        )
        # A word may be "label", but then its tag stands again below.
        recurs = any(other[-1:] == fields[-1:] and other != fields for other in head[number:])
        if is_known and not (recurs or is_tag(fields[-1]) or fields[-1].isdecimal()):
            end = number
    return end


def _split_line(line: str, separator: str | None, quote: str | None, width: int = 0) -> list[str]:
    """No fields at a sentence's end. Empty cells and spaces in words stay if `width` needs them."""
    line = line.rstrip("\n")
    if not line.strip(" \t") or line.startswith("-DOCSTART-") or re.fullmatch(CODE_FENCE, line):
        return []
    if separator and quote:
        cells = Dialect(separator, quote).split(line)
        return [cell.strip(" \t") for cell in cells] if any(map(str.strip, cells)) else []
    cells = [cell.strip(" ") for cell in line.rstrip(" \t").split("\t")]
    if separator == "\t" or (not separator and len(cells) == width):
        return cells
    fields = re.findall("[^ ]+" if separator else r"[^ \t]+", line)  # a no-break space is a word
    return ["", *fields] if len(fields) == width - 1 and line[0] in " \t" else fields


def group_words(table: Table, data: DataConfig) -> Table:
    """The table as it is, unless its rows are single words, as in simpletransformers."""
    head = list(islice(table.rows, HEAD_ROWS))
    rows = chain(head, table.rows)
    names = list(dict.fromkeys(name for _, row in head for name in row))
    others = [name for name in names if not SENTENCE_NAME.fullmatch(name)]
    of_sentences = sum(any(_holds_several(row.get(name)) for name in others) for _, row in head)
    if 2 * of_sentences >= len(head) or len(others) < 2:
        return replace(table, rows=rows)
    lines: list[Line] = []
    for position, row in rows:
        number = position if isinstance(position, int) else len(lines) + 1
        if lines and number > lines[-1].number + 1:
            lines.append(Line(number - 1, ()))  # a sheet's empty row
        cells = tuple("" if row.get(name) is None else str(row[name]).strip() for name in names)
        lines.append(Line(number, cells if any(cells) else ()))
    return replace(table, rows=_sentence_rows(lines, names, table.origin, data))


def _holds_several(cell: object) -> bool:
    if isinstance(cell, str):
        return " " in cell.strip() or parse_list(cell) is not None
    return isinstance(cell, list | dict)


def _sentence_rows(lines: list[Line], names: Sequence[str], origin: str, data: DataConfig) -> Rows:
    """`names` has an empty string for each column without a name."""
    plain = [each for _, each in lines if len(each) == len(names) and not each[0].startswith("#")]
    columns = _Columns(origin, names, list(zip(*plain, strict=True)) or [()] * len(names), data)
    word, tag, sentence = columns.word, columns.tag, columns.sentence
    blocks = (run for has_words, run in groupby(lines, lambda line: bool(line.fields)) if has_words)
    runs = list(filter(None, map(columns.check_block, blocks)))
    if sentence is not None:
        runs = list(_split_by_id(list(chain.from_iterable(runs)), sentence))
    elif len(runs) == 1:
        columns.refuse_unnamed_ids()
    extra = find_columns(names, *(name.lower() for name in (data.group, data.by) if name))
    for run in runs:
        yield (
            run[0].number,
            {name: run[0].fields[names.index(name)] for name in extra}
            | {data.text or "tokens": [line.fields[word] for line in run]}
            | {data.label or "tags": [line.fields[tag] for line in run]},
        )


def _split_by_id(lines: list[Line], column: int) -> Iterator[list[Line]]:
    """An id may stand on its sentence's first row alone."""
    run: list[Line] = []
    for line in lines:
        if run and line.fields[column] not in ("", run[0].fields[column]):
            yield run
            run = []
        run.append(line)
    if run:
        yield run


@dataclass(frozen=True)
class _Columns:
    """The index of the words, the tags and the sentence ids: as named, or the only candidate."""

    origin: str
    names: Sequence[str]
    cells: Sequence[Sequence[str]]  # of each column
    data: DataConfig

    @cached_property
    def counts(self) -> list[Counter[str]]:
        return list(map(Counter, self.cells))

    @cached_property
    def tag(self) -> int:
        if self.data.label:
            return self._select("label", self.data.label)
        named = self._matching(TAG_NAME)
        word = self._select("text", self.data.text) if self.data.text else None
        among = named or [index for index in range(len(self.names)) if index != word]
        found = [index for index in among if _holds_entities(self.counts[index])]
        if found[1:]:
            raise self._ambiguous("label", "tags", found)
        return found[0] if found else among[-1]  # which is checked line by line

    @cached_property
    def word(self) -> int:
        if self.data.text:
            if (index := self._select("text", self.data.text)) == self.tag:
                raise UsageError(f"data.text and data.label are one column of {self.origin}.")
            return index
        others = [index for index in range(len(self.names)) if index != self.tag]
        if named := [index for index in self._matching(WORD_NAME) if index in others]:
            if named[1:]:
                raise self._ambiguous("text", "words", named)
            return named[0]
        # CoNLL has the word first, after any numbering.
        found = [
            index
            for index in others
            if index != self.sentence and not all(map(_NUMBER.fullmatch, self.counts[index]))
        ] or others[-1:]
        if not found or (found[1:] and _repeats(self.cells[found[0]])):
            raise self._ambiguous("text", "words", found[::-1] or [0])
        return found[0]

    @cached_property
    def sentence(self) -> int | None:
        found = self._matching(SENTENCE_NAME) if len(self.names) > 2 else []
        return next((index for index in found if self.names[index] != self.data.text), None)

    def check_block(self, block: Iterable[Line]) -> list[Line]:
        """The lines of one block, without the comments above them."""
        run = list(dropwhile(lambda line: self._is_comment(line.fields), block))
        for number, fields in run:
            if problem := self._problem(fields):
                raise UsageError(f"{self.origin}, line {number}: {problem}", code="bad-row")
        return run

    def refuse_unnamed_ids(self) -> None:
        """With no empty line, a column before the words whose values repeat may be ids."""
        for index in range(self.word):
            if index != self.tag and 1 < len(self.counts[index]) < len(self.cells[index]):
                roles = {index: "sentence_id", self.word: "word", self.tag: "tag"}
                names = [roles.get(n, f"column{n + 1}") for n in range(len(self.names))]
                raise UsageError(
                    f"{self.origin} has no empty line between its sentences, and no column "
                    f'"sentence_id". If column {index + 1} holds their ids, call it so, or add '
                    f"{set_option('columns', names)}.",
                    code="ambiguous-column",
                )

    @cached_property
    def _tags(self) -> set[str]:
        """Those of the column's values that are tags, where numbers or bare types may be."""
        found = set(self.counts[self.tag])
        is_plain = is_io_scheme(found) or all(map(str.isdecimal, found))
        return found if is_plain else set(filter(is_tag, found))

    def _is_comment(self, fields: Sequence[str]) -> bool:
        is_setting = fields[0] == "#" and "=" in fields  # as in "# sent_id = 1"
        return fields[0].startswith("#") and (is_setting or bool(self._problem(fields)))

    def _problem(self, fields: Sequence[str]) -> str | None:
        if len(fields) == 1:
            return (
                f'"{fields[0][:60]}" stands alone. Write a word and its tag, with a space or a tab '
                "between, or name what separates them as data.separator."
            )
        if len(fields) != len(self.names):
            source = "data.columns names" if self.data.columns else "most lines have"
            return (
                f"it has {len(fields)} columns, and {source} {len(self.names)}. Give each word a "
                "line of its own, and put tabs between the columns if a word holds a space."
            )
        if (tag := fields[self.tag]) not in self._tags and not is_tag(tag):
            return (
                f'it has "{tag[:60]}" in column {self.tag + 1}, which is no tag such as O, B-PER '
                "or I-PER. Correct it, or name the tags' column as data.label."
            )
        return None

    def _matching(self, name: re.Pattern[str]) -> list[int]:
        return [index for index, own in enumerate(self.names) if name.fullmatch(own)]

    def _select(self, key: str, wanted: str) -> int:
        names = [name or str(number) for number, name in enumerate(self.names, 1)]
        if len(found := select_columns(names, wanted)) != 1:
            raise UsageError(
                f'data.{key}: {self.origin} has no one column "{wanted}". Choose from '
                f"{listed_names(names)}, or name its columns as data.columns."
            )
        return names.index(found[0])

    def _ambiguous(self, key: str, role: str, indices: list[int]) -> UsageError:
        described = (
            f"column {index + 1} has {listed_names(list(self.counts[index]), 4)}"
            for index in sorted(indices)
        )
        return UsageError(
            f"cannot tell which column of {self.origin} holds the {role}: {'; '.join(described)}. "
            f"Name it, as in {set_option(key, indices[0] + 1)}.",
            code="ambiguous-column",
        )


def _holds_entities(counts: Counter[str]) -> bool:
    """A majority of tags is enough, so that a mistyped one is then reported with its line."""
    if counts.keys() <= {OUTSIDE}:
        return False
    tags = list(filter(is_tag, counts))
    is_of_tags = 2 * sum(map(counts.__getitem__, tags)) > counts.total() or is_io_scheme(counts)
    return is_of_tags and NOUN_CHUNKS.isdisjoint(split_tag(tag)[1] for tag in tags)


def _repeats(cells: Sequence[str]) -> bool:
    """Whether most cells are the one above them, as a sentence's id is and a word is not."""
    return 2 * sum(above == cell for above, cell in pairwise(cells)) > len(cells)
