"""The steps that turn any task's files into a dataset. `TaskData` supplies what differs."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from heapq import nsmallest
from itertools import chain, islice

from textsiege.core.errors import MissingSplit, UsageError, plural
from textsiege.core.examples import Example
from textsiege.core.hashing import stable_hash
from textsiege.core.task import Task
from textsiege.core.text import Text, fields_of
from textsiege.tasks.data.config import DataConfig
from textsiege.tasks.data.dataset import (
    ADDED,
    ATTACKED_FROM,
    TEST_SET,
    DataRequest,
    Dataset,
    Provenance,
    Split,
    dataset_name,
    example_id,
    in_group,
    sort_examples,
)
from textsiege.tasks.data.labels import label_text
from textsiege.tasks.data.protection import span_columns, unprotected_rows
from textsiege.tasks.data.sources import open_split
from textsiege.tasks.data.table import Row, Rows, is_blank

MAX_HELD_OUT = 2_000
MAX_TEST_FOR_A_SERVER = 1_000  # whose answers may be paid for
MAX_PARTS = 100  # that a test set is broken down into
# The keys that only some tasks read.
TASK_KEYS = (
    "text_pair", "labels", "ignore_labels", "label_threshold", "offsets", "label_noise",
    "noise_seed",
)  # fmt: skip
FORMAT_KEYS = {
    "subset": "a data set on the hub",
    "separator": "a text file of columns",
    "quote": "a text file of columns",
    "encoding": "a text file",
    "columns": "a sheet or a text file of columns, with no header",
    "sheet": "an .xlsx workbook",
}


def load_dataset(task: Task, request: DataRequest) -> Dataset:
    data, warn = request.data, request.warn
    uses_train = request.trains or task.data.reads_model_train
    _check_keys(task, request)
    reader = _SplitReader(task)
    splits = reader.read_all(request, uses_train)
    attack_field = task.data.attack_field(data, splits["test"].rows[0].text)
    classes = task.data.find_classes(splits, request)
    try:
        task = task.with_classes(classes.names, classes.written)
    except ValueError as error:
        raise UsageError(str(error), code="task-does-not-fit-data") from error
    columns = splits["test"].columns
    dataset = Dataset(
        dataset_name(data), classes, [], [], [], [], attack_field, columns, task,
        caveats=[caveat for role in splits for caveat in _left_out(splits[role], role)],
        commits=reader.commits,
        provenance=reader.provenance if uses_train else Provenance(),
    )  # fmt: skip
    dataset = dataset.with_caveats(unprotected_rows(splits["test"].rows, attack_field, task), warn)
    # Popped, so that a large split is not held twice.
    examples = {role: _examples(splits.pop(role), dataset, request) for role in list(splits)}

    train, validation = sorted(examples.get("train", ())), examples.get("validation", [])
    if train and not validation:
        size = max(1, min(MAX_HELD_OUT, len(train) // 10))
        train, validation = train[size:], train[:size]
    train = train[: data.max_train] if uses_train else []
    validation = validation if task.data.uses_validation(request) else []
    if data.split == "validation":
        examples["test"] = sorted(validation)
        dataset = replace(dataset, name=f"{dataset.name} (validation)")
    if not (test := list(filter(task.data.is_tested, examples["test"]))):
        raise UsageError(task.data.nothing_tested, code="nothing-tested")
    dataset = replace(dataset, train=train, validation=validation, test=test)
    apart = replace(dataset, validation=[]) if data.split == "validation" else dataset
    dataset = dataset.with_caveats(_leaks(apart, test), warn)
    # Added rows join whole, so that max_train and the validation data do not change.
    if added := examples.get(ADDED):
        dataset = replace(dataset, train=sort_examples(train + added))
        dataset.provenance.originals += [each.text for each in added if task.data.warns_of_leaks]
    for number, source in enumerate(request.test_sets if data.split != "validation" else ()):
        dataset = _add_test_set(dataset, reader, request, source, number)
    dataset = dataset.with_caveats(_leaks_into_added_rows(dataset), warn)

    dataset = task.data.finish(dataset, examples, request)
    return _draw_sample(dataset if request.trains else replace(dataset, train=[]), request)


def reread_training_rows(dataset: Dataset, request: DataRequest) -> Iterator[tuple[Example, Row]]:
    reader = _SplitReader(dataset.task)
    for split in filter(None, (reader.read(request, "train"), reader.read_added(request))):
        yield from zip(_examples(split, dataset, request), split.rows, strict=True)


class _SplitReader:
    """Reads splits, and collects the hub's commits and the provenance of training rows."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.commits: dict[str, str] = {}
        self.provenance = Provenance()

    def read_all(self, request: DataRequest, uses_train: bool) -> dict[str, Split]:
        data, task = request.data, self.task
        splits = {"test": self.read(request, "test")}
        holds_out = not data.validation and (
            data.split == "validation" or (data.train and task.data.uses_validation(request))
        )
        if holds_out and not (data.train or data.source):
            raise UsageError(
                'data.split = "validation" needs data.validation or data.train.', "missing-split"
            )
        if task.data.needs_train(request) or holds_out:
            try:
                splits["train"] = self.read(request, "train")
            except MissingSplit:
                if request.trains or data.train:
                    raise
        if data.validation and (uses_train or task.data.uses_validation(request)):
            splits["validation"] = self.read(request, "validation")
        if uses_train and (added := self.read_added(request)):
            splits[ADDED] = added
        used = {key for split in splits.values() for key in split.used_keys}
        _refuse_unused(data, task.data.conditional_keys, used)
        return splits

    def read_added(self, request: DataRequest) -> Split | None:
        sources = (replace(request.data, source=None, train=file) for file in request.more_train)
        splits = [self.read(replace(request, data=source), ADDED) for source in sources]
        for split in splits[1:]:
            splits[0].rows += split.rows
            splits[0].left_out += split.left_out
            splits[0].used_keys |= split.used_keys
        return splits[0] if splits else None

    def read(self, request: DataRequest, role: str) -> Split:
        data, key = request.data, {ADDED: "train", TEST_SET: "test"}.get(role, role)
        tables = open_split(data, key, request.warn, self.task.data.reader)
        if commit := tables[0].commit:
            # A source can give two commits, as when its subsets were cached at different times.
            source, part = str(data.source), data.name if role == TEST_SET else role
            is_other = self.commits.get(source, commit) != commit
            self.commits[f"{source} ({part})" if is_other else source] = commit
        extra = [*span_columns(self.task.data.task_for(role)), *filter(None, (data.group, data.by))]
        if key == "train":
            head = list(islice(tables[0].rows, 1))
            tables[0] = replace(tables[0], rows=chain(head, tables[0].rows))
            tables = [replace(table, rows=self._recorded(table.rows)) for table in tables]
            if head and ATTACKED_FROM in (first := head[0][1]):  # a report names the columns
                text, pair, label = (
                    n if n in first else None for n in ("text", "text_pair", "label")
                )
                request = replace(request, data=DataConfig(text=text, text_pair=pair, label=label))
        split = self.task.data.read_split(tables, request, extra)
        if not split.rows:
            raise UsageError(f"{tables[0].origin} has no examples. Add some.", code="no-rows")
        return replace(split, role=role)

    def _recorded(self, rows: Rows) -> Rows:
        for position, cells in rows:
            self.provenance.record(cells)
            yield position, cells


def _examples(split: Split, dataset: Dataset, request: DataRequest) -> list[Example]:
    answers = dataset.task.data.answers(split, dataset, request)
    protect = dataset.task.data.task_for(split.role).data.protect
    examples = []
    copies = Counter[Text]()
    for row, answer in zip(split.rows, answers, strict=True):
        text, spans = protect(row, answer, dataset.attack_field)
        examples.append(Example(example_id(text, copies[text]), text, answer, spans))
        copies[text] += 1
    return examples


def _left_out(split: Split, title: str) -> list[str]:
    counts = (+split.left_out).items()
    return [f"{plural(n, f'{title} row')} {cause}, and did not count." for cause, n in counts]


def _draw_sample(dataset: Dataset, request: DataRequest) -> Dataset:
    """The first examples by id, so that a larger sample contains every smaller one."""
    test, data = dataset.test, dataset.task.data
    targets = list(filter(data.is_target, test))
    eligible = (each for each in targets if data.is_sampled(each, dataset.attack_field))
    if not (sample := nsmallest(request.data.sample, eligible)):
        raise UsageError("no test example can be attacked. Check the data.", code="empty-sample")
    default = max(MAX_TEST_FOR_A_SERVER, 2 * len(sample)) if request.has_server else None
    limit = request.data.max_test or default
    if limit and len(test) > limit:
        caveat = (
            f"The test split here is a fixed random {limit:,} of the data's {len(test):,} test "
            "texts (data.max_test)."
        )
        dataset = dataset.with_caveats([caveat])
        # Examples that are never attacked, such as a detector's negatives, need their share.
        sample = sample[: limit if len(targets) == len(test) else max(1, limit // 2)]
        sampled = {example.id for example in sample}
        others = (example for example in test if example.id not in sampled)
        test = sorted(sample + nsmallest(limit - len(sample), others))
    return replace(dataset, test=test, sample=sample, max_test=limit)


def _add_test_set(
    dataset: Dataset, reader: _SplitReader, request: DataRequest, data: DataConfig, number: int
) -> Dataset:
    """Add the set, and each part of its breakdown as a set of its own."""
    task, name = dataset.task, str(data.name)
    with _about_test_set(request, data, number) as own:
        split = reader.read(replace(own, model_classes=dataset.classes.names), TEST_SET)
        _refuse_unused(data, task.data.conditional_keys, split.used_keys)
        pairs = zip(_examples(split, dataset, own), split.rows, strict=True)
        if not (tested := [pair for pair in pairs if task.data.is_tested(pair[0])]):
            raise UsageError(task.data.nothing_tested, code="nothing-tested")
        parts = defaultdict[str, list[Example]](list)
        for example, row in tested if data.by else ():
            parts[f"{name}: {_value(row, data.by) or 'empty'}"].append(example)
        if len(parts) > MAX_PARTS:
            raise UsageError(
                f'"{data.by}" has {len(parts):,} values, and the limit is {MAX_PARTS}.'
            )
    examples, groups = [example for example, _ in tested], {}
    if data.group:  # a row with no value is a group by itself
        keys = [stable_hash(_value(row, data.group) or example.id) for example, row in tested]
        examples = list(map(in_group, keys, examples))
        groups[name] = tuple(size for _, size in sorted(Counter(keys).items()))
    leaks = [f"{name}: {leak}" for leak in _leaks(dataset, examples)]
    dataset = dataset.with_caveats(leaks, request.warn)
    dataset = dataset.with_caveats([f"{name}: {caveat}" for caveat in _left_out(split, "test")])
    test_sets = dataset.test_sets | {name: examples} | dict(sorted(parts.items()))
    return replace(dataset, test_sets=test_sets, set_groups=dataset.set_groups | groups)


def _value(row: Row, column: str | None) -> str:
    value = (row.cells or {}).get(str(column))
    return "" if is_blank(value) else label_text(value)


@contextmanager
def _about_test_set(request: DataRequest, data: DataConfig, number: int) -> Iterator[DataRequest]:
    """The request for a test set. Errors and warnings get the set's name, and name its keys."""

    def reword(message: object) -> str:
        keyed = re.sub(r"(?<![\w/\\.-])data\.(?=\w)", f"test_sets.{number}.", str(message))
        return f'the test set "{data.name}": {keyed}'

    try:
        yield replace(request, data=data, warn=lambda message: request.warn(reword(message)))
    except UsageError as error:
        raise UsageError(reword(error), code=error.code) from error


def _count_shared(examples: Sequence[Example], texts: Sequence[Text]) -> int:
    """How many examples have one of the texts, whatever its case and spacing."""

    def key(text: Text) -> int:
        return hash(tuple(" ".join(part.lower().split()) for part in fields_of(text)))

    known = set(map(key, texts))
    return sum(key(example.text) in known for example in examples) if known else 0


def _leaks(dataset: Dataset, test: list[Example]) -> list[str]:
    splits = (
        ("training", "which flatters every figure", dataset.train),
        (
            "validation",
            "so each model's epoch or threshold is chosen on test data",
            dataset.validation,
        ),
    )
    return [
        f"{count:,} of {len(test):,} test texts are also {name} texts, {effect}."
        for name, effect, split in splits
        if dataset.task.data.warns_of_leaks
        and (count := _count_shared(test, [example.text for example in split]))
    ]


def _leaks_into_added_rows(dataset: Dataset) -> list[str]:
    splits = [
        ("test", "which flatters every figure", dataset.test),
        ("validation", "which biases the choice of epoch", dataset.validation),
        *((name, "which flatters that set", split) for name, split in dataset.test_sets.items()),
    ]
    return [
        f"{count:,} of {len(split):,} {name} texts, or attacks on them, were added to the training "
        f"data, {effect}. Take successes from an attack on other texts."
        for name, effect, split in splits
        if (count := _count_shared(split, dataset.provenance.originals))
    ]


def _check_keys(task: Task, request: DataRequest) -> None:
    """Refuse a key of [data] or of a test set that neither the task nor any of its files reads."""
    data = request.data
    splits = [(data, "test")]
    splits += [(data, "train")] * bool(data.train or data.source)
    splits += [(data, "validation")] * bool(data.validation)
    splits += [(replace(data, source=None, train=file), "train") for file in request.more_train]
    _check_table_keys(task, data, splits)
    for number, test_set in enumerate(request.test_sets):
        with _about_test_set(request, test_set, number):
            _check_table_keys(task, test_set, [(test_set, "test")])
    # One row of a larger run is redone with all of that run's [data], so these are not refused.
    if data.max_train and not (request.trains or task.data.reads_model_train):
        request.warn("data.max_train has no effect, since no defender trains.")
    if data.noise_seed and not request.has_label_noise:
        request.warn("data.noise_seed has no effect, since no defender has label_noise.")


def _check_table_keys(task: Task, data: DataConfig, splits: list[tuple[DataConfig, str]]) -> None:
    for key in _given(data, TASK_KEYS):
        if key not in task.data.config_keys:
            message = f"data.{key} has no effect on {task.kind}. Leave it out."
            raise UsageError(message, code="unused-key")
    used: set[str] = set()
    for source, role in splits:  # a key holds for all the splits, so one that reads it is enough
        if not used.issuperset(_given(data, FORMAT_KEYS)):
            with suppress(MissingSplit) if role == "train" else nullcontext():
                used.update(open_split(source, role, lambda _: None, task.data.reader)[0].keys)
    _refuse_unused(data, FORMAT_KEYS, used)


def _refuse_unused(data: DataConfig, purposes: Mapping[str, str], used: Collection[str]) -> None:
    for key in _given(data, purposes):
        if key not in used:
            raise UsageError(
                f"data.{key} is for {purposes[key]}, and would have no effect here. Leave it out.",
                code="unused-key",
            )


def _given(data: DataConfig, keys: Collection[str]) -> list[str]:
    return [key for key in keys if getattr(data, key) != getattr(DataConfig(), key)]
