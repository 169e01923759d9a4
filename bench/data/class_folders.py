"""A folder for each class, with a file for each text."""

import re
from collections.abc import Callable
from pathlib import Path

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.data.files import FORMATS, file_format
from textsiege.bench.data.table import Rows, Table
from textsiege.bench.text_files import ENCODING_REMEDY, TextFile
from textsiege.core.errors import UsageError, listed_names, plural

SPLITS = re.compile(r"train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval", re.IGNORECASE)
_CLUTTER = re.compile(r"\..*|__MACOSX|Thumbs\.db|desktop\.ini", re.IGNORECASE)
_NOTES = re.compile(r"(README|LICEN[CS]E)(\.\w+)?")


def subfolders(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if path.is_dir()]


def entries(folder: Path) -> list[Path]:
    """What the folder holds, without what operating systems leave there."""
    try:
        return sorted(path for path in folder.iterdir() if not _CLUTTER.fullmatch(path.name))
    except OSError as error:
        raise UsageError(f"cannot read {folder}: {error.strerror}. Check the folder.") from error


def has_class_folders(folder: Path) -> bool:
    """A class may be called "train", but folders that are all named so are splits."""
    return not all(SPLITS.fullmatch(path.name) for path in subfolders(folder))


def class_folder_table(folder: Path, data: DataConfig, warn: Callable[[str], None]) -> Table:
    return Table(str(folder), _rows(folder, data, warn), keys=("encoding",))


def _rows(folder: Path, data: DataConfig, warn: Callable[[str], None]) -> Rows:
    classes = subfolders(folder)
    paths = [path for class_folder in classes for path in entries(class_folder)]
    skipped = {path for path in paths if _NOTES.fullmatch(path.name)}
    skipped |= set(folder.glob("*.txt")) & set(entries(folder))
    guessed = []
    for path in (path for path in paths if path not in skipped):
        if path.is_dir() or file_format(path) in FORMATS:
            raise UsageError(
                f"{folder} is read as a folder for each class with a file for each text, and "
                f"{path} is no such file. Move it away, or name the file or folder of one split."
            )
        file = TextFile.at(path, data.encoding)
        text = "".join(file).rstrip("\n")
        if "\0" in text:
            raise UsageError(f"{path} is not {file.encoding} text. Move it away. {ENCODING_REMEDY}")
        if len(paths) == len(classes) and "\n" in text:
            raise UsageError(
                f"{path} is the only file of its class, and may hold a text on each line. Give "
                "each text a file of its own, or put them in a CSV file with their labels."
            )
        if data.encoding is None and not file.encoding.startswith("utf"):
            guessed.append(file)
        label = path.parent.name
        yield f"{label}/{path.name}", {data.text or "text": text, data.label or "label": label}
    if skipped:
        names = listed_names(sorted(path.relative_to(folder).as_posix() for path in skipped), 10)
        warn(f"{folder}: took {plural(len(skipped), 'file')} for no example ({names}).")
    if guessed:
        warn(
            f"{folder} has {plural(len(guessed), 'file')} not in UTF-8: {guessed[0].path} is read "
            f"as {guessed[0].encoding}. Not so? {ENCODING_REMEDY}"
        )
