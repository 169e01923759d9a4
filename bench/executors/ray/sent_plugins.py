"""A user's plug-ins on another node: their files, laid out as on the user's machine."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from textsiege.bench.config.schema import Config
from textsiege.bench.executors.ray.file_bundles import FileBundle
from textsiege.bench.plugins.loading import load_plugin, search_in
from textsiege.core.errors import UsageError
from textsiege.core.files import atomic_write
from textsiege.core.hashing import stable_hash


@dataclass(frozen=True)
class SentPlugins:
    bundle: FileBundle
    key: str
    sources: dict[str, str]  # the key of each plug-in's code, by its name
    roots: list[Path]  # that they are imported from
    working_folder: Path

    @classmethod
    def of(cls, config: Config) -> "SentPlugins":
        plugins = [entry.plugin for entry in config.plugins if entry.plugin]
        local_sources = [plugin.source for plugin in plugins if not plugin.source.is_installed]
        files = {file for source in local_sources for file in source.files}
        for place in (Path(path) for entry in config.plugins for path in entry.depends_on):
            files |= {place, *place.rglob("*")}
        roots = list(dict.fromkeys(root for source in local_sources for root in source.roots))
        codes = [entry.code_key for entry in config.plugins]
        return cls(
            FileBundle.of(Path(Path.cwd().anchor), files),
            stable_hash(codes, sorted(map(str, files))),
            {plugin.name: plugin.source.key for plugin in plugins},
            roots,
            Path.cwd(),
        )

    def install(self, cache: Path) -> None:
        """Load the plug-ins into this process. The node's workers share the files in `cache`."""
        if not self.sources:
            return
        copy = cache / self.key
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(copy.with_suffix(".lock")):
            if not copy.exists():
                with atomic_write(copy) as partial:
                    partial.mkdir()
                    self.bundle.unpack(partial)
        working, *roots = (
            copy.joinpath(*folder.parts[1:]) for folder in (self.working_folder, *self.roots)
        )
        working.mkdir(parents=True, exist_ok=True)
        os.chdir(working)
        # Ray passes on the driver's path, where this node may have other files.
        sys.path[:] = [path for path in sys.path if Path(path) not in self.roots]
        search_in(roots)
        for name, key in self.sources.items():
            if load_plugin(name, "on a node of the cluster").source.key != key:
                raise UsageError(
                    f'a node of the cluster has other code for "{name}" than this machine had '
                    "when the run began. Install the same there, and run again."
                )
