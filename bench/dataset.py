"""A run's examples: what trains, what validates, and which sample of the test split is attacked."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from textsiege.defenders.reading import Text

from .classes import Classes, find_classes
from .columns import Row, Split, labelled_rows
from .config import DataConfig
from .data_sources import read_split
from .errors import UsageError
from .keys import content_key

MIN_WORDS = 5  # Li et al. (2021) attack only texts of more than four words
MAX_HELD_OUT = 2_000


class Example(NamedTuple):
    id: str
    text: Text
    label: int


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


def load_dataset(
    data: DataConfig,
    trains: bool,
    checkpoint_classes: Sequence[str] | None,
    warn: Callable[[str], None],
) -> Dataset:
    test_rows, declared, columns = _rows(data, "test")
    train_rows, validation_rows = list[Row](), list[Row]()
    if trains:
        train_rows, declared_in_train, _ = _rows(data, "train")
        if declared and declared_in_train and declared != declared_in_train:
            raise UsageError("the train and test splits declare different classes. Align them.")
        validation_rows = _rows(data, "validation").rows if data.validation else []
    for row in (*train_rows, *validation_rows, *test_rows):
        if isinstance(row.text, str) != isinstance(test_rows[0].text, str):
            raise UsageError(
                f"{row.place}: only some splits hold pairs. Give all the same columns."
            )
    classes = find_classes(data.labels, declared, train_rows, test_rows, checkpoint_classes)
    train, validation, test = (
        _examples(rows, classes) for rows in (train_rows, validation_rows, test_rows)
    )
    # Ids are hashes, so their order is a fixed shuffle that does not depend on the rows' order.
    train.sort()
    if trains and not validation:
        held_out = max(1, min(MAX_HELD_OUT, len(train) // 10))
        validation, train = train[:held_out], train[held_out:]
    train = train[: data.max_train]
    _warn_of_leaks(train, validation, test, warn)
    attack_field = _attack_field(data, test[0].text)
    sample = _sample(test, attack_field, data.sample)
    return Dataset(
        dataset_name(data), classes, train, validation, test, sample, attack_field, columns
    )


def dataset_name(data: DataConfig) -> str:
    if data.name or data.subset or data.source:
        return data.name or data.subset or Path(str(data.source)).name
    test = Path(str(data.test))
    # Files called train and test are known by their folder.
    return test.parent.name if data.train else Path(test.name.removesuffix(".gz")).stem


def _rows(data: DataConfig, role: str) -> Split:
    split = getattr(data, role) or (data.source and role)
    if not split:
        raise UsageError(f"data.{role} is missing. Give the path of a file, or set data.source.")
    shards = [labelled_rows(table, data) for table in read_split(data, split)]
    return shards[0]._replace(rows=[row for shard in shards for row in shard.rows])


def _examples(rows: list[Row], classes: Classes) -> list[Example]:
    examples, copies = [], Counter[Text]()
    for row, label in zip(rows, classes.indices(rows), strict=True):
        examples.append(Example(content_key(row.text, copies[row.text]), row.text, label))
        copies[row.text] += 1
    return examples


def _attack_field(data: DataConfig, text: Text) -> int:
    if isinstance(text, str) and data.attack_field == "text_pair":
        raise UsageError("data.attack_field is text_pair, but there is none. Set data.text_pair.")
    return int(not isinstance(text, str) and data.attack_field != "text")


def _sample(test: list[Example], field: int, size: int) -> list[Example]:
    """A larger sample contains every smaller one, so raising the size repeats no work."""
    eligible = [
        example
        for example in test
        if len((example.text if isinstance(example.text, str) else example.text[field]).split())
        >= MIN_WORDS
    ]
    if not eligible:
        raise UsageError(
            f"no test text has {MIN_WORDS} or more words, and shorter ones are not attacked. "
            "Check that data.text names the right column."
        )
    return sorted(eligible)[:size]


def _warn_of_leaks(
    train: list[Example],
    validation: list[Example],
    test: list[Example],
    warn: Callable[[str], None],
) -> None:
    for name, effect, split in (
        ("training", "which flatters every figure", train),
        ("validation", "so each model's epoch is chosen on test data", validation),
    ):
        texts = {example.text for example in split}
        if shared := sum(example.text in texts for example in test):
            warn(f"{shared:,} of {len(test):,} test texts are also {name} texts, {effect}.")
