"""Atomic writes: a crash leaves the old file or the new one, and never a part."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """A temporary path for a file or folder, which is renamed to `path` once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    _remove(partial)
    try:
        yield partial
        for written in filter(Path.is_file, [partial, *partial.rglob("*")]):
            with written.open("r+b") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        _remove(partial)


@contextmanager
def emptied(folder: Path) -> Iterator[Path]:
    """A scratch folder in a fixed place, so that the next use clears what a kill left."""
    _remove(folder)
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        _remove(folder)


def write_lines(path: Path, rows: Iterable[Any], indent: int | None = None) -> None:
    with atomic_write(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(json.dumps(row, indent=indent) + "\n" for row in rows)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
