"""The further files of `data.train`, such as an earlier run's successes."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from textsiege.bench.config.schema import Config, DataConfig
from textsiege.bench.data.dataset import Dataset, examples_of, labelled_split, likeness
from textsiege.bench.data.harvest import Harvest, with_its_keys
from textsiege.bench.data.protection import columns_of
from textsiege.bench.data.rows import Row, labelled_rows
from textsiege.bench.data.sources import read_split
from textsiege.core.errors import UsageError
from textsiege.core.examples import Example


def with_added_rows(
    dataset: Dataset, data: DataConfig, files: list[str], warn: Callable[[str], None]
) -> Dataset:
    """They join the training split whole, so `max_train` and the validation data do not change."""
    rows = _added_rows(dataset, data, files, warn, dataset.harvest)
    task = dataset.task.in_training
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


def training_rows(config: Config, dataset: Dataset) -> Iterator[tuple[Example, Row]]:
    """Each row of the training files, read again, with the example that it gives."""
    data, task = config.data, dataset.task
    tables = read_split(data, "train", _unheard)
    first = labelled_split(data, tables, (), _unheard, columns_of(task)).rows
    added = _added_rows(dataset, data, config.more_train, _unheard, Harvest())
    for rows, own in ((first, task), (added, task.in_training)):
        examples = examples_of(rows, dataset.classes.indices(rows), own, dataset.attack_field)
        yield from zip(examples, rows, strict=True)


def _unheard(_: str) -> None:
    """The first reading gave the warnings."""


def _added_rows(
    dataset: Dataset,
    data: DataConfig,
    files: list[str],
    warn: Callable[[str], None],
    harvest: Harvest,
) -> list[Row]:
    rows: list[Row] = []
    further = columns_of(dataset.task.in_training)
    for file in files:
        tables = read_split(replace(data, source=None, train=file), "train", warn)
        for table in harvest.watching(tables):
            rows += labelled_rows(*with_its_keys(table, data), (), warn, further).rows
    return rows
