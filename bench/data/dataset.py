"""A run's examples: what trains, what validates, and which sample of the test split is attacked."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from heapq import nsmallest
from pathlib import Path

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.data.classes import Classes
from textsiege.bench.data.harvest import Harvest
from textsiege.bench.data.labels import find_classes
from textsiege.bench.data.lexicons import names_by_role
from textsiege.bench.data.protection import columns_of, protected, require_spans, unprotected
from textsiege.bench.data.rows import Row, Split, labelled_rows
from textsiege.bench.data.set_parts import Parts
from textsiege.bench.data.sources import read_split
from textsiege.bench.data.table import Table
from textsiege.bench.keys import rows_key
from textsiege.core.errors import UsageError, listed_names, plural
from textsiege.core.examples import Example
from textsiege.core.hashing import stable_hash
from textsiege.core.task import Task
from textsiege.core.text import Text, field_of, fields_of
from textsiege.tasks.classification.task import MIN_WORDS, Classification

MAX_HELD_OUT = 2_000
PROBES = 32


@dataclass(frozen=True)
class Dataset:
    name: str
    classes: Classes
    train: list[Example]
    validation: list[Example]
    test: list[Example]
    sample: list[Example]
    attack_field: int  # 0 for the text, and 1 for its pair
    columns: list[str]  # of the test split: the text, its pair if any, and the label
    caveats: list[str] = field(default_factory=list)  # what a reader of the figures must know
    test_sets: dict[str, list[Example]] = field(default_factory=dict)  # by name
    task: Task = field(default_factory=Classification)
    commits: dict[str, str] = field(default_factory=dict)  # of data on the hub, by its source
    harvest: Harvest = field(default_factory=Harvest)  # of the successes in the training data
    set_groups: dict[str, tuple[int, ...]] = field(default_factory=dict)  # their sizes, by test set
    noisy: frozenset[str] = frozenset()  # the ids of the training examples whose label was changed
    max_calibration: int | None = None
    max_test: int | None = None

    @cached_property
    def calibration(self) -> list[Example]:
        """The examples that set a detector's threshold, if any do."""
        examples = self.task.for_calibration(self.validation) if self.task.calibrates else []
        return sorted(examples)[: self.max_calibration]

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
        return {name: rows_key(sorted(split)) for name, split in splits.items() if split}

    @cached_property
    def probes(self) -> list[Text]:
        """A few test texts to try a plug-in on. They do not depend on the sample's size."""
        # A detector's positives may be rare, and its scores must be seen on both kinds.
        targets = nsmallest(PROBES // 2, filter(self.task.is_target, self.test))
        ids = {example.id for example in targets}
        others = nsmallest(PROBES - len(ids), (each for each in self.test if each.id not in ids))
        return list(dict.fromkeys(example.text for example in (*targets, *others)))


def load_dataset(
    data: DataConfig,
    trains: bool,
    checkpoint_classes: Sequence[str] | None,
    warn: Callable[[str], None],
    task: Task | None = None,
    swaps_names: bool = False,
) -> Dataset:
    task = task or Classification()
    roles = _roles(data, trains, task.calibrates)
    if swaps_names and (data.train or data.source) and "train" not in roles:
        roles.append("train")
    harvests = {role: Harvest() for role in roles}
    splits = {
        role: labelled_split(
            data,
            harvest.watching(read_split(data, role, warn)),
            checkpoint_classes or (),
            warn,
            columns_of(task),
        )
        for role, harvest in harvests.items()
    }
    classes = _classes(splits, data, trains, checkpoint_classes, warn)
    check_threshold(data, classes)
    caveats = [caveat for role, split in splits.items() for caveat in left_out(split, role)]
    commits: dict[str, str] = {}
    for role in roles:
        commits = with_commit(commits, data, splits[role].commit, role)
    columns = splits["test"].columns
    try:
        task = task.with_classes(classes.names, classes.written)
    except ValueError as error:
        raise UsageError(str(error)) from error
    indices = {role: classes.indices(split.rows) for role, split in splits.items()}
    if trains and (unlearnt := set(indices["test"]) - set(indices["train"])):
        raise UsageError(
            f'the test data has the label "{classes.written[min(unlearnt)]}", and the training '
            "data does not. Add training rows with it, or remove its test rows."
        )
    attacked = _attack_field(data, splits["test"].rows[0].text, task)
    for caveat in unprotected(splits["test"].rows, attacked, task):
        warn(caveat)
        caveats.append(caveat)
    if swaps_names:
        for split in splits.values():
            require_spans(split.rows, attacked, task)
        if "train" not in splits:
            caveats.append("With no training data, name-swap takes its names from the test split.")
    # Popped, so that a large split is not held twice.
    train, validation, test = (
        examples_of(splits.pop(role).rows, indices.pop(role), task, attacked)
        if role in splits
        else []
        for role in ("train", "validation", "test")
    )
    if swaps_names:
        task = replace(task, lexicon=names_by_role(train or test, attacked, task))
    if not (test := list(filter(task.is_tested, test))):
        raise UsageError("no test example is of a new class. Check task.known or task.new.")
    train, validation = held_out(train, validation)
    train = train[: data.max_train] if trains else []
    for leak in leaks(train, validation, test):
        warn(leak)
        caveats.append(leak)
    targets = list(filter(task.is_target, test))
    eligible = _eligible(targets, attacked, task)
    if short := len(targets) - len(eligible):
        caveats.append(
            f"Test texts of under {MIN_WORDS} words count in {task.clean_title}, but are never "
            f"attacked: {short:,} of {len(targets):,}."
        )
    return Dataset(
        dataset_name(data),
        classes,
        train,
        validation,
        test,
        sampled(eligible, data),
        attacked,
        columns,
        caveats,
        task=task,
        commits=commits,
        harvest=harvests["train"] if trains else Harvest(),
    )


def held_out(
    train: list[Example], validation: list[Example]
) -> tuple[list[Example], list[Example]]:
    """The two splits, with some of the first as the second if that is empty."""
    # Ids are hashes, so their order is a fixed shuffle that does not depend on the rows' order.
    train = sorted(train)
    if validation or not train:
        return train, validation
    size = max(1, min(MAX_HELD_OUT, len(train) // 10))
    return train[size:], train[:size]


def sampled(eligible: list[Example], data: DataConfig) -> list[Example]:
    return nsmallest(data.sample, eligible)  # so a larger sample contains every smaller one


def _roles(data: DataConfig, trains: bool, calibrates: bool) -> list[str]:
    """The splits to read. Without its own validation data, a run holds some of `train` out."""
    if calibrates and not (trains or data.validation or data.train or data.source):
        raise UsageError(
            "task.false_positive_rate sets the threshold on negatives outside the test data. Give "
            "them as data.validation."
        )
    has_validation = (trains or calibrates) and data.validation
    reads_train = trains or (calibrates and not data.validation)
    return ["test", *["train"] * reads_train, *["validation"] * bool(has_validation)]


def with_parts(dataset: Dataset, parts: Parts) -> Dataset:
    test_sets, groups = dataset.test_sets | parts.sets, dataset.set_groups | parts.groups
    return replace(dataset, test_sets=test_sets, set_groups=groups)


def check_threshold(data: DataConfig, classes: Classes) -> None:
    if data.label_threshold is not None and len(classes.names) > 2:
        raise UsageError(
            f"data.label_threshold makes two classes, but there are {len(classes.names)} "
            f"({listed_names(classes.names)}). Leave it out, or use a model of two classes."
        )


def with_commit(
    commits: dict[str, str], data: DataConfig, commit: str | None, part: str
) -> dict[str, str]:
    """A source can give two commits, as when its subsets were cached at different times."""
    if commit is None:
        return commits
    source = str(data.source)
    is_other = commits.get(source, commit) != commit
    return commits | {f"{source} ({part})" if is_other else source: commit}


def left_out(split: Split, role: str) -> list[str]:
    counts = {"lacked a text or a label": split.left_out, "had an ignored label": split.ignored}
    return [
        f"{plural(count, f'{role} row')} {reason}, and did not count."
        for reason, count in counts.items()
        if count
    ]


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
    return stable_hash(text, earlier_copies)


def labelled_split(
    data: DataConfig,
    tables: list[Table],
    classes: Sequence[str],
    warn: Callable[[str], None],
    further: Sequence[str],
) -> Split:
    shards = [labelled_rows(table, data, classes, warn, further) for table in tables]
    return shards[0]._replace(
        rows=[row for shard in shards for row in shard.rows],
        left_out=sum(shard.left_out for shard in shards),
        ignored=sum(shard.ignored for shard in shards),
    )


def _classes(
    splits: dict[str, Split],
    data: DataConfig,
    trains: bool,
    checkpoint_classes: Sequence[str] | None,
    warn: Callable[[str], None],
) -> Classes:
    test = splits["test"]
    train = splits.get("train")
    for row in (row for split in splits.values() for row in split.rows):
        if isinstance(row.text, str) != isinstance(test.rows[0].text, str):
            raise UsageError(
                f"{row.place}: only some splits hold pairs. Give all the same columns."
            )
    if train and test.class_names and train.class_names not in (None, test.class_names):
        raise UsageError("the train and test splits declare different classes. Align them.")
    train_rows = train.rows if train and trains else []
    return find_classes(
        data.labels, test.class_names, train_rows, test.rows, checkpoint_classes, warn
    )


def examples_of(
    rows: list[Row], labels: list[int], task: Task, attack_field: int = 0
) -> list[Example]:
    examples = []
    protects = task.protect or task.protect_pattern
    copies = Counter[Text]()
    for row, label in zip(rows, labels, strict=True):
        text, spans = (
            protected(row.text, attack_field, row.cells, task, row.place)
            if protects
            else (row.text, ())
        )
        own = task.protected_spans(field_of(row.text, attack_field), label)
        spans = (*spans, *sorted(own - set(spans)))
        example = task.example(example_id(text, copies[text]), text, label)
        examples.append(example._replace(spans=spans) if spans else example)
        copies[text] += 1
    return examples


def _attack_field(data: DataConfig, text: Text, task: Task) -> int:
    if isinstance(text, str) and data.attack_field == "text_pair":
        raise UsageError("data.attack_field is text_pair, but there is none. Set data.text_pair.")
    if task.mark and data.attack_field == "text_pair":
        raise UsageError(
            'task.mark marks the first text of a pair. Set data.attack_field = "text".'
        )
    default = "text" if task.protect else "text_pair"
    return int(not isinstance(text, str) and (data.attack_field or default) != "text")


def _eligible(targets: list[Example], attacked: int, task: Task) -> list[Example]:
    if not targets:
        raise UsageError("no test example has the label of task.positive. Check it, and the data.")
    eligible = [example for example in targets if task.is_sampled(example, attacked)]
    if not eligible:
        raise UsageError(
            f"no test text has {MIN_WORDS} or more words, and shorter ones are not attacked. "
            "Check that data.text names the right column."
        )
    return eligible


def likeness(text: Text) -> int:
    """The same for texts that differ only in case and spacing."""
    return hash(tuple(" ".join(part.lower().split()) for part in fields_of(text)))


def leaks(train: list[Example], validation: list[Example], test: list[Example]) -> Iterator[str]:
    for name, effect, split in (
        ("training", "which flatters every figure", train),
        ("validation", "so each model's epoch or threshold is chosen on test data", validation),
    ):
        texts = {likeness(example.text) for example in split}
        shared = sum(likeness(example.text) in texts for example in test) if texts else 0
        if shared:
            yield f"{shared:,} of {len(test):,} test texts are also {name} texts, {effect}."
