"""Sentences with their named entities."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from textwrap import shorten
from typing import Any, ClassVar

from textsiege.core.errors import UsageError, listed_names
from textsiege.core.examples import Example
from textsiege.core.hashing import stable_hash
from textsiege.core.lexicon import Lexicon, word_form
from textsiege.tasks.data.base import MIN_WORDS, TaskData
from textsiege.tasks.data.classes import Classes
from textsiege.tasks.data.config import DataConfig
from textsiege.tasks.data.dataset import DataRequest, Dataset, Split
from textsiege.tasks.data.demo import TRAVEL_NOTES
from textsiege.tasks.data.files import file_format
from textsiege.tasks.data.formats import FORMATS
from textsiege.tasks.data.sources import FileReader
from textsiege.tasks.data.table import Table, Warn
from textsiege.tasks.tagging.conll import CONLL_FORMATS, group_words, read_tagged_table
from textsiege.tasks.tagging.entities import (
    UNTYPED,
    Entities,
    Entity,
    as_answer,
    entities_in,
    flattened,
    words_in,
)
from textsiege.tasks.tagging.sentences import add_sentences
from textsiege.tasks.tagging.task import Tagging

MAX_SHOWN = 300  # characters of a sentence


class TaggingData(TaskData[Tagging]):
    config_keys = ("labels", "offsets")
    conditional_keys: ClassVar[Mapping[str, str]] = {
        "labels": "tags that are written as numbers",
        "offsets": "entities that are written as [start, end, type]",
    }
    reader = FileReader(read_tagged_table, (*FORMATS, *CONLL_FORMATS))
    reads_model_train = True  # to tell which words are unseen

    @staticmethod
    def recognises(data: DataConfig) -> bool:
        return data.source == TRAVEL_NOTES or file_format(Path(data.test or "")) in CONLL_FORMATS

    def describe(self, dataset: Dataset) -> list[str]:
        test = dataset.test
        shown = {"First sentence": test[0]}
        if not test[0].label:
            shown["First with an entity"] = next(filter(self.is_target, test))
        return [
            f"Task: tagging. The test split has {len(test):,} sentences and "
            f"{sum(len(each.label) for each in test):,} entities. "
            f"Types: {listed_names(dataset.classes.names)}.",
            *(
                f"{title}: {shorten(self.task.answers.show(each.label, str(each.text)), MAX_SHOWN)}"
                for title, each in shown.items()
            ),
        ]

    def match_outputs(
        self,
        dataset: Dataset,
        outputs: Sequence[str],
        model: str,
        warn: Warn,
        is_multi_label: bool = False,
    ) -> None:
        """Types are matched by name in any letter case, so they only need checking."""
        types = dataset.classes.names
        ours, theirs = ({each.casefold() for each in side} for side in (types, outputs))
        if ours == theirs or UNTYPED in ours or (len(ours) == 1 and theirs == {UNTYPED}):
            return
        both = f"{model} finds {listed_names(outputs)}, and the data has {listed_names(types)}"
        if ours.isdisjoint(theirs):
            message = f"{both}. Rename the data's types, or give a function that renames them."
            raise UsageError(message, code="unmatched-classes")
        warn(f"{both}. An entity of a type that only one has counts as a mistake.")

    def is_target(self, example: Example) -> bool:
        return bool(example.label)

    def is_sampled(self, example: Example, attack_field: int) -> bool:
        return len(words_in(str(example.text))) >= MIN_WORDS

    def as_row(self, text: str, label: Entities) -> dict[str, Any]:
        return {"tokens": words_in(text), "entities": label}

    def needs_train(self, request: DataRequest) -> bool:
        return bool(request.trains or request.data.train or request.data.source)

    def read_split(self, tables: list[Table], request: DataRequest, extra: Sequence[str]) -> Split:
        split = Split([], ["tokens", "entities"])
        for table in tables:
            add_sentences(
                split, group_words(table, request.data), request.data, extra, request.warn
            )
        for row in split.rows if request.emits_tags and not self.task.flatten else ():
            if len(flattened(row.label)) < len(set(row.label)):
                raise UsageError(
                    f"{row.origin}, line {row.position} has entities that overlap or have a gap, "
                    'which tags cannot hold. Use the defender "generative". Or set task.flatten = '
                    "true: a tagger then learns those that it can, and is still scored on all.",
                    code="nested-entities",
                )
        return split

    def find_classes(self, splits: Mapping[str, Split], request: DataRequest) -> Classes:
        """The entity types, each in its commonest letter case."""
        for role in ("test", "train") if request.trains else ("test",):
            if not any(row.label for row in splits[role].rows):
                message = f"the {role} data has no entity. Name its tags' column as data.label."
                raise UsageError(message, code="no-entities")
        rows = (row for split in splits.values() for row in split.rows)
        counts = Counter(entity.type for row in rows for entity in row.label)
        by_count = sorted(counts, key=lambda type: (counts[type], type))
        return Classes(tuple(sorted({type.casefold(): type for type in by_count}.values())))

    def answers(self, split: Split, dataset: Dataset, request: DataRequest) -> list[Entities]:
        types = {type.casefold(): type for type in dataset.classes.names}
        every = {*types, *(entity.type for row in split.rows for entity in row.label)}
        if UNTYPED in every and len(every) > 1:
            message = "only some of the data's tags have a type. Write all as B-PER, or all as B."
            raise UsageError(message, code="untyped-tags")
        return [
            as_answer(Entity(spans, types.get(type.casefold(), type)) for spans, type in row.label)
            for row in split.rows
        ]

    def task_for(self, role: str) -> Tagging:
        return (
            self.task if role == "test" else replace(self.task, protect=None, protect_pattern=None)
        )

    def finish(
        self, dataset: Dataset, examples: Mapping[str, list[Example]], request: DataRequest
    ) -> Dataset:
        test, validation = dataset.test, examples.get("validation", [])
        eligible = sum(self.is_target(each) and self.is_sampled(each, 0) for each in test)
        if not eligible:
            message = f"no test sentence has an entity and {MIN_WORDS} or more words. Add some."
            raise UsageError(message, code="empty-sample")
        if UNTYPED in dataset.classes.names:
            untyped = "The data's entities have no type, so only their boundaries are scored."
            dataset = dataset.with_caveats([untyped], request.warn)
        caveat = (
            f"The sample is drawn from the {eligible:,} of {len(test):,} test sentences that have "
            f"an entity and {MIN_WORDS} or more words."
        )
        every = [*test, *examples.get("train", ()), *validation]
        lexicon = build_lexicon(every, dataset.train, validation or test)
        return replace(dataset.with_caveats([caveat]), task=replace(self.task, lexicon=lexicon))


def build_lexicon(
    every: Sequence[Example], train: Sequence[Example], named: Sequence[Example]
) -> Lexicon:
    """Words are known from `every` example, counted in `train`, and names taken from `named`."""
    everywhere, inside = Counter[str](), Counter[str]()
    types = defaultdict[str, set[str]](set)
    for example in every:
        words = words_in(str(example.text).lower())
        places = {place for entity in entities_in(example.label) for place in entity.places}
        everywhere.update(words)
        inside.update(words[place] for place in places)
        for name, type in _names_in(example):
            types[name.lower()].add(type)
    by_type = defaultdict[str, set[str]](set)
    for name, type in (found for example in named for found in _names_in(example)):
        if len(types[name.lower()]) == 1:
            by_type[type].add(name)
    names = {type: sorted(of_type) for type, of_type in by_type.items()}
    entity_words = sorted(word for word, count in inside.items() if 2 * count > everywhere[word])
    counts = Counter(word_form(word) for each in train for word in words_in(str(each.text)))
    keys = stable_hash(sorted(everywhere), entity_words, names), stable_hash(counts)
    return Lexicon(*keys, counts, frozenset(everywhere), frozenset(entity_words), names)


def _names_in(example: Example) -> list[tuple[str, str]]:
    words = words_in(str(example.text))
    whole = (entity for entity in entities_in(example.label) if len(entity.spans) == 1)
    return [(" ".join(words[slice(*spans[0])]), type) for spans, type in whole]
