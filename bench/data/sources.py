"""Find a split: in a file, a folder, the embedded data or the Hugging Face hub."""

import re
from collections.abc import Callable
from pathlib import Path

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.errors import UsageError, choices, first_line

from . import wordnet_topics
from .files import FORMATS, Table, file_format, read_table, table_of


def read_split(data: DataConfig, split: str, warn: Callable[[str], None]) -> list[Table]:
    """The split's table, or one table for each of its shards."""
    if data.source is None:
        return [read_table(Path(split), data, warn)]
    if data.source == wordnet_topics.NAME:
        return [wordnet_topics.wordnet_topics(split)]
    folder = Path(data.source)
    if not folder.is_absolute() or (folder / "dataset_dict.json").exists():
        return [_through_datasets(data.source, data.subset, split)]
    if not folder.is_dir():
        raise UsageError(
            f"data.source: {folder} is not a folder. For single files, leave source out and give "
            "their paths as data.train and data.test."
        )
    return [read_table(path, data, warn) for path in _files(folder, split)]


def _files(folder: Path, split: str) -> list[Path]:
    by_split: dict[str, list[Path]] = {}
    for path in sorted(folder.iterdir()):
        if file_format(path) in FORMATS:
            name = re.sub(r"(-\d+-of-\d+)?\.\w+(\.gz)?$", "", path.name.lower())
            by_split.setdefault(name, []).append(path)
    if not by_split:
        raise UsageError(f"{folder} has no data file. Add files such as train.csv and test.csv.")
    if split.lower() not in by_split:
        raise UsageError(
            f'{folder} has no file for the split "{split}". {choices(split, by_split)}'
        )
    paths = by_split[split.lower()]
    if len({"".join(path.suffixes) for path in paths}) > 1:
        names = " and ".join(path.name for path in paths)
        raise UsageError(f'{folder} has {names} for the split "{split}". Keep one format.')
    return paths


def _through_datasets(source: str, subset: str | None, split: str) -> Table:
    import datasets

    datasets.disable_progress_bars()
    datasets.logging.set_verbosity_error()
    try:
        if Path(source).is_absolute():
            splits = datasets.load_from_disk(source)
        else:
            splits = datasets.load_dataset(source, subset)
    except (OSError, ValueError, RuntimeError) as error:
        raise UsageError(
            f'data.source: "{source}" could not be loaded as a folder or from the Hugging Face hub '
            f"({first_line(error)[:200]}). Check the name, data.subset and the connection."
        ) from error
    if split not in splits:
        raise UsageError(f'{source} has no split "{split}". {choices(split, splits)}')
    return table_of(splits[split], f"{source} ({split})")
