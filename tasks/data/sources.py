"""Find a split: in a file, on the web, in a folder, in the demo data or on the hub."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from textsiege.core.errors import MissingSplit, UsageError, choices, listed_names, plural
from textsiege.tasks.data.config import DataConfig
from textsiege.tasks.data.demo import DEMO_SOURCES
from textsiege.tasks.data.files import ENCODING_HINT, TextFile, download, file_format, is_url
from textsiege.tasks.data.formats import FORMATS, read_table
from textsiege.tasks.data.hub import is_saved_dataset, read_hub_split, read_saved_split
from textsiege.tasks.data.table import Rows, Table, Warn

_SPLIT = re.compile(r"train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval", re.IGNORECASE)
_CLUTTER = re.compile(r"\..*|__MACOSX|Thumbs\.db|desktop\.ini", re.IGNORECASE)
_NOTES = re.compile(r"(README|LICEN[CS]E)(\.\w+)?")


class FileReader(NamedTuple):
    read: Callable[[Path, DataConfig, Warn], Table] = read_table
    endings: Sequence[str] = FORMATS  # of the files in a folder that may be splits


ANY_TABLE = FileReader()


def open_split(
    data: DataConfig, role: str, warn: Warn, reader: FileReader = ANY_TABLE
) -> list[Table]:
    """The table of "train", "validation" or "test", or one table for each of its shards."""
    name = getattr(data, role)
    if data.source is None:
        if not name:
            message = f"data.{role} is missing. Give the path of a file, or set data.source."
            raise UsageError(message, code="missing-split")
        path = download(name, f"data.{role}") if is_url(name) else Path(name)
        if path.is_dir():
            return _open_folder(path, role, data, warn, reader, may_be_the_split=True)
        return [reader.read(path, data, warn)]
    split = name or role
    if data.source in DEMO_SOURCES:
        if split not in (known := ("train", "validation", "test")):
            raise UsageError(f'{data.source} has no split "{split}". {choices(split, known)}')
        return [Table(f"{data.source} ({split})", enumerate(DEMO_SOURCES[data.source](split), 1))]
    if is_url(data.source):
        raise UsageError(
            "data.source takes a hub name or a folder. Leave it out, and give the address of each "
            "file as data.train and data.test."
        )
    folder = Path(data.source)
    if not folder.is_absolute():
        return [read_hub_split(data.source, data.subset, split)]
    if not folder.is_dir():
        raise UsageError(
            f"data.source: {folder} is not a folder. For single files, leave source out and give "
            "their paths as data.train and data.test."
        )
    return _open_folder(folder, split, data, warn, reader, may_be_the_split=split == "test")


def _open_folder(
    folder: Path,
    split: str,
    data: DataConfig,
    warn: Warn,
    reader: FileReader,
    may_be_the_split: bool,
) -> list[Table]:
    if is_saved_dataset(folder):
        return [read_saved_split(folder, split, may_be_the_split)]
    # Most .txt files are notes, so they count only under a split's name that no other file has.
    files = {name: own for name, own in _shards(folder, [".txt"]).items() if _SPLIT.fullmatch(name)}
    files |= _shards(folder, reader.endings)
    if paths := files.get(split.lower()):
        if len({"".join(path.suffixes) for path in paths}) > 1:
            names = " and ".join(path.name for path in paths)
            raise UsageError(f'{folder} has {names} for the split "{split}". Keep one format.')
        return [reader.read(path, data, warn) for path in paths]
    folders = {path.name.lower(): path for path in _subfolders(folder) if _has_classes(path)}
    splits = [*files, *folders]
    is_one_split = _has_classes(folder) and not any(map(_SPLIT.fullmatch, splits))
    if found := folders.get(split.lower(), folder if is_one_split and may_be_the_split else None):
        return [Table(str(found), _class_folder_rows(found, data, warn), keys=("encoding",))]
    if is_one_split:
        raise MissingSplit(
            f'{folder} has no split "{split}". If it is one split with a folder for each class, '
            "leave source out, and give it as data.train or data.test.",
            code="missing-split",
        )
    if not splits:
        raise UsageError(
            f"{folder} has no data file. Add files such as train.csv and test.csv, or a folder "
            "for each class with a file for each text.",
            code="no-data-file",
        )
    hint = choices(split, splits) if data.source else "Name the file or folder of one split."
    message = f'{folder} has no file for the split "{split}". {hint}'
    raise MissingSplit(message, code="missing-split")


def _shards(folder: Path, endings: Sequence[str]) -> dict[str, list[Path]]:
    """The folder's files with these endings, by their split's name."""
    found: dict[str, list[Path]] = {}
    for path in _entries(folder):
        if file_format(path) in endings:
            name = re.sub(r"(-\d+-of-\d+)?\.\w+(\.gz)?$", "", path.name.lower())
            found.setdefault(name, []).append(path)
    return found


def _entries(folder: Path) -> list[Path]:
    """What the folder holds, without what operating systems leave there."""
    try:
        return sorted(path for path in folder.iterdir() if not _CLUTTER.fullmatch(path.name))
    except OSError as error:
        raise UsageError(f"cannot read {folder}: {error.strerror}. Check the folder.") from error


def _subfolders(folder: Path) -> list[Path]:
    return [path for path in _entries(folder) if path.is_dir()]


def _has_classes(folder: Path) -> bool:
    """A class may be called "train", but folders that all have such names are splits."""
    return not all(_SPLIT.fullmatch(path.name) for path in _subfolders(folder))


def _class_folder_rows(folder: Path, data: DataConfig, warn: Warn) -> Rows:
    """The rows of a folder for each class, with a file for each text."""
    classes = _subfolders(folder)
    paths = [path for class_folder in classes for path in _entries(class_folder)]
    skipped = {path for path in paths if _NOTES.fullmatch(path.name)}
    skipped |= set(folder.glob("*.txt")) & set(_entries(folder))
    guessed = []
    for path in (path for path in paths if path not in skipped):
        if path.is_dir() or file_format(path) in FORMATS:
            raise UsageError(
                f"{folder} is read as a folder for each class with a file for each text, and "
                f"{path} is no such file. Move it away, or name the file or folder of one split.",
                code="not-a-text-file",
            )
        file = TextFile.at(path, data.encoding)
        text = "".join(file).rstrip("\n")
        if "\0" in text:
            raise UsageError(f"{file.encoding_error()} If it is no text, move it away.")
        if len(paths) == len(classes) and "\n" in text:
            raise UsageError(
                f"{path} is the only file of its class, and may hold a text on each line. Give "
                "each text a file of its own, or put them in a CSV file with their labels.",
                code="one-file-per-class",
            )
        if data.encoding is None and not file.encoding.startswith("utf"):
            guessed.append(file)
        label = path.parent.name
        yield f"{label}/{path.name}", {data.text or "text": text, data.label or "label": label}
    if skipped:
        names = listed_names(sorted(path.relative_to(folder).as_posix() for path in skipped), 10)
        warn(f"{folder}: skipped {plural(len(skipped), 'file')} of notes ({names}).")
    if guessed:
        warn(
            f"{folder} has {plural(len(guessed), 'file')} not in UTF-8: {guessed[0].path} is read "
            f"as {guessed[0].encoding}. Not so? {ENCODING_HINT}"
        )
