"""A run's examples, where the task is linking."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

from textsiege.bench.config.schema import Config, DataConfig
from textsiege.bench.data.classes import Classes
from textsiege.bench.data.column_names import ACRONYMS, is_blank
from textsiege.bench.data.dataset import (
    Dataset,
    dataset_name,
    example_id,
    held_out,
    leaks,
    sampled,
    with_parts,
)
from textsiege.bench.data.harvest import Harvest, with_its_keys
from textsiege.bench.data.knowledge_files import (
    PlacedRow,
    cell_text,
    column_among,
    items_in,
    placed_rows,
    read_knowledge,
)
from textsiege.bench.data.protection import pattern_spans, spans_in, with_markers
from textsiege.bench.data.rows import MAX_CHARACTERS, column_called
from textsiege.bench.data.set_parts import about_test_set, further_columns, in_group, parts_of_set
from textsiege.bench.data.sources import read_split
from textsiege.core.errors import UsageError, plural
from textsiege.core.examples import Example
from textsiege.core.hashing import stable_hash
from textsiege.core.knowledge import OR, Knowledge, golds_in
from textsiege.core.spans import Spans, occurrences, stands_alone
from textsiege.core.text import Text, field_of
from textsiege.tasks.linking.task import Linking

GOLDS = ("gold", "label", "entity_id", "long_form", "id")
NEIGHBOURS = 8  # distinct mentions, on either side
OUTPUTS = ("wrong", "right")  # of a ranker, for one candidate


def load_linked(config: Config, learns: bool, warn: Callable[[str], None]) -> Dataset:
    """`learns` is whether any defender needs training data. The others take it if it is given."""
    data = config.data
    assert isinstance(config.task, Linking)
    knowledge = read_knowledge(config.task, warn)
    task = replace(config.task, knowledge=knowledge, classes=OUTPUTS)

    harvest = Harvest()
    left_out: list[str] = []

    def read(
        source: DataConfig, role: str, warn: Callable[[str], None] = warn
    ) -> tuple[list[Example], list[PlacedRow]]:
        if source.text_pair and knowledge.of_acronyms:
            raise UsageError("data.text_pair is for a mention's context, and not an acronym's.")
        tables = read_split(source, role, warn)
        if role == "train":
            first, source = with_its_keys(tables[0], source)
            tables = harvest.watching([first, *tables[1:]])
        rows = placed_rows(tables)
        present = list(dict.fromkeys(name for _, row in rows for name in row))
        usual = ("text", "sentence") if knowledge.of_acronyms else ("mention", "text")
        columns = (
            column_among(present, [source.text] if source.text else usual, rows[0][0], "data.text"),
            column_among(
                present, [source.label] if source.label else GOLDS, rows[0][0], "data.label"
            ),
        )
        rows, others = _labelled(rows, columns, source)
        for reason, places in others.items():
            left_out.append(f"{plural(len(places), f'{role} row')} {reason}, and did not count.")
            warn(f"{left_out[-1]} The first is {places[0]}.")
        return _examples(rows, columns, source, task), rows

    test, _ = read(data, "test")
    has_train = learns or (config.trains and (data.train or data.source))
    train = read(data, "train")[0] if has_train else []
    validation = read(data, "validation")[0] if config.trains and data.validation else []
    train, validation = held_out(train, validation)
    train = train[: data.max_train]
    for file in config.more_train:
        train += read(replace(data, source=None, train=file), "train")[0]
    sets = []
    for number, source in enumerate(config.test_sets):
        with about_test_set(source, number, warn) as warn_of:
            examples, rows = read(source, "test", warn_of)
            columns = {name: _column(rows, name) for name in further_columns(source)}
            cells = [{name: columns[name][n] for name in columns} for n in range(len(rows))]
            sets.append(parts_of_set(source, examples, cells))
    caveats = _caveats(test, train, knowledge)
    if knowledge.of_acronyms:  # a mention, unlike a sentence, is expected to recur
        caveats += leaks(train, validation, test)
    for caveat in caveats:
        warn(caveat)
    if not knowledge.of_acronyms:
        test = [in_group(stable_hash(field_of(each.text, 0)), each) for each in test]
        firsts = {field_of(each.text, 0): each.id for each in sorted(test, reverse=True)}
        task = replace(task, repeats=frozenset(each.id for each in test) - {*firsts.values()})
        caveats.append(
            f"The test split has {len(firsts):,} distinct mentions. Each is one draw in Clean%'s "
            "interval and tests, and is attacked once at most."
        )
    if not (eligible := [example for example in test if task.is_sampled(example, 0)]):
        lack = "several long forms" if knowledge.of_acronyms else "a word of 4 letters to edit"
        raise UsageError(f"no test example has {lack}. Check the data and task.candidates.")
    splits = sorted(train), validation, test, sampled(eligible, data)
    dataset = Dataset(
        dataset_name(data),
        Classes(OUTPUTS),
        *splits,
        0,
        ["text", "gold"],
        left_out + caveats,
        task=task,
        harvest=harvest,
    )
    return reduce(with_parts, sets, dataset)


def _labelled(
    rows: list[PlacedRow], columns: tuple[str, str], data: DataConfig
) -> tuple[list[PlacedRow], dict[str, list[str]]]:
    """The rows with a text and a gold, and the places of the others by why they are left out."""
    ignored = set(map(cell_text, data.ignore_labels or ()))
    kept = []
    others = defaultdict[str, list[str]](list)
    for place, row in rows:
        text, gold = map(row.get, columns)
        if is_blank(text) or not any(map(cell_text, items_in(gold))):
            others["lacked a text or a gold"].append(place)
        elif cell_text(gold) in ignored:
            others["had an ignored label"].append(place)
        elif isinstance(text, list | dict) or isinstance(gold, dict):
            raise UsageError(f"{place} has several values as its text or gold. Give one text.")
        elif len(str(text)) + len(str(gold)) > MAX_CHARACTERS:
            raise UsageError(f"{place} has over {MAX_CHARACTERS:,} characters. Shorten it.")
        else:
            kept.append((place, row))
    if not kept:
        reason, [place, *_] = others.popitem()
        raise UsageError(f'{place} {reason}, and no row is left. Fill in "{columns[1]}".')
    return kept, others


def _examples(
    rows: list[PlacedRow], columns: tuple[str, str], data: DataConfig, task: Linking
) -> list[Example]:
    assert task.knowledge is not None
    of_acronyms = task.knowledge.of_acronyms
    texts = [row[columns[0]] for _, row in rows]
    mentions = [] if of_acronyms else _with_contexts(rows, list(map(cell_text, texts)), data, task)
    examples = []
    copies = Counter[Text]()
    for number, (place, row) in enumerate(rows):
        label = _label(row[columns[1]], task.knowledge)
        text: Text
        if of_acronyms:
            label = label.lower()
            spans = _acronym_spans(str(texts[number]), label, row, task, place)
            text = with_markers(str(texts[number]), [spans[0]], [], place)
        else:
            text = mentions[number]
            spans = tuple(sorted(pattern_spans(field_of(text, 0), task)))
        examples.append(Example(example_id(text, copies[text]), text, label, spans))
        copies[text] += 1
    return examples


def _label(cell: Any, knowledge: Knowledge) -> str:
    """A list, or a cell with bars, holds several golds, unless an id has a bar in it."""
    if (whole := cell_text(cell)) in knowledge.entries:
        return whole
    return OR.join(sorted(set(map(cell_text, items_in(cell))) - {""}))


def _column(rows: list[PlacedRow], name: str) -> list[str]:
    return [cell_text(row[column_called(name, list(row), place)]) for place, row in rows]


def _acronym_spans(text: str, label: str, row: dict[str, Any], task: Linking, place: str) -> Spans:
    """The acronym, and then its repeats, and the gold where the sentence spells it out."""
    column = column_among(list(row), ["span", *ACRONYMS], place)
    if not (found := spans_in(row[column], text, f'{place}: "{column}"')):
        raise UsageError(f'{place}: "{column}" is empty or not in the text. Give [start, end].')
    repeats = (
        each for each in occurrences(text[slice(*found[0])], text) if stands_alone(each, text)
    )
    spelt_out = (span for gold in golds_in(label) for span in occurrences(gold, text))
    others = {*repeats, *spelt_out, *pattern_spans(text, task)} - {found[0]}
    return found[0], *sorted(others)


def _with_contexts(
    rows: list[PlacedRow], mentions: list[str], data: DataConfig, task: Linking
) -> list[Text]:
    """Each with any context, and under that the nearest other mentions of its document."""
    if not (data.text_pair or task.document):
        return list(mentions)
    contexts = _column(rows, data.text_pair) if data.text_pair else [""] * len(rows)
    documents = _column(rows, task.document) if task.document else []
    places = defaultdict[str, dict[str, int]](dict)
    for document, mention in zip(documents, mentions, strict=False):
        places[document].setdefault(mention, len(places[document]))
    distinct = {document: list(own) for document, own in places.items()}
    for number, document in enumerate(documents):
        at, own = places[document][mentions[number]], distinct[document]
        near = own[max(0, at - NEIGHBOURS) : at] + own[at + 1 : at + 1 + NEIGHBOURS]
        contexts[number] = "\n".join([contexts[number], *near])
    return list(zip(mentions, contexts, strict=True))


def _caveats(test: list[Example], train: list[Example], knowledge: Knowledge) -> list[str]:
    def is_listed(example: Example) -> bool:
        listed = knowledge.long_forms(example.text) if knowledge.of_acronyms else knowledge.entries
        return any(gold in listed for gold in golds_in(example.label))

    def unlisted(examples: list[Example]) -> list[str]:
        return [each.label for each in examples if not is_listed(each)]

    if len(golds := unlisted(test)) == len(test):
        raise UsageError(
            f'no test gold is in task.candidates. The first is "{test[0].label[:60]}". '
            "If that is another column, name the golds' as data.label."
        )
    caveats = []
    if golds:
        caveats.append(
            f"{len(golds):,} of {len(test):,} test golds are in no entry, and count as mistakes. "
            f'One is "{min(golds)[:60]}".'
        )
    if not knowledge.of_acronyms and (count := len(unlisted(train))):
        caveats.append(
            f"{plural(count, 'training row')} had a gold in no entry, and did not count."
        )
    return caveats
