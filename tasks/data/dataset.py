"""What a run asks of its data, and the examples that it gets."""

import hashlib
import json
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from heapq import nsmallest
from pathlib import Path
from typing import Any

from textsiege.core.examples import Example
from textsiege.core.hashing import stable_hash
from textsiege.core.task import Task
from textsiege.core.text import Text
from textsiege.tasks.data.classes import Classes
from textsiege.tasks.data.config import DataConfig
from textsiege.tasks.data.table import Cells, Row, Warn

PROBES = 32
ATTACKED_FROM = "attacked_from"  # the column that marks a report's successes.jsonl
# The roles of splits, beside "train", "validation" and "test".
ADDED, TEST_SET = "added", "test set"


@dataclass(frozen=True)
class DataRequest:
    data: DataConfig
    more_train: Sequence[str] = ()  # the files of data.train after the first
    test_sets: Sequence[DataConfig] = ()
    trains: bool = False  # some defender is built by this run
    needs_labels: bool = True  # and one of those cannot be built without training data
    has_label_noise: bool = False
    has_server: bool = False  # so data.max_test has a default
    model_classes: Sequence[str] | None = None  # of the first ready model that names its classes
    emits_tags: bool = False  # some model cannot give entities that overlap or have gaps
    swaps_names: bool = False  # an attack needs the training data's names
    warn: Warn = lambda _: None


@dataclass
class Split:
    """The rows that a task has read from a split's tables."""

    rows: list[Row]
    columns: list[str]  # the text, its pair if any, and the label
    left_out: Counter[str] = field(default_factory=Counter)  # by cause, as in "had no word"
    class_names: list[str] | None = None  # if the table declares them
    used_keys: set[str] = field(default_factory=set)  # of the task's `conditional_keys`
    role: str = "test"


@dataclass
class Provenance:
    """Where the rows that were added to the training data come from."""

    originals: list[Text] = field(default_factory=list)  # the texts, and those they are attacks on
    edit_kinds: set[str] = field(default_factory=set)  # of the attacks

    def record(self, cells: Cells) -> None:
        match cells.get(ATTACKED_FROM):
            case [str(first), str(second)]:
                self.originals.append((first, second))
            case str(text) if text:
                self.originals.append(text)
        if ATTACKED_FROM in cells:
            self.edit_kinds.add(str(cells.get("edit_kind")))


@dataclass(frozen=True)
class Dataset:
    name: str
    classes: Classes
    train: list[Example]
    validation: list[Example]
    test: list[Example]
    sample: list[Example]  # the test examples that are attacked
    attack_field: int  # 0 for the text, and 1 for its pair
    columns: list[str]  # of the test split: the text, its pair if any, and the label
    task: Task  # with what the data gives it, such as its classes
    caveats: list[str] = field(default_factory=list)  # what a reader of the figures must know
    test_sets: dict[str, list[Example]] = field(default_factory=dict)  # by name
    set_groups: dict[str, tuple[int, ...]] = field(default_factory=dict)  # their sizes, by test set
    calibration: list[Example] = field(default_factory=list)  # these set a model's threshold
    commits: dict[str, str] = field(default_factory=dict)  # of data on the hub, by its source
    provenance: Provenance = field(default_factory=Provenance)
    noisy: frozenset[str] = frozenset()  # the ids of the training examples whose label was changed
    max_test: int | None = None  # the limit that was applied

    @property
    def clean_texts(self) -> int:
        return sum(map(len, (self.test, self.calibration, *self.test_sets.values())))

    @cached_property
    def keys(self) -> dict[str, str]:
        """The hash of each split that has examples."""
        splits = {"train": self.train, "validation": self.validation, "test": self.test}
        for name in ("train", "validation"):  # only an attack reads the spans
            if any(example.spans for example in splits[name]):
                splits[name] = [example._replace(spans=()) for example in splits[name]]
        return {name: hash_examples(sort_examples(own)) for name, own in splits.items() if own}

    @cached_property
    def probes(self) -> list[Text]:
        """A few test texts to try a plug-in on. They do not depend on the sample's size."""
        # A detector's positives may be rare, and its scores must be seen on both kinds.
        targets = nsmallest(PROBES // 2, filter(self.task.data.is_target, self.test))
        ids = {example.id for example in targets}
        others = nsmallest(PROBES - len(ids), (each for each in self.test if each.id not in ids))
        return list(dict.fromkeys(example.text for example in (*targets, *others)))

    def with_caveats(self, caveats: Sequence[str], warn: Warn | None = None) -> "Dataset":
        for caveat in caveats:
            if warn:
                warn(caveat)
        return replace(self, caveats=[*self.caveats, *caveats])


def with_label_noise(dataset: Dataset, share: float, seed: int) -> Dataset:
    """A changed label is another class, drawn by frequency. A larger share adds to the changes."""
    sizes = sorted(Counter(example.label for example in dataset.train).items())
    order = sorted(dataset.train, key=lambda example: stable_hash(seed, example.id))
    changed = {}
    for example in order[: round(share * len(order))] if sizes[1:] else ():
        labels, weights = zip(*(each for each in sizes if each[0] != example.label), strict=True)
        [changed[example.id]] = random.Random(f"{seed} {example.id}").choices(labels, weights)
    train = [each._replace(label=changed.get(each.id, each.label)) for each in dataset.train]
    return replace(dataset, train=train, noisy=frozenset(changed))


def dataset_name(data: DataConfig) -> str:
    if name := data.name or data.subset:
        return name
    if data.source:
        is_folder = Path(data.source).is_absolute()
        return Path(data.source if is_folder else data.source.partition("@")[0]).name
    test = Path(str(data.test))
    # Files called train and test are known by their folder.
    return test.parent.name if data.train else Path(test.name.removesuffix(".gz")).stem


def example_id(text: Text, earlier_copies: int) -> str:
    """Ids are hashes, so their order is a fixed shuffle that does not depend on the rows' order."""
    return stable_hash(text, earlier_copies)


def sort_examples(examples: Sequence[Example]) -> list[Example]:
    """By id. A text in two files has one id, and may have two labels that cannot be compared."""

    def key(example: Example) -> tuple[Any, ...]:
        return example if isinstance(example.label, int | str) else (example.id, str(example.label))

    return sorted(examples, key=key)


def in_group(key: str, example: Example) -> Example:
    """A group's examples lie together in order of id, which is all that a result file keeps."""
    return example._replace(id=f"{key}-{example.id}")


def hash_examples(examples: Sequence[Any]) -> str:
    """Their `stable_hash`, without empty spans, and without holding them all as one string."""
    digest = hashlib.sha256(b"[[")
    for start in range(0, len(examples), 1_000):
        part = [each[:3] if each[3:] == ((),) else each for each in examples[start : start + 1_000]]
        digest.update((", " * bool(start) + json.dumps(part)[1:-1]).encode())
    digest.update(b"]]")
    return digest.hexdigest()[:20]
