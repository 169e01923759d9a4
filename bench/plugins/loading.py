"""Find a user's own class or function, named as `module:name` or by an entry point."""

import importlib
import re
import sys
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, reduce
from importlib.metadata import entry_points
from importlib.util import cache_from_source, find_spec
from pathlib import Path
from typing import Any

from textsiege.bench.plugins.source_key import Source
from textsiege.core.errors import UsageError, cause_of

_NAME = re.compile(r"(?!\d)\w+(\.\w+)*:\w+(\.\w+)*")
_searched: list[str] = []  # what this file has added to sys.path
_folders: list[Path] = []
_imported: dict[str, Source] = {}  # since the last `search_in`


@dataclass(frozen=True)
class Plugin:
    name: str  # module:name
    source: Source

    @property
    def found(self) -> Any:
        """The class or function itself, imported if need be."""
        module, _, attributes = self.name.partition(":")
        return reduce(getattr, attributes.split("."), importlib.import_module(module))

    @property
    def was_edited(self) -> bool:
        try:
            return Source.of(_top_module(self.name), self.source.roots) != self.source
        except (OSError, SyntaxError):
            return True


def is_plugin_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text))


@cache
def advertised(section: str) -> dict[str, str]:
    """The kinds that installed packages offer in `textsiege.defenders` or `textsiege.attacks`."""
    points = entry_points(group=f"textsiege.{section}")
    return {point.name.lower(): f"{point.module}:{point.attr}" for point in points}


def search_in(folders: Sequence[Path]) -> None:
    """Look for plug-ins in these folders, but last, so that no user's file hides a library."""
    sys.path[:] = [path for path in sys.path if path not in _searched]
    _searched[:] = [path for path in map(str, map(Path.resolve, folders)) if path not in sys.path]
    sys.path += _searched
    _folders[:] = map(Path.resolve, folders)
    _imported.clear()  # what a plug-in read when it was imported may have changed
    importlib.invalidate_caches()


def load_plugin(name: str, where: str) -> Plugin:
    top = _top_module(name)
    if top in sys.stdlib_module_names or top == "__main__":
        raise UsageError(f'{where}: "{top}" is a module of Python. Name a file of your own.')
    if ".py:" in name:
        raise UsageError(f'{where}: write the module without ".py", as in "module:Class".')
    try:
        plugin = Plugin(name, _current_source(top, where))
        if "textattack" in plugin.source.imports:  # imported plainly, it starts downloads
            importlib.import_module("textsiege.attackers.adapter.imports")
        _ = plugin.found
    except UsageError:
        raise
    except (Exception, SystemExit) as error:
        raise UsageError(f'{where}: cannot load "{name}": {located_cause(error)}.') from error
    return plugin


def located_cause(error: BaseException) -> str:
    """An error's cause, with the last line that ran in a plug-in's own files."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        if any(source.holds(file) for source in _imported.values()):
            return f"{cause_of(error)} ({file.name}, line {frame.lineno})"
    return cause_of(error)


def _top_module(name: str) -> str:
    return re.split("[.:]", name)[0]


def _current_source(top: str, where: str) -> Source:
    """The module's source as it is now. Any older copy is dropped, to be imported again."""
    held = sys.modules.pop(top, None)
    try:
        spec = find_spec(top)
    finally:
        if held:
            sys.modules[top] = held
    if spec is None:
        raise UsageError(
            f'{where}: there is no module "{top}". Put {top}.py beside the config, or install it.'
        )
    root = Path(next(iter(spec.submodule_search_locations or [str(spec.origin)]))).parent
    if root.resolve() not in _folders and any((path / f"{top}.py").exists() for path in _folders):
        raise UsageError(f'{where}: an installed module is also called "{top}". Rename {top}.py.')
    source = Source.of(top, [root, *_folders])
    if _imported.get(top) != source and not source.is_installed and top != "textsiege":
        # Another plug-in of this config may have imported a shared file just now.
        fresh = [other for name, other in _imported.items() if name != top]
        names = {place.name for place in source.places}
        for name, module in list(sys.modules.items()):
            file = vars(module).get("__file__") if _top_module(name) in names else None
            if not file:
                continue
            ours = _top_module(name) == top or source.holds(Path(file))
            if ours and not any(other.holds(Path(file)) for other in fresh):
                del sys.modules[name]
                Path(cache_from_source(file)).unlink(missing_ok=True)  # it may be as new
    _imported[top] = source
    return source
