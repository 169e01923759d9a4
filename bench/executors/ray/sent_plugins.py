"""A user's plug-ins on another node: their files, laid out as on the user's machine."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from textsiege.bench.config.schema import Config
from textsiege.bench.errors import UsageError
from textsiege.bench.keys import content_key
from textsiege.bench.plugins.loading import load_plugin, search_in
from textsiege.core.files import atomic_write

from .file_bundles import FileBundle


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
        own = [each.source for each in plugins if not each.source.is_installed]
        files = {file for source in own for file in source.files}
        for place in (Path(each) for entry in config.plugins for each in entry.depends_on):
            files |= {place, *place.rglob("*")}
        roots = list(dict.fromkeys(root for source in own for root in source.roots))
        codes = [entry.code_key for entry in config.plugins]
        return cls(
            FileBundle.of(Path(Path.cwd().anchor), files),
            content_key(codes, sorted(map(str, files))),
            {each.name: each.source.key for each in plugins},
            roots,
            Path.cwd(),
        )

    def install(self, cache: Path) -> None:
        """Into this process. The node's workers share the files in `cache`."""
        if not self.sources:
            return
        copy = cache / self.key
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(copy.with_suffix(".lock")):
            if not copy.exists():
                with atomic_write(copy) as partial:
                    partial.mkdir()
                    self.bundle.unpack(partial)
        working, *roots = (copy.joinpath(*p.parts[1:]) for p in (self.working_folder, *self.roots))
        working.mkdir(parents=True, exist_ok=True)
        os.chdir(working)
        # Ray passes on the driver's path, where this node may have other files.
        sys.path[:] = [each for each in sys.path if Path(each) not in self.roots]
        search_in(roots)
        for name, key in self.sources.items():
            if load_plugin(name, "on a node of the cluster").source.key != key:
                raise UsageError(
                    f'a node of the cluster has other code for "{name}" than this machine had '
                    "when the run began. Install the same there, and run again."
                )
