"""The key of a plug-in's code: its own files, and the user's other files that it imports."""

import ast
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from textsiege.core.hashing import stable_hash

_INSTALLED = {Path(sysconfig.get_path(name)).resolve() for name in ("purelib", "platlib")}


@dataclass(frozen=True)
class Source:
    roots: tuple[Path, ...]  # the folder that it is imported from, and those searched after it
    places: frozenset[Path]  # of its top-level modules, without ".py"
    key: str
    imports: frozenset[str]

    @property
    def is_installed(self) -> bool:
        return self.roots[0].resolve() in _INSTALLED

    @classmethod
    def of(cls, module: str, roots: Sequence[Path]) -> "Source":
        """Read a module's source. Comments and layout do not count, so tidying repeats no work."""
        code: dict[str, str] = {}
        imports: set[str] = set()
        waiting = [roots[0] / module]
        places = {module: roots[0] / module}
        # An installed package has every library beside it.
        searched = [] if roots[0].resolve() in _INSTALLED else roots
        while waiting:
            place = waiting.pop()
            for path in _files(place):
                tree = ast.parse(path.read_bytes(), str(path))
                code[path.relative_to(place.parent).as_posix()] = ast.unparse(tree)
                imported = _imports(tree)
                imports |= imported
                for name in imported - places.keys() - {"textsiege"}:
                    for root in searched:
                        if any(_files(root / name)):
                            places[name] = root / name
                            waiting.append(root / name)
                            break
        return cls(tuple(roots), frozenset(places.values()), stable_hash(code), frozenset(imports))

    @property
    def files(self) -> list[Path]:
        return [file for place in self.places for file in _files(place)]

    def holds(self, file: Path) -> bool:
        return not self.places.isdisjoint((file.with_suffix(""), *file.parents))


def _files(place: Path) -> Iterator[Path]:
    if place.with_suffix(".py").is_file():
        yield place.with_suffix(".py")
    else:
        yield from place.rglob("*.py")


def _imports(tree: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    return {name.partition(".")[0] for name in names}
