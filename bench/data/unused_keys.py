"""Refuse a key of [data] or of a test set that neither the task nor any of its files would read."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import replace

from textsiege.bench.config.schema import Config, DataConfig
from textsiege.bench.data.conll import read_tagged_table
from textsiege.bench.data.files import read_table
from textsiege.bench.data.set_parts import about_test_set
from textsiege.bench.data.sources import read_split
from textsiege.core.errors import MissingSplit, UsageError
from textsiege.tasks.linking.task import Linking
from textsiege.tasks.tagging.task import Tagging

FORMAT_KEYS = {
    "subset": "a data set on the hub",
    "separator": "a text file of columns",
    "quote": "a text file of columns",
    "encoding": "a text file",
    "columns": "a sheet or a text file of columns, with no header",
    "sheet": "an .xlsx workbook",
}
ENTITY_KEYS = {
    "labels": "tags that are written as numbers",
    "offsets": "entities that are written as [start, end, type]",
}
NOT_OF_A_TASK = {
    Tagging.kind: ("text_pair", "ignore_labels", "label_threshold", "label_noise", "noise_seed"),
    Linking.kind: ("labels", "label_threshold", "offsets", "label_noise", "noise_seed"),
}
NOT_OF_CLASSES = ("offsets",)


def check_keys(config: Config, warn: Callable[[str], None]) -> None:
    data = config.data
    splits = [(data, "test")]
    splits += [(data, "train")] * bool(data.train or data.source)
    splits += [(data, "validation")] * bool(data.validation)
    splits += [(replace(data, source=None, train=file), "train") for file in config.more_train]
    _check(config, data, splits)
    for number, test_set in enumerate(config.test_sets):
        with about_test_set(test_set, number, warn):
            _check(config, test_set, [(test_set, "test")])
    if data.attack_field == "text_pair" and not config.task.scores_classes:
        raise UsageError(
            f"data.attack_field: {config.task.kind} edits no second text. Leave it out."
        )
    # One row of a larger run is redone with all of that run's [data], so these are not refused.
    if data.max_train and not (config.trains or isinstance(config.task, Tagging)):
        warn("data.max_train has no effect, since no defender trains.")
    if data.noise_seed and not any(entry.label_noise for entry in config.defenders):
        warn("data.noise_seed has no effect, since no defender has label_noise.")


def refuse_unused(data: DataConfig, purposes: dict[str, str], used: Collection[str]) -> None:
    for key in _given(data, purposes):
        if key not in used:
            raise UsageError(
                f"data.{key} is for {purposes[key]}, and would have no effect here. Leave it out."
            )


def _check(config: Config, data: DataConfig, splits: list[tuple[DataConfig, str]]) -> None:
    for key in _given(data, NOT_OF_A_TASK.get(config.task.kind, NOT_OF_CLASSES)):
        raise UsageError(f"data.{key} has no effect on {config.task.kind}. Leave it out.")
    # A key holds for all the splits, so one file that reads it is enough.
    reader = read_tagged_table if isinstance(config.task, Tagging) else read_table
    used: set[str] = set()
    for split in splits:
        if used.issuperset(_given(data, FORMAT_KEYS)):
            return
        with suppress(*[MissingSplit] * (split[1] == "train")):  # a source need not have one
            used.update(read_split(*split, lambda _: None, reader)[0].keys)
    refuse_unused(data, FORMAT_KEYS, used)


def _given(data: DataConfig, keys: Iterable[str]) -> list[str]:
    return [key for key in keys if getattr(data, key) != getattr(DataConfig, key)]
