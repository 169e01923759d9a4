"""Import a user's own class or function, named as `module:name` or by an entry point."""

import ast
import importlib
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from importlib.util import cache_from_source, find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from textsiege.core.errors import UsageError, format_error
from textsiege.core.hashing import stable_hash

EXIT_ADVICE = "so the work is not done. Raise an exception in its place. Finished work is kept."
_NAME = re.compile(r"(?!\d)\w+(\.\w+)*:\w+(\.\w+)*")
_SITE_PACKAGES = {Path(sysconfig.get_path(name)).resolve() for name in ("purelib", "platlib")}


@dataclass(frozen=True)
class PluginSource:
    """A plug-in's own files, and the user's other files that it imports."""

    roots: tuple[Path, ...]  # the folder that it is imported from, and those searched after it
    modules: frozenset[Path]  # the top-level ones, without ".py"
    key: str  # comments and layout do not count, so tidying repeats no work
    imports: frozenset[str]

    @classmethod
    def read(cls, module: str, roots: Sequence[Path]) -> "PluginSource":
        code: dict[str, str] = {}
        imports: set[str] = set()
        modules = {module: roots[0] / module}
        unread = [*modules.values()]
        # An installed package has every library beside it, and those are not followed.
        searched = [] if roots[0].resolve() in _SITE_PACKAGES else roots
        while unread:
            top = unread.pop()
            for file in _python_files(top):
                tree = ast.parse(file.read_bytes(), str(file))
                code[file.relative_to(top.parent).as_posix()] = ast.unparse(tree)
                imports.update(_imported_packages(tree))
            for name in imports - modules.keys() - {"textsiege"}:
                if found := [root / name for root in searched if _python_files(root / name)]:
                    modules[name] = found[0]
                    unread.append(found[0])
        return cls(tuple(roots), frozenset(modules.values()), stable_hash(code), frozenset(imports))

    @property
    def is_installed(self) -> bool:
        return self.roots[0].resolve() in _SITE_PACKAGES

    @property
    def files(self) -> list[Path]:
        return [file for module in self.modules for file in _python_files(module)]

    def contains(self, file: Path) -> bool:
        return not self.modules.isdisjoint((file.with_suffix(""), *file.parents))


def _python_files(module: Path) -> list[Path]:
    file = module.with_suffix(".py")
    return [file] if file.is_file() else list(module.rglob("*.py"))


def _imported_packages(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (_top_module(alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield _top_module(node.module)


def _top_module(name: str) -> str:
    return re.split("[.:]", name)[0]


@dataclass(frozen=True)
class Plugin:
    name: str  # module:name
    source: PluginSource

    @property
    def found(self) -> Any:
        """The class or function itself, imported if need be."""
        return resolve_name(self.name)

    @property
    def was_edited(self) -> bool:
        try:
            return PluginSource.read(_top_module(self.name), self.source.roots) != self.source
        except (OSError, SyntaxError):
            return True


_folders: list[Path] = []
_added_to_path: list[str] = []
_loaded: dict[str, PluginSource] = {}  # by top-level module, since the folders were last set


def is_plugin_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text))


@cache
def entry_point_kinds(section: str) -> dict[str, str]:
    """The kinds that installed packages offer in `textsiege.defenders` or `textsiege.attacks`."""
    points = entry_points(group=f"textsiege.{section}")
    return {point.name.lower(): f"{point.module}:{point.attr}" for point in points}


def set_plugin_folders(folders: Sequence[Path]) -> None:
    """Look for plug-ins in these folders, but last, so that no user's file hides a library."""
    _folders[:] = map(Path.resolve, folders)
    sys.path[:] = [path for path in sys.path if path not in _added_to_path]
    _added_to_path[:] = [path for path in map(str, _folders) if path not in sys.path]
    sys.path += _added_to_path
    _loaded.clear()  # so each is imported again: a file that it read may have changed
    importlib.invalidate_caches()


def load_plugin(name: str, where: str) -> Plugin:
    """Import the plug-in as it now is on disk. `where` names the setting, for messages."""
    top = _top_module(name)
    if top in sys.stdlib_module_names or top == "__main__":
        raise UsageError(
            f'{where}: "{top}" is a module of Python. Name a file of your own.', "plugin-in-stdlib"
        )
    if ".py:" in name:
        raise UsageError(
            f'{where}: write the module without ".py", as in "module:Class".', "plugin-name"
        )
    try:
        source = PluginSource.read(top, [_import_root(top, where), *_folders])
        if _loaded.get(top) != source and not source.is_installed and top != "textsiege":
            _unload(top, source)
        _loaded[top] = source
        if "textattack" in source.imports:  # a plain import would start its downloads
            importlib.import_module("textsiege.attackers.adapter.imports")
        resolve_name(name)
    except UsageError:
        raise
    except (Exception, SystemExit) as error:
        raise UsageError(
            f'{where}: cannot load "{name}": {format_plugin_error(error)}.', "plugin-import-failed"
        ) from error
    return Plugin(name, source)


def _import_root(top: str, where: str) -> Path:
    """The folder that a fresh import would take the module from."""
    imported = sys.modules.pop(top, None)
    try:
        spec = find_spec(top)
    finally:
        if imported:
            sys.modules[top] = imported
    if spec is None:
        raise UsageError(
            f'{where}: there is no module "{top}". Put {top}.py beside the config, or install it.',
            "plugin-not-found",
        )
    root = Path(next(iter(spec.submodule_search_locations or [str(spec.origin)]))).parent
    if root.resolve() not in _folders and any((path / f"{top}.py").exists() for path in _folders):
        raise UsageError(
            f'{where}: an installed module is also called "{top}". Rename {top}.py.',
            "plugin-shadowed",
        )
    return root


def _unload(top: str, source: PluginSource) -> None:
    """Drop the plug-in's modules, except those that another plug-in has just imported."""
    others = [other for name, other in _loaded.items() if name != top]
    names = {module.name for module in source.modules}
    for name, module in list(sys.modules.items()):
        if _top_module(name) not in names or not (file := vars(module).get("__file__")):
            continue
        is_its_own = _top_module(name) == top or source.contains(Path(file))
        if is_its_own and not any(other.contains(Path(file)) for other in others):
            del sys.modules[name]
            # The bytecode looks current after an edit within the same second.
            Path(cache_from_source(file)).unlink(missing_ok=True)


def format_plugin_error(error: BaseException) -> str:
    """An error's cause, with the last line that ran in a plug-in's own files."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        if any(source.contains(file) for source in _loaded.values()):
            return f"{format_error(error)} ({file.name}, line {frame.lineno})"
    return format_error(error)


@contextmanager
def refusing_exits() -> Iterator[None]:
    """Turn a plug-in's `sys.exit` into an error. CI would read its status 0 as a pass."""
    try:
        yield
    except SystemExit as error:
        raise UsageError(
            f"code called sys.exit ({format_plugin_error(error)}), {EXIT_ADVICE}", "plugin-exited"
        ) from error
