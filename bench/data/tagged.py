"""A run's examples, where the task is tagging."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from textwrap import shorten

from textsiege.bench.config.schema import Config, DataConfig
from textsiege.bench.data.classes import Classes
from textsiege.bench.data.conll import read_tagged_table
from textsiege.bench.data.dataset import (
    Dataset,
    dataset_name,
    example_id,
    held_out,
    leaks,
    sampled,
    with_commit,
    with_parts,
)
from textsiege.bench.data.harvest import Harvest, with_its_keys
from textsiege.bench.data.lexicons import lexicon_of
from textsiege.bench.data.protection import columns_of, protected
from textsiege.bench.data.sentences import Sentence, sentences_of
from textsiege.bench.data.set_parts import about_test_set, further_columns, parts_of_set
from textsiege.bench.data.sources import read_split
from textsiege.bench.data.unused_keys import ENTITY_KEYS, refuse_unused
from textsiege.bench.data.word_rows import by_sentence
from textsiege.core.entities import UNTYPED, Entity, as_answer, flattened
from textsiege.core.errors import MissingSplit, UsageError, listed_names, plural
from textsiege.core.examples import Example
from textsiege.tasks.classification.task import MIN_WORDS
from textsiege.tasks.tagging.task import Tagging

MAX_SHOWN = 300  # characters of a sentence


def load_tagged(config: Config, emits_tags: bool, warn: Callable[[str], None]) -> Dataset:
    """`emits_tags` is whether any defender does, and so cannot give an entity of every shape."""
    data, task = config.data, config.task
    assert isinstance(task, Tagging)
    needs_flat = emits_tags and not task.flatten
    harvest = Harvest()
    commits: dict[str, str] = {}
    caveats: list[str] = []
    applied: set[str] = set()  # of ENTITY_KEYS

    def read(
        source: DataConfig, role: str, title: str, warn: Callable[[str], None] = warn
    ) -> list[Sentence]:
        nonlocal commits
        tables = read_split(source, role, warn, read_tagged_table)
        commits = with_commit(commits, source, tables[0].commit, title)
        further = columns_of(task) if source is data and role == "test" else further_columns(source)
        sentences = []
        for table in harvest.watching(tables) if role == "train" else tables:
            table, keys = with_its_keys(table, source) if role == "train" else (table, source)
            reading = sentences_of(by_sentence(table, keys), keys, further)
            sentences += reading.sentences
            applied.update(reading.keys)
            if empty := reading.empty_words:
                count = plural(len(empty), "line")
                warn(f"left out {count} with no word. The first is in the sentence at {empty[0]}.")
                caveats.append(f"{count} of the {title} data had no word, and did not count.")
        if not sentences:
            raise UsageError(f"{tables[0].origin} has no sentence. Add some.")
        if needs_flat:
            _refuse_what_tags_cannot_hold(sentences)
        return sentences

    # A ready tagger's training data is read too, if it is named, to tell which words are unseen.
    roles = [
        "test",
        *["train"] * bool(config.trains or data.train),
        *["validation"] * bool(data.validation),
    ]
    splits = {role: read(data, role, role) for role in roles}
    if data.source and "train" not in splits:
        with suppress(MissingSplit):
            splits["train"] = read(data, "train", "train")
    added = [
        sentence
        for file in config.more_train
        for sentence in read(replace(data, source=None, train=file), "train", "train")
    ]
    refuse_unused(data, ENTITY_KEYS, applied)
    sets = {}
    for number, source in enumerate(config.test_sets):
        with about_test_set(source, number, warn) as warn_of:
            applied.clear()
            sets[str(source.name)] = read(source, "test", str(source.name), warn_of)
            refuse_unused(source, ENTITY_KEYS, applied)
    types = _spellings([*splits.values(), added])
    for role in ("test", "train") if config.trains else ("test",):
        if not any(sentence.entities for sentence in splits[role]):
            raise UsageError(f"the {role} data has no entity. Name its tags' column as data.label.")
    every_type = _spellings([*splits.values(), added, *sets.values()])
    if UNTYPED in every_type and len(every_type) > 1:
        raise UsageError(
            "only some of the data's tags have a type. Write all as B-PER, or all as B."
        )
    test, whole_train, given = (
        _examples(splits.get(role, []), types) for role in ("test", "train", "validation")
    )
    train, validation = held_out(whole_train, given)
    train = sorted(sorted(train)[: data.max_train] + _examples(added, types))
    lexicon = lexicon_of([*test, *whole_train, *given], train, given or test)
    names = tuple(sorted(types.values()))
    task = replace(task, classes=names, lexicon=lexicon)
    test = [
        each._replace(spans=protected(each.text, 0, sentence.cells, task, sentence.place)[1])
        for each, sentence in zip(test, splits["test"], strict=True)
    ]
    test_sets = {name: _examples(sentences, types) for name, sentences in sets.items()}
    doubts = [*leaks(train, validation if config.trains else [], test)]
    doubts += [
        f"{name}: {leak}" for name, each in test_sets.items() for leak in leaks(train, [], each)
    ]
    if UNTYPED in types:
        doubts.append("The data's entities have no type, so only their boundaries are scored.")
    for doubt in doubts:
        warn(doubt)
    caveats += doubts
    eligible = [each for each in test if task.is_target(each) and task.is_sampled(each, 0)]
    if not eligible:
        raise UsageError(f"no test sentence has an entity and {MIN_WORDS} or more words. Add some.")
    caveats.append(
        f"The sample is drawn from the {len(eligible):,} of {len(test):,} test sentences that have "
        f"an entity and {MIN_WORDS} or more words."
    )
    dataset = Dataset(
        dataset_name(data),
        Classes(names),
        train if config.trains else [],
        validation if config.trains else [],
        test,
        sampled(eligible, data),
        attack_field=0,
        columns=["tokens", "entities"],
        caveats=caveats,
        task=task,
        commits=commits,
        harvest=harvest,
    )
    for source, name in zip(config.test_sets, sets, strict=True):
        cells = [sentence.cells for sentence in sets[name]]
        dataset = with_parts(dataset, parts_of_set(source, test_sets[name], cells))
    return dataset


def first_sentences(dataset: Dataset) -> list[str]:
    """Lines that show how the test split was read, so that a wrong column is seen at once."""
    shown = {"First sentence": dataset.test[0]}
    if not dataset.test[0].label:
        shown["First with an entity"] = next(each for each in dataset.test if each.label)
    return [
        f"{title}: {shorten(dataset.task.show(each.label, str(each.text)), MAX_SHOWN)}"
        for title, each in shown.items()
    ]


def check_types(
    dataset: Dataset, found: Sequence[str], model: str, warn: Callable[[str], None]
) -> None:
    """Types are matched by name, in any letter case."""
    ours, theirs = (
        {each.casefold(): each for each in side} for side in (dataset.classes.names, found)
    )
    if UNTYPED in ours or (len(ours) == 1 and theirs.keys() == {UNTYPED}):
        return
    types = listed_names(dataset.classes.names)
    both = f"{model} finds {listed_names(found)}, and the data has {types}"
    if ours.keys().isdisjoint(theirs):
        raise UsageError(f"{both}. Rename the data's types, or give a function that renames them.")
    if ours.keys() != theirs.keys():
        warn(f"{both}. An entity of a type that only one has counts as a mistake.")


def _spellings(splits: list[list[Sentence]]) -> dict[str, str]:
    """The commonest spelling of each type, by its lower case."""
    counts = Counter(
        each.type for split in splits for sentence in split for each in sentence.entities
    )
    return {type.casefold(): type for type in sorted(counts, key=lambda type: (counts[type], type))}


def _examples(sentences: list[Sentence], types: dict[str, str]) -> list[Example]:
    examples = []
    copies = Counter[str]()
    for _, text, entities, _ in sentences:
        respelt = (Entity(spans, types.get(type.casefold(), type)) for spans, type in entities)
        examples.append(Example(example_id(text, copies[text]), text, as_answer(respelt)))
        copies[text] += 1
    return examples


def _refuse_what_tags_cannot_hold(sentences: list[Sentence]) -> None:
    for place, _, entities, _ in sentences:
        if len(flattened(entities)) < len(set(entities)):
            raise UsageError(
                f"{place} has entities that overlap or have a gap, which tags cannot hold. Use the "
                'defender "generative". Or set task.flatten = true: a tagger then learns those '
                "that it can, and is still scored on all."
            )
