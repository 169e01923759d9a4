"""Files on their way through Ray's object store, so that no file system need be shared."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from uuid import uuid4

import ray
from filelock import FileLock, Timeout

from textsiege.bench.models.folders import model_files
from textsiege.bench.models.loadable import DefendedModel, FunctionModel, Loadable, StoredModel

PIECE_BYTES = 2**26


@dataclass(frozen=True)
class FileBundle:
    pieces: dict[str, list[Any]]  # of each file, by its place in the folder

    @classmethod
    def of(cls, folder: Path, files: Iterable[Path] | None = None) -> "FileBundle":
        pieces = {}
        for path in filter(Path.is_file, folder.rglob("*") if files is None else files):
            with path.open("rb") as file:
                read = iter(partial(file.read, PIECE_BYTES), b"")
                pieces[path.relative_to(folder).as_posix()] = list(map(ray.put, read))
        return cls(pieces)

    @classmethod
    def of_model(cls, folder: Path) -> "FileBundle":
        """A bundle of a model's files, without whatever else lies in a user's folder."""
        return cls.of(folder, model_files(folder))

    def unpack(self, folder: Path) -> None:
        for name in self.pieces:
            path = folder / PurePosixPath(name)
            if not path.resolve().is_relative_to(folder.resolve()):
                raise ValueError(f"a bundle names {name}, which is outside its folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            self.write(name, path)

    def write(self, name: str, path: Path) -> None:
        with path.open("wb") as file:
            file.writelines(map(ray.get, self.pieces[name]))

    @contextmanager
    def unpacked(self) -> Iterator[Path]:
        with scratch_folder() as folder:
            self.unpack(folder)
            yield folder


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder, locked while in use. Those that killed workers left are removed."""
    root = Path(ray.get_runtime_context().get_temp_dir(), "textsiege")
    root.mkdir(exist_ok=True)
    for leftover in root.glob("*.files"):
        with suppress(Timeout), FileLock(leftover.with_suffix(".lock"), timeout=0):
            _remove(leftover)
    folder = root / f"{uuid4().hex}.files"
    with FileLock(folder.with_suffix(".lock")):
        folder.mkdir()
        try:
            yield folder
        finally:
            _remove(folder)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.with_suffix(".lock").unlink(missing_ok=True)


@dataclass(frozen=True)
class SentModel:
    """A `Loadable` that brings its files with it."""

    model: Loadable
    bundle: FileBundle
    weight_bytes: int
    base: FileBundle | None = None  # of an adapter

    @classmethod
    def of(cls, model: Loadable) -> "SentModel":
        if isinstance(model, FunctionModel):
            return cls(model, FileBundle({}), 0)
        stored = model.stored if isinstance(model, DefendedModel) else model
        assert isinstance(stored, StoredModel)  # a deployed model stays with the driver
        bundle = FileBundle.of_model(stored.folder)
        base = FileBundle.of_model(stored.base) if stored.base else None
        stored.check_unchanged()
        return cls(model, bundle, model.weight_bytes, base)

    def load(self, device: str) -> Any:
        unpacking_base = self.base.unpacked() if self.base else nullcontext()
        with self.bundle.unpacked() as folder, unpacking_base as base:
            return _moved(self.model, folder=folder, base=base, stamp=()).load(device)


def _moved(model: Loadable, **changes: Any) -> Loadable:
    if isinstance(model, DefendedModel):
        return replace(model, stored=model.stored._replace(**changes))
    return model._replace(**changes) if isinstance(model, StoredModel) else model
