"""Find a split: in a file, on the web, in a folder, in the embedded data or on the hub."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.data import travel_notes, wordnet_topics
from textsiege.bench.data.class_folders import (
    SPLITS,
    class_folder_table,
    entries,
    has_class_folders,
    subfolders,
)
from textsiege.bench.data.files import CONLL_FORMATS, FORMATS, file_format, read_table
from textsiege.bench.data.hub import hub_table, is_saved_dataset, saved_table
from textsiege.bench.data.table import Table
from textsiege.bench.web_files import downloaded, is_url
from textsiege.core.errors import MissingSplit, UsageError, choices

Reader = Callable[[Path, DataConfig, Callable[[str], None]], Table]


def read_split(
    data: DataConfig, role: str, warn: Callable[[str], None], read: Reader = read_table
) -> list[Table]:
    """The table of "train", "validation" or "test", or one table for each of its shards."""
    name = getattr(data, role)
    if data.source is None:
        if not name:
            raise UsageError(
                f"data.{role} is missing. Give the path of a file, or set data.source."
            )
        if is_url(name):
            return [read(downloaded(name, f"data.{role}"), data, warn)]
        if not Path(name).is_dir():
            return [read(Path(name), data, warn)]
        return _in_folder(Path(name), role, data, warn, read, may_be_the_split=True)
    split = name or role
    if data.source == wordnet_topics.NAME:
        return [wordnet_topics.wordnet_topics(split)]
    if data.source == travel_notes.NAME:
        return [travel_notes.travel_notes(split)]
    if is_url(data.source):
        raise UsageError(
            "data.source takes a hub name or a folder. Leave it out, and give the address of each "
            "file as data.train and data.test."
        )
    folder = Path(data.source)
    if not folder.is_absolute():
        return [replace(hub_table(data.source, data.subset, split), keys=("subset",))]
    if not folder.is_dir():
        raise UsageError(
            f"data.source: {folder} is not a folder. For single files, leave source out and give "
            "their paths as data.train and data.test."
        )
    return _in_folder(folder, split, data, warn, read, may_be_the_split=split == "test")


def _in_folder(
    folder: Path,
    split: str,
    data: DataConfig,
    warn: Callable[[str], None],
    read: Reader,
    may_be_the_split: bool,
) -> list[Table]:
    if is_saved_dataset(folder):
        return [saved_table(folder, split, may_be_the_split)]
    files = _files_by_split(folder)
    if paths := files.get(split.lower()):
        if len({"".join(path.suffixes) for path in paths}) > 1:
            names = " and ".join(path.name for path in paths)
            raise UsageError(f'{folder} has {names} for the split "{split}". Keep one format.')
        return [read(path, data, warn) for path in paths]
    folders = {path.name.lower(): path for path in subfolders(folder) if has_class_folders(path)}
    if split.lower() in folders:
        return [class_folder_table(folders[split.lower()], data, warn)]
    splits = [*files, *folders]
    if has_class_folders(folder) and not any(map(SPLITS.fullmatch, splits)):
        if may_be_the_split:
            return [class_folder_table(folder, data, warn)]
        raise MissingSplit(
            f'{folder} has no split "{split}". If it is one split with a folder for each class, '
            "leave source out, and give it as data.train or data.test."
        )
    if not splits:
        raise UsageError(
            f"{folder} has no data file. Add files such as train.csv and test.csv, or a folder "
            "for each class with a file for each text."
        )
    remedy = choices(split, splits) if data.source else "Name the file or folder of one split."
    raise MissingSplit(f'{folder} has no file for the split "{split}". {remedy}')


def _files_by_split(folder: Path) -> dict[str, list[Path]]:
    def by_split(*formats: str) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in entries(folder):
            if file_format(path) in formats:
                name = re.sub(r"(-\d+-of-\d+)?\.\w+(\.gz)?$", "", path.name.lower())
                found.setdefault(name, []).append(path)
        return found

    # Most .txt files are notes, so they count only under a split's name that no other file has.
    plain = {name: paths for name, paths in by_split(".txt").items() if SPLITS.fullmatch(name)}
    return plain | by_split(*FORMATS, *CONLL_FORMATS)
