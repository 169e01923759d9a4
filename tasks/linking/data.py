"""Mentions with their entries' ids, or sentences with an acronym and its long form."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from textsiege.core.errors import UsageError, plural
from textsiege.core.examples import Example
from textsiege.core.hashing import stable_hash
from textsiege.core.spans import Spans, occurrences, stands_alone
from textsiege.core.text import Text, field_of
from textsiege.tasks.data.base import TaskData
from textsiege.tasks.data.classes import Classes
from textsiege.tasks.data.dataset import DataRequest, Dataset, Split, in_group
from textsiege.tasks.data.delimited import refuse_swallowed_rows
from textsiege.tasks.data.loading import load_dataset
from textsiege.tasks.data.protection import add_markers, column_spans, pattern_spans
from textsiege.tasks.data.table import (
    MAX_CHARACTERS,
    Row,
    Table,
    Warn,
    is_blank,
    pick_cells,
    place_of,
)
from textsiege.tasks.linking.knowledge import OR, Knowledge, golds_in
from textsiege.tasks.linking.knowledge_files import (
    ACRONYMS,
    cell_items,
    cell_text,
    filled_rows,
    first_column,
    read_knowledge,
)
from textsiege.tasks.linking.task import Linking, is_editable

GOLDS = ("gold", "label", "entity_id", "long_form", "id")
NEIGHBOURS = 8  # distinct mentions, on either side
OUTPUTS = ("wrong", "right")  # of a ranker, for one candidate


class LinkingData(TaskData[Linking]):
    config_keys = ("text_pair", "ignore_labels")

    @property
    def knowledge(self) -> Knowledge:
        assert self.task.knowledge is not None
        return self.task.knowledge

    def load(self, request: DataRequest) -> Dataset:
        knowledge = read_knowledge(self.task, request.warn)
        return load_dataset(replace(self.task, knowledge=knowledge), request)

    def describe(self, dataset: Dataset) -> list[str]:
        entries = self.knowledge.entries
        kinds = ("acronyms", "long forms") if self.knowledge.of_acronyms else ("entries", "names")
        names = sum(map(len, entries.values()))
        return [f"Task: linking, to {len(entries):,} {kinds[0]} with {names:,} {kinds[1]}."]

    def is_sampled(self, example: Example, attack_field: int) -> bool:
        if self.knowledge.of_acronyms:
            return len(self.knowledge.long_forms(example.text)) > 1
        is_first = example.id not in (self.task.repeats or ())
        return is_first and any(map(is_editable, field_of(example.text, 0).split()))

    def for_training(self, examples: Sequence[Example]) -> list[Example]:
        return [each for each in examples if self.knowledge.of_acronyms or self._is_listed(each)]

    def _is_listed(self, example: Example) -> bool:
        knowledge = self.knowledge
        listed = knowledge.long_forms(example.text) if knowledge.of_acronyms else knowledge.entries
        return any(gold in listed for gold in golds_in(example.label))

    def needs_train(self, request: DataRequest) -> bool:
        data = request.data
        return request.trains and bool(request.needs_labels or data.train or data.source)

    def read_split(self, tables: list[Table], request: DataRequest, extra: Sequence[str]) -> Split:
        data, of_acronyms = request.data, self.knowledge.of_acronyms
        if data.text_pair and of_acronyms:
            raise UsageError("data.text_pair is for a mention's context, and not an acronym's.")
        found = filled_rows(tables)
        present = list(dict.fromkeys(name for *_, cells in found for name in cells))
        first = place_of(*found[0][:2])
        usual = ("text", "sentence") if of_acronyms else ("mention", "text")
        text_column = first_column(present, [data.text] if data.text else usual, first, "data.text")
        column = first_column(present, [data.label] if data.label else GOLDS, first, "data.label")
        ignored = set(map(cell_text, data.ignore_labels or ()))
        rows = []
        left_out = defaultdict[str, list[str]](list)  # their places, by cause
        for origin, position, cells in found:
            text, gold, place = (
                cells.get(text_column),
                cells.get(column),
                place_of(origin, position),
            )
            if is_blank(text) or not any(map(cell_text, cell_items(gold))):
                left_out["lacked a text or a gold"].append(place)
            elif cell_text(gold) in ignored:
                left_out["had an ignored label"].append(place)
            elif isinstance(text, list | dict) or isinstance(gold, dict):
                raise UsageError(f"{place} has several values as its text or gold. Give one text.")
            elif len(str(text)) + len(str(gold)) > MAX_CHARACTERS:
                raise UsageError(f"{place} has over {MAX_CHARACTERS:,} characters. Shorten it.")
            else:
                cells |= pick_cells(cells, extra, place)
                text = cell_text(text) if isinstance(text, float) else str(text)
                rows.append(Row(origin, position, text, self._label(gold), cells))
        for cause, places in left_out.items():
            if not rows:
                raise UsageError(f'{places[0]} {cause}, and no row is left. Fill in "{column}".')
            request.warn(f"left out {plural(len(places), 'row')} that {cause}, first {places[0]}.")
        refuse_swallowed_rows(tables[0], rows, data)
        if not of_acronyms:
            rows = [row._replace(text=cell_text(row.text)) for row in rows]
            if data.text_pair or self.task.document:
                rows = _add_contexts(rows, data.text_pair, self.task.document)
        counts = Counter({cause: len(places) for cause, places in left_out.items()})
        return Split(rows, ["text", "gold"], counts)

    def _label(self, cell: Any) -> str:
        """A list, or a cell with bars, holds several golds, unless an id has a bar in it."""
        if (label := cell_text(cell)) not in self.knowledge.entries:
            label = OR.join(sorted(set(map(cell_text, cell_items(cell))) - {""}))
        return label.lower() if self.knowledge.of_acronyms else label

    def match_outputs(
        self,
        dataset: Dataset,
        outputs: Sequence[str],
        model: str,
        warn: Warn,
        is_multi_label: bool = False,
    ) -> None:
        """A linker ranks candidates, and has no output for a class."""

    def find_classes(self, splits: Mapping[str, Split], request: DataRequest) -> Classes:
        return Classes(OUTPUTS)

    def protect(self, row: Row, answer: str, attack_field: int) -> tuple[Text, Spans]:
        """The marked acronym, and then its repeats, and the gold where the text spells it out."""
        if not self.knowledge.of_acronyms:
            return super().protect(row, answer, attack_field)
        text = str(row.text)
        column = first_column(list(row.cells or ()), ["span", *ACRONYMS], row.place)
        if not (found := column_spans(row, column, 0)):
            message = f'{row.place}: "{column}" is empty or not in the text. Give [start, end].'
            raise UsageError(message, code="missing-span")
        repeats = (n for n in occurrences(text[slice(*found[0])], text) if stands_alone(n, text))
        spelt_out = (span for gold in golds_in(answer) for span in occurrences(gold, text))
        others = {*repeats, *spelt_out, *pattern_spans(text, self.task)} - {found[0]}
        return add_markers(text, found[:1], [], row.place), (found[0], *sorted(others))

    @property
    def warns_of_leaks(self) -> bool:
        return self.knowledge.of_acronyms  # a mention, unlike a sentence, is expected to recur

    def finish(
        self, dataset: Dataset, examples: Mapping[str, list[Example]], request: DataRequest
    ) -> Dataset:
        of_acronyms = self.knowledge.of_acronyms
        dataset = dataset.with_caveats(self._unlisted_golds(dataset), request.warn)
        if not of_acronyms:
            test = [in_group(stable_hash(field_of(each.text, 0)), each) for each in dataset.test]
            firsts = {field_of(each.text, 0): each.id for each in sorted(test, reverse=True)}
            repeats = frozenset(each.id for each in test) - set(firsts.values())
            caveat = (
                f"The test split has {len(firsts):,} distinct mentions. Each is one draw in "
                "Clean%'s interval and tests, and is attacked once at most."
            )
            task = replace(self.task, repeats=repeats)
            dataset = replace(dataset.with_caveats([caveat]), test=test, task=task)
        if not any(self.is_sampled(example, 0) for example in dataset.test):
            lack = "several long forms" if of_acronyms else "a word of 4 letters to edit"
            message = f"no test example has {lack}. Check the data and task.candidates."
            raise UsageError(message, code="empty-sample")
        return dataset

    def _unlisted_golds(self, dataset: Dataset) -> list[str]:
        test, caveats = dataset.test, []
        golds = [each.label for each in test if not self._is_listed(each)]
        if len(golds) == len(test):
            raise UsageError(
                f'no test gold is in task.candidates. The first is "{golds[0][:60]}". '
                "If that is another column, name the golds' as data.label.",
                code="unlisted-golds",
            )
        if golds:
            caveats.append(
                f"{len(golds):,} of {len(test):,} test golds are in no entry, and count as "
                f'mistakes. One is "{min(golds)[:60]}".'
            )
        if count := len(dataset.train) - len(self.for_training(dataset.train)):
            rows = plural(count, "training row")
            caveats.append(f"{rows} had a gold in no entry, and did not count.")
        return caveats


def _add_contexts(rows: list[Row], context: str | None, document: str | None) -> list[Row]:
    """Pair each mention with its context, and under that the nearest others of its document."""

    def cell(row: Row, column: str | None) -> str:
        return cell_text(pick_cells(row.cells or {}, [column], row.place)[column]) if column else ""

    indices = defaultdict[str, dict[Text, int]](dict)  # of each document's distinct mentions
    for row in rows:
        own = indices[cell(row, document)]
        own.setdefault(row.text, len(own))
    mentions = {name: list(map(str, own)) if document else [] for name, own in indices.items()}
    paired = []
    for row in rows:
        name = cell(row, document)
        at, every = indices[name][row.text], mentions[name]
        near = every[max(0, at - NEIGHBOURS) : at] + every[at + 1 : at + 1 + NEIGHBOURS]
        paired.append(row._replace(text=(str(row.text), "\n".join([cell(row, context), *near]))))
    return paired
