"""The further test sets of a run whose answers are classes."""

from collections.abc import Callable
from dataclasses import replace

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.data.classes import Classes
from textsiege.bench.data.dataset import (
    Dataset,
    check_threshold,
    examples_of,
    labelled_split,
    leaks,
    left_out,
    with_commit,
    with_parts,
)
from textsiege.bench.data.labels import find_classes
from textsiege.bench.data.protection import columns_of
from textsiege.bench.data.rows import Split
from textsiege.bench.data.set_parts import about_test_set, further_columns, parts_of_set
from textsiege.bench.data.sources import read_split
from textsiege.core.errors import UsageError


def with_test_set(
    dataset: Dataset, data: DataConfig, warn: Callable[[str], None], number: int = 0
) -> Dataset:
    title = f'the test set "{data.name}"'
    task = dataset.task.in_training  # which reads spans only to mark them
    with about_test_set(data, number, warn) as warn_of:
        check_threshold(data, dataset.classes)
        tables = read_split(data, "test", warn_of)
        further = [*columns_of(task), *further_columns(data)]
        split = labelled_split(data, tables, dataset.classes.names, warn_of, further)
        labels = _in_classes(dataset.classes, split, data, warn_of)
        every = examples_of(split.rows, labels, task, dataset.attack_field)
        cells = [
            row.cells for row, each in zip(split.rows, every, strict=True) if task.is_tested(each)
        ]
        if not (examples := list(filter(task.is_tested, every))):
            raise UsageError("it has no example of a new class.")
        parts = parts_of_set(data, examples, cells)
    if isinstance(examples[0].text, str) != isinstance(dataset.test[0].text, str):
        raise UsageError(f"only one of {title} and the data holds pairs. Use a set of this task.")
    caveats = [
        f"{data.name}: {leak}" for leak in leaks(dataset.train, dataset.validation, examples)
    ]
    for leak in caveats:
        warn(leak)
    caveats += [f"{data.name}: {caveat}" for caveat in left_out(split, "test")]
    commits = with_commit(dataset.commits, data, split.commit, str(data.name))
    return with_parts(replace(dataset, caveats=dataset.caveats + caveats, commits=commits), parts)


def _in_classes(
    classes: Classes, split: Split, data: DataConfig, warn: Callable[[str], None]
) -> list[int]:
    """The class of each row. A set's own labels are matched by name, or else by position."""
    if data.labels is None:
        return classes.indices(split.rows)
    listed = find_classes(data.labels, None, [], split.rows, None, warn)
    if len(listed.names) != len(classes.names):
        raise UsageError(
            f"it lists {len(listed.names)} labels, and the data has {len(classes.names)} classes. "
            "List one for each, in their order."
        )
    are_numbers = all(map(str.isdigit, listed.names))
    by_name = None if are_numbers else listed.columns_of(classes.names, "the data", warn)
    class_of_label = by_name or range(len(listed.names))
    return [class_of_label[index] for index in listed.indices(split.rows)]
