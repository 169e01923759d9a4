"""From a row for each word to a row for each sentence: which column holds what."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, dropwhile, groupby, islice, pairwise
from typing import NamedTuple

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.data.column_names import called, columns_named
from textsiege.bench.data.headers import HEAD_ROWS
from textsiege.bench.data.remedies import option
from textsiege.bench.data.set_parts import further_columns
from textsiege.bench.data.table import Rows, Table, written_list
from textsiege.core.entities import OUTSIDE, is_io_scheme, is_tag, split_tag
from textsiege.core.errors import UsageError, listed_names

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


def by_sentence(table: Table, data: DataConfig) -> Table:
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
    return replace(table, rows=sentence_rows(lines, names, table.origin, data))


def _holds_several(cell: object) -> bool:
    if isinstance(cell, str):
        return " " in cell.strip() or written_list(cell) is not None
    return isinstance(cell, list | dict)


def sentence_rows(lines: list[Line], names: Sequence[str], origin: str, data: DataConfig) -> Rows:
    """`names` has one for each column, which is empty where it has none."""
    plain = [each for _, each in lines if len(each) == len(names) and not each[0].startswith("#")]
    columns = _Columns(origin, names, list(zip(*plain, strict=True)) or [()] * len(names), data)
    word, tag, sentence = columns.word, columns.tag, columns.sentence
    blocks = (run for has_words, run in groupby(lines, lambda line: bool(line.fields)) if has_words)
    runs = list(filter(None, map(columns.checked, blocks)))
    if sentence is not None:
        runs = list(_by_id(list(chain.from_iterable(runs)), sentence))
    elif len(runs) == 1:
        columns.refuse_unnamed_ids()
    further = called(names, *map(str.lower, further_columns(data)))
    for run in runs:
        yield (
            run[0].number,
            {name: run[0].fields[names.index(name)] for name in further}
            | {data.text or "tokens": [line.fields[word] for line in run]}
            | {data.label or "tags": [line.fields[tag] for line in run]},
        )


def _by_id(lines: list[Line], column: int) -> Iterator[list[Line]]:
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
    """Each role goes to the column that the user or the header names, or to its only candidate."""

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
            return self._named("label", self.data.label)
        named = self._matching(TAG_NAME)
        word = self._named("text", self.data.text) if self.data.text else None
        among = named or [place for place in range(len(self.names)) if place != word]
        found = [place for place in among if _holds_entities(self.counts[place])]
        if found[1:]:
            raise self._ambiguous("label", "tags", found)
        return found[0] if found else among[-1]  # which is checked line by line

    @cached_property
    def word(self) -> int:
        if self.data.text:
            if (place := self._named("text", self.data.text)) == self.tag:
                raise UsageError(f"data.text and data.label are one column of {self.origin}.")
            return place
        others = [place for place in range(len(self.names)) if place != self.tag]
        if named := [place for place in self._matching(WORD_NAME) if place in others]:
            if named[1:]:
                raise self._ambiguous("text", "words", named)
            return named[0]
        # CoNLL has the word first, after any numbering.
        found = [
            place
            for place in others
            if place != self.sentence and not all(map(_NUMBER.fullmatch, self.counts[place]))
        ] or others[-1:]
        if not found or (found[1:] and _repeats(self.cells[found[0]])):
            raise self._ambiguous("text", "words", found[::-1] or [0])
        return found[0]

    @cached_property
    def sentence(self) -> int | None:
        found = self._matching(SENTENCE_NAME) if len(self.names) > 2 else []
        return next((place for place in found if self.names[place] != self.data.text), None)

    def checked(self, block: Iterable[Line]) -> list[Line]:
        """The words among some lines that stand together, less the comments above them."""
        run = list(dropwhile(lambda line: self._is_comment(line.fields), block))
        for number, fields in run:
            if fault := self._fault(fields):
                raise UsageError(f"{self.origin}, line {number}: {fault}")
        return run

    def refuse_unnamed_ids(self) -> None:
        """With no empty line, a column before the words that repeats itself parts the sentences."""
        for place in range(self.word):
            if place != self.tag and 1 < len(self.counts[place]) < len(self.cells[place]):
                roles = {place: "sentence_id", self.word: "word", self.tag: "tag"}
                names = [roles.get(n, f"column{n + 1}") for n in range(len(self.names))]
                raise UsageError(
                    f"{self.origin} has no empty line between its sentences, and no column "
                    f'"sentence_id". If column {place + 1} holds their ids, call it so, or add '
                    f"{option('columns', names)}."
                )

    @cached_property
    def _tags(self) -> set[str]:
        """Those of the column's values that are tags, where numbers or bare types may be."""
        found = set(self.counts[self.tag])
        is_plain = is_io_scheme(found) or all(map(str.isdecimal, found))
        return found if is_plain else set(filter(is_tag, found))

    def _is_comment(self, fields: Sequence[str]) -> bool:
        is_setting = fields[0] == "#" and "=" in fields  # as in "# sent_id = 1"
        return fields[0].startswith("#") and (is_setting or bool(self._fault(fields)))

    def _fault(self, fields: Sequence[str]) -> str | None:
        if len(fields) == 1:
            return (
                f'"{fields[0][:60]}" stands alone. Write a word and its tag, with a space or a tab '
                "between, or name what parts them as data.separator."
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
        return [place for place, own in enumerate(self.names) if name.fullmatch(own)]

    def _named(self, key: str, wanted: str) -> int:
        names = [name or str(number) for number, name in enumerate(self.names, 1)]
        if len(found := columns_named(names, wanted)) != 1:
            raise UsageError(
                f'data.{key}: {self.origin} has no one column "{wanted}". Choose from '
                f"{listed_names(names)}, or name its columns as data.columns."
            )
        return names.index(found[0])

    def _ambiguous(self, key: str, role: str, places: list[int]) -> UsageError:
        described = (
            f"column {place + 1} has {listed_names(list(self.counts[place]), 4)}"
            for place in sorted(places)
        )
        return UsageError(
            f"cannot tell which column of {self.origin} holds the {role}: {'; '.join(described)}. "
            f"Name it, as in {option(key, places[0] + 1)}."
        )


def _holds_entities(counts: Counter[str]) -> bool:
    """Most cells will do, so that a mistyped tag is then named by its line."""
    if counts.keys() <= {OUTSIDE}:
        return False
    tags = list(filter(is_tag, counts))
    is_of_tags = 2 * sum(map(counts.__getitem__, tags)) > counts.total() or is_io_scheme(counts)
    return is_of_tags and NOUN_CHUNKS.isdisjoint(split_tag(tag)[1] for tag in tags)


def _repeats(cells: Sequence[str]) -> bool:
    """Whether most cells are the one above them, as a sentence's id is and a word is not."""
    return 2 * sum(above == cell for above, cell in pairwise(cells)) > len(cells)
