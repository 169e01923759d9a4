"""Writes that are whole or absent, whenever the process or the machine stops."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """A place to make a file or folder, which takes the name of `path` only once complete."""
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
def atomic_write_into(folder: Path) -> Iterator[Path]:
    """A place to make files, which move into `folder` once all are complete."""
    partial = folder / ".partial"
    _remove(partial)
    partial.mkdir(parents=True)
    try:
        yield partial
        for written in partial.iterdir():
            written.replace(folder / written.name)
    finally:
        _remove(partial)


def write_lines(path: Path, rows: Iterable[Any], indent: int | None = None) -> None:
    with atomic_write(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(json.dumps(row, indent=indent) + "\n" for row in rows)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
