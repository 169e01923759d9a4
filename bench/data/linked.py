"""A run's examples, where the task is linking."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from textsiege.bench.config.schema import Config, DataConfig
from textsiege.bench.errors import UsageError, plural
from textsiege.bench.keys import content_key
from textsiege.core.examples import Example
from textsiege.core.knowledge import Knowledge
from textsiege.core.spans import Spans, occurrences, stands_alone
from textsiege.core.tasks.linking import Linking
from textsiege.core.text import Text, field_of

from .classes import Classes
from .column_names import ACRONYMS, is_blank
from .dataset import Dataset, dataset_name, example_id, held_out, leaks, sampled, with_parts
from .harvest import Harvest
from .knowledge_files import PlacedRow, cell_text, column_among, placed_rows, read_knowledge
from .protection import pattern_spans, spans_in, with_markers
from .rows import MAX_CHARACTERS, column_called
from .set_parts import further_columns, in_group, parts_of_set

GOLDS = ("gold", "label", "entity_id", "long_form", "id")
NEIGHBOURS = 8  # distinct mentions, on either side
OUTPUTS = ("wrong", "right")  # of a ranker, for one candidate


def load_linked(config: Config, learns: bool, warn: Callable[[str], None]) -> Dataset:
    """`learns` is whether any defender needs training data. The others take it if it is given."""
    data = config.data
    assert isinstance(config.task, Linking)
    knowledge = read_knowledge(config.task, warn)
    task = replace(config.task, knowledge=knowledge, classes=OUTPUTS)

    def read(source: DataConfig, role: str) -> list[Example]:
        return _examples(placed_rows(source, role, warn), source, task)

    test = read(data, "test")
    train = read(data, "train") if learns or (config.trains and (data.train or data.source)) else []
    validation = read(data, "validation") if config.trains and data.validation else []
    train, validation = held_out(train, validation)
    train = train[: data.max_train]
    harvest = Harvest()
    for file in config.more_train:
        rows = placed_rows(replace(data, source=None, train=file), "train", warn)
        train += _examples(rows, data, task)
        for _, row in rows:
            harvest.note(row)
    caveats = _caveats(test, train, knowledge)
    if knowledge.of_acronyms:  # a mention, unlike a sentence, is expected to recur
        caveats += leaks(train, validation, test)
    for caveat in caveats:
        warn(caveat)
    if not knowledge.of_acronyms:
        test = [in_group(content_key(field_of(each.text, 0)), each) for each in test]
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
        caveats,
        task=task,
        harvest=harvest,
    )
    for source in config.test_sets:
        rows = placed_rows(source, "test", warn)
        columns = {name: _column(rows, name) for name in further_columns(source)}
        cells = [{name: columns[name][n] for name in columns} for n in range(len(rows))]
        dataset = with_parts(dataset, parts_of_set(source, _examples(rows, source, task), cells))
    return dataset


def _examples(rows: list[PlacedRow], data: DataConfig, task: Linking) -> list[Example]:
    assert task.knowledge is not None
    of_acronyms = task.knowledge.of_acronyms
    usual = ("text", "sentence") if of_acronyms else ("mention", "text")
    texts = [_filled(row, [data.text] if data.text else usual, place) for place, row in rows]
    mentions = [] if of_acronyms else _with_contexts(rows, list(map(cell_text, texts)), data, task)
    examples = []
    copies = Counter[Text]()
    for number, (place, row) in enumerate(rows):
        gold = cell_text(_filled(row, [data.label] if data.label else GOLDS, place))
        text: Text
        if of_acronyms:
            gold = gold.lower()
            spans = _acronym_spans(texts[number], gold, row, task, place)
            text = with_markers(texts[number], [spans[0]], [], place)
        else:
            text = mentions[number]
            spans = tuple(sorted(pattern_spans(field_of(text, 0), task)))
        examples.append(Example(example_id(text, copies[text]), text, gold, spans))
        copies[text] += 1
    return examples


def _filled(row: dict[str, Any], names: Sequence[str], place: str) -> str:
    cell = row[column := column_among(row, names, place)]
    if is_blank(cell) or isinstance(cell, list | dict) or len(str(cell)) > MAX_CHARACTERS:
        raise UsageError(
            f'{place} has {cell!r:.40} as "{column}". Give one text, or remove the row.'
        )
    return cell if isinstance(cell, str) else cell_text(cell)


def _column(rows: list[PlacedRow], name: str) -> list[str]:
    return [cell_text(row[column_called(name, list(row), place)]) for place, row in rows]


def _acronym_spans(text: str, gold: str, row: dict[str, Any], task: Linking, place: str) -> Spans:
    """The acronym, and then its repeats, and the gold where the sentence spells it out."""
    column = column_among(row, ["span", *ACRONYMS], place)
    if not (found := spans_in(row[column], text, f'{place}: "{column}"')):
        raise UsageError(f'{place}: "{column}" is empty or not in the text. Give [start, end].')
    repeats = (
        each for each in occurrences(text[slice(*found[0])], text) if stands_alone(each, text)
    )
    others = {*repeats, *occurrences(gold, text), *pattern_spans(text, task)} - {found[0]}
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
    def unlisted(examples: list[Example]) -> list[str]:
        if knowledge.of_acronyms:
            return [
                each.label for each in examples if each.label not in knowledge.long_forms(each.text)
            ]
        return [each.label for each in examples if each.label not in knowledge.entries]

    if len(golds := unlisted(test)) == len(test):
        raise UsageError(
            f'no test gold is in task.candidates. The first is "{test[0].label[:60]}".'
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
