"""Texts or pairs with a class each."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import TypeVar

from textsiege.core.errors import UsageError, listed_names
from textsiege.core.examples import Example
from textsiege.core.hashing import stable_hash
from textsiege.core.lexicon import SHARED, Lexicon, role_of
from textsiege.core.spans import links_in, unmarked
from textsiege.core.text import UNSPACED_WORD, Text, field_of
from textsiege.tasks.classification.labels import find_classes
from textsiege.tasks.classification.rows import read_labelled_rows
from textsiege.tasks.classification.task import Classification
from textsiege.tasks.data.base import MIN_WORDS, TaskData
from textsiege.tasks.data.classes import Classes
from textsiege.tasks.data.config import DataConfig
from textsiege.tasks.data.dataset import ADDED, TEST_SET, DataRequest, Dataset, Split
from textsiege.tasks.data.protection import column_spans, missing_span
from textsiege.tasks.data.table import Table

C = TypeVar("C", bound=Classification, covariant=True)


class ClassificationData(TaskData[C]):
    config_keys = (
        "text_pair",
        "labels",
        "ignore_labels",
        "label_threshold",
        "label_noise",
        "noise_seed",
    )

    def describe(self, dataset: Dataset) -> list[str]:
        mapping = [f"{index} = {name}" for index, name in enumerate(dataset.classes.shown)]
        lines = [
            f'Attacked column: "{dataset.columns[dataset.attack_field]}". '
            f'Label column: "{dataset.columns[-1]}". Class = label: {listed_names(mapping)}.'
        ]
        if self.task.protection:
            spans, texts = sum(len(each.spans) for each in dataset.sample), len(dataset.sample)
            what = ", such as numbers and links" * (self.task.answers.positive_class is not None)
            lines.append(f"Protected: {spans:,} spans in the sample's {texts:,} texts{what}.")
        return lines

    def is_sampled(self, example: Example, attack_field: int) -> bool:
        text = self._unmarked(example, attack_field)
        spaced = text if text.isascii() else UNSPACED_WORD.sub(r" \g<0> ", text[:1_000])
        return len(spaced.split(maxsplit=MIN_WORDS)) >= MIN_WORDS

    def _unmarked(self, example: Example, attack_field: int) -> str:
        text = field_of(example.text, attack_field)
        return unmarked(text)[0] if self.task.mark else text

    def needs_train(self, request: DataRequest) -> bool:
        data = request.data
        return request.trains or (request.swaps_names and bool(data.train or data.source))

    def read_split(self, tables: list[Table], request: DataRequest, extra: Sequence[str]) -> Split:
        split, *shards = (read_labelled_rows(table, request, extra) for table in tables)
        for shard in shards:
            split.rows += shard.rows
            split.left_out += shard.left_out
        return split

    def attack_field(self, data: DataConfig, text: Text) -> int:
        if data.attack_field == "text_pair" and isinstance(text, str):
            raise UsageError(
                "data.attack_field is text_pair, but there is none. Set data.text_pair."
            )
        if data.attack_field == "text_pair" and self.task.mark:
            raise UsageError(
                'task.mark marks the first text of a pair. Set data.attack_field = "text".'
            )
        default = "text" if self.task.protect else "text_pair"
        return int(not isinstance(text, str) and (data.attack_field or default) != "text")

    def find_classes(self, splits: Mapping[str, Split], request: DataRequest) -> Classes:
        test, train = splits["test"], splits.get("train")
        if train and test.class_names and train.class_names not in (None, test.class_names):
            raise UsageError("the train and test splits declare different classes. Align them.")
        return find_classes(
            request.data.labels,
            test.class_names,
            train.rows if train and request.trains else [],
            test.rows,
            request.model_classes,
            request.warn,
        )

    def answers(self, split: Split, dataset: Dataset, request: DataRequest) -> list[int]:
        data, classes = request.data, dataset.classes
        if data.label_threshold is not None and len(classes.names) > 2:
            raise UsageError(
                f"data.label_threshold makes two classes, but there are {len(classes.names)} "
                f"({listed_names(classes.names)}). Leave it out, or use a model of two classes.",
                code="threshold-needs-two-classes",
            )
        for row in split.rows:
            if isinstance(row.text, str) != (len(dataset.columns) == 2):
                raise UsageError(
                    f"{row.place}: only one of this and the test data holds pairs. Give all the "
                    "same columns.",
                    code="pairs-and-single-texts",
                )
        if request.swaps_names and split.role not in (ADDED, TEST_SET):
            for row, column in product(split.rows, self.task.protect or ()):
                if not column_spans(row, column, dataset.attack_field):
                    raise missing_span(row, column, "swapped")
        if split.role != TEST_SET or data.labels is None:
            return classes.indices(split.rows)
        # A test set's own labels are matched to the classes by name, or else by position.
        own = find_classes(data.labels, None, [], split.rows, None, request.warn)
        if len(own.names) != len(classes.names):
            raise UsageError(
                f"it lists {len(own.names)} labels, and the data has {len(classes.names)} classes. "
                "List one for each, in their order.",
                code="class-count",
            )
        are_numbers = all(map(str.isdigit, own.names))
        by_name = None if are_numbers else own.columns_of(classes.names, "the data", request.warn)
        return [by_name[index] if by_name else index for index in own.indices(split.rows)]

    def finish(
        self, dataset: Dataset, examples: Mapping[str, list[Example]], request: DataRequest
    ) -> Dataset:
        test, train = examples["test"], examples.get("train", [])
        untrained = {each.label for each in test} - {each.label for each in train}
        if request.trains and untrained:
            raise UsageError(
                f'the test data has the label "{dataset.classes.written[min(untrained)]}", and the '
                "training data does not. Add training rows with it, or remove its test rows.",
                code="untrained-label",
            )
        caveats = []
        if request.swaps_names:
            lexicon = self._names_by_role(train or test, dataset.attack_field)
            dataset = replace(dataset, task=replace(self.task, lexicon=lexicon))
            if not train:
                caveats.append(
                    "With no training data, name-swap takes its names from the test split."
                )
        targets = list(filter(self.is_target, dataset.test))
        short = sum(not self.is_sampled(each, dataset.attack_field) for each in targets)
        if short == len(targets):
            raise UsageError(
                f"no test text has {MIN_WORDS} or more words, and shorter ones are not attacked. "
                "Check that data.text names the right column.",
                code="empty-sample",
            )
        if short:
            caveats.append(
                f"Test texts of under {MIN_WORDS} words count in {self.task.metrics.title}, but "
                f"are never attacked: {short:,} of {len(targets):,}."
            )
        return dataset.with_caveats(caveats)

    def _names_by_role(self, examples: Sequence[Example], field: int) -> Lexicon:
        """The names in the protected columns, by their example's label and their column."""
        roles = defaultdict[str, set[tuple[int, int]]](set)
        ids = defaultdict[str, Counter[str]](Counter)
        count = len(self.task.protect or ())
        for example in (each for each in examples if len(each.spans) >= count):
            text = self._unmarked(example, field)
            for role, span in enumerate(example.spans[:count]):
                roles[name := text[slice(*span)]].add((example.label, role))
                if self.task.links and (link := links_in(field_of(example.text, field))[role]):
                    ids[name][link] += 1
        names = defaultdict[str, list[str]](list)
        for name, own in sorted(roles.items()):
            for label, role in own:
                is_shared = any(other != label for other, _ in own)
                names[role_of(label, role) + SHARED * is_shared].append(name)
        links = {name: max(sorted(own), key=own.__getitem__) for name, own in ids.items()}
        return Lexicon(stable_hash(names, links), names=dict(names), links=links)
