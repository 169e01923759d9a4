"""The further files of `data.train`, such as an earlier run's successes."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain, islice

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.errors import UsageError
from textsiege.core.text import Text

from .dataset import Dataset, examples_of, likeness
from .rows import Row, labelled_rows
from .sources import read_split
from .table import Table

ORIGINAL = "attacked_from"  # the column that marks a report's successes.jsonl


def with_added_rows(
    dataset: Dataset, data: DataConfig, files: list[str], warn: Callable[[str], None]
) -> Dataset:
    """They join the training split whole, so `max_train` and the validation data do not change."""
    rows: list[Row] = []
    originals: list[Text] = []
    for file in files:
        for table in read_split(replace(data, source=None, train=file), "train", warn):
            rows += _rows_of(table, data, originals, warn)
    for row in rows:
        if isinstance(row.text, str) != isinstance(dataset.test[0].text, str):
            raise UsageError(f"{row.place}: only some files hold pairs. Give all the same columns.")
    added = examples_of(rows, dataset.classes.indices(rows), dataset.task)
    known = set(map(likeness, [*originals, *(row.text for row in rows)]))
    caveats = [
        f"{count:,} of {len(split):,} {name} texts, or attacks on them, were added to the training "
        f"data, {effect}. Take successes from an attack on other texts."
        for name, effect, split in (
            ("test", "which flatters every figure", dataset.test),
            ("validation", "which biases the choice of epoch", dataset.validation),
        )
        if (count := sum(likeness(example.text) in known for example in split))
    ]
    for caveat in caveats:
        warn(caveat)
    return replace(dataset, train=sorted(dataset.train + added), caveats=dataset.caveats + caveats)


def _rows_of(
    table: Table, data: DataConfig, originals: list[Text], warn: Callable[[str], None]
) -> list[Row]:
    head = list(islice(table.rows, 1))
    whole = list(chain(head, table.rows))
    if head and ORIGINAL in (first := head[0][1]):
        pair = "text_pair" if "text_pair" in first else None
        data = DataConfig(text="text", text_pair=pair, label="label")
        texts = (row.get(ORIGINAL) for _, row in whole)
        originals += [text if isinstance(text, str) else tuple(text) for text in texts if text]
    return labelled_rows(replace(table, rows=iter(whole)), data, (), warn).rows
