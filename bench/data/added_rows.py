"""The further files of `data.train`, such as an earlier run's successes."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain, islice

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.errors import UsageError

from .dataset import Dataset, examples_of, likeness
from .harvest import ORIGINAL
from .protection import columns_of
from .rows import Row, labelled_rows
from .sources import read_split
from .table import Table


def with_added_rows(
    dataset: Dataset, data: DataConfig, files: list[str], warn: Callable[[str], None]
) -> Dataset:
    """They join the training split whole, so `max_train` and the validation data do not change."""
    rows: list[Row] = []
    task = dataset.task.in_training
    for file in files:
        tables = read_split(replace(data, source=None, train=file), "train", warn)
        for table in dataset.harvest.watching(tables):
            rows += _rows_of(table, data, warn, columns_of(task))
    for row in rows:
        if isinstance(row.text, str) != isinstance(dataset.test[0].text, str):
            raise UsageError(f"{row.place}: only some files hold pairs. Give all the same columns.")
    added = examples_of(rows, dataset.classes.indices(rows), task, dataset.attack_field)
    dataset.harvest.originals += [example.text for example in added]
    return replace(dataset, train=sorted(dataset.train + added))


def with_harvest_caveats(dataset: Dataset, warn: Callable[[str], None]) -> Dataset:
    known = set(map(likeness, dataset.harvest.originals))
    splits = [
        ("test", "which flatters every figure", dataset.test),
        ("validation", "which biases the choice of epoch", dataset.validation),
        *((name, "which flatters that set", split) for name, split in dataset.test_sets.items()),
    ]
    caveats = [
        f"{count:,} of {len(split):,} {name} texts, or attacks on them, were added to the training "
        f"data, {effect}. Take successes from an attack on other texts."
        for name, effect, split in splits
        if known and (count := sum(likeness(example.text) in known for example in split))
    ]
    for caveat in caveats:
        warn(caveat)
    return replace(dataset, caveats=dataset.caveats + caveats)


def _rows_of(
    table: Table, data: DataConfig, warn: Callable[[str], None], further: list[str]
) -> list[Row]:
    head = list(islice(table.rows, 1))
    if head and ORIGINAL in (first := head[0][1]):
        pair = "text_pair" if "text_pair" in first else None
        data = DataConfig(text="text", text_pair=pair, label="label")
    return labelled_rows(replace(table, rows=chain(head, table.rows)), data, (), warn, further).rows
