"""Files, models and plug-ins on their way through Ray's object store: nodes share no folder."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from uuid import uuid4

import ray
from filelock import FileLock, Timeout

from textsiege.bench.config.schema import Config
from textsiege.bench.plugins.loading import load_plugin, set_plugin_folders
from textsiege.bench.specs.base import VictimSpec
from textsiege.core.errors import UsageError
from textsiege.core.files import atomic_write
from textsiege.core.hashing import stable_hash
from textsiege.victims.transformer.hub import model_files

CHUNK_BYTES = 2**26


@dataclass(frozen=True)
class FileBundle:
    chunks: dict[str, list[Any]]  # object references, by each file's path in the folder

    @classmethod
    def of(cls, folder: Path, files: Iterable[Path] | None = None) -> "FileBundle":
        chunks = {}
        for path in filter(Path.is_file, folder.rglob("*") if files is None else files):
            with path.open("rb") as file:
                read = iter(partial(file.read, CHUNK_BYTES), b"")
                chunks[path.relative_to(folder).as_posix()] = list(map(ray.put, read))
        return cls(chunks)

    @classmethod
    def of_model(cls, folder: Path) -> "FileBundle":
        """A bundle of a model's files, without whatever else lies in a user's folder."""
        return cls.of(folder, model_files(folder))

    def write(self, name: str, path: Path) -> None:
        with path.open("wb") as file:
            file.writelines(map(ray.get, self.chunks[name]))

    def unpack(self, folder: Path) -> None:
        for name in self.chunks:
            path = folder / PurePosixPath(name)
            if not path.resolve().is_relative_to(folder.resolve()):
                raise ValueError(f"a bundle names {name}, which is outside its folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            self.write(name, path)

    @contextmanager
    def unpacked(self) -> Iterator[Path]:
        """Unpack into a temporary folder, locked while in use. Killed workers' ones are removed."""
        root = Path(ray.get_runtime_context().get_temp_dir(), "textsiege")
        root.mkdir(exist_ok=True)
        for leftover in root.glob("*.files"):
            with suppress(Timeout), FileLock(leftover.with_suffix(".lock"), timeout=0):
                _remove(leftover)
        folder = root / f"{uuid4().hex}.files"
        with FileLock(folder.with_suffix(".lock")):
            folder.mkdir()
            try:
                self.unpack(folder)
                yield folder
            finally:
                _remove(folder)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.with_suffix(".lock").unlink(missing_ok=True)


@dataclass(frozen=True)
class BundledModel:
    """A model that brings its folders with it."""

    model: VictimSpec
    bundles: list[FileBundle]
    weight_bytes: int

    @classmethod
    def of(cls, model: VictimSpec) -> "BundledModel":
        bundles = list(map(FileBundle.of_model, model.folders))
        model.check_unchanged()
        return cls(model, bundles, model.weight_bytes)

    def load(self, device: str) -> Any:
        with ExitStack() as stack:
            folders = [stack.enter_context(bundle.unpacked()) for bundle in self.bundles]
            return self.model.in_folders(folders).load(device)


@dataclass(frozen=True)
class BundledPlugins:
    """A user's plug-ins, whose files a node lays out as they are on the user's machine."""

    bundle: FileBundle
    key: str
    source_keys: dict[str, str]  # by the plug-in's name
    roots: list[Path]  # that they are imported from
    working_folder: Path

    @classmethod
    def of(cls, config: Config) -> "BundledPlugins":
        plugins = [entry.plugin for entry in config.plugins if entry.plugin]
        sources = [plugin.source for plugin in plugins if not plugin.source.is_installed]
        files = {file for source in sources for file in source.files}
        for place in (Path(path) for entry in config.plugins for path in entry.depends_on):
            files |= {place, *place.rglob("*")}
        return cls(
            FileBundle.of(Path(Path.cwd().anchor), files),
            stable_hash([entry.code_key for entry in config.plugins], sorted(map(str, files))),
            {plugin.name: plugin.source.key for plugin in plugins},
            list(dict.fromkeys(root for source in sources for root in source.roots)),
            Path.cwd(),
        )

    def install(self) -> None:
        """Load the plug-ins into this worker. A node's workers share one copy of the files."""
        if not self.source_keys:
            return
        node = ray.get_runtime_context()
        copy = Path(node.get_temp_dir(), node.get_session_name(), "textsiege", self.key)
        copy.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(copy.with_suffix(".lock")):
            if not copy.exists():
                with atomic_write(copy) as unfinished:
                    unfinished.mkdir()
                    self.bundle.unpack(unfinished)
        working, *roots = (
            copy.joinpath(*folder.parts[1:]) for folder in (self.working_folder, *self.roots)
        )
        working.mkdir(parents=True, exist_ok=True)
        os.chdir(working)
        # Ray passes on the driver's path, where this node may have other files.
        sys.path[:] = [path for path in sys.path if Path(path) not in self.roots]
        set_plugin_folders(roots)
        for name, key in self.source_keys.items():
            if load_plugin(name, "on a node of the cluster").source.key != key:
                raise UsageError(
                    f'a node of the cluster has other code for "{name}" than this machine had '
                    "when the run began. Install the same there, and run again.",
                    "ray-node-plugin",
                )
