"""The key of a plug-in's code: its own files, and those beside them that it imports."""

import ast
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .keys import content_key

_INSTALLED = {Path(sysconfig.get_path(name)).resolve() for name in ("purelib", "platlib")}


@dataclass(frozen=True)
class Source:
    root: Path  # the folder that it is imported from
    modules: frozenset[str]  # top-level names
    key: str

    @property
    def is_installed(self) -> bool:
        return self.root.resolve() in _INSTALLED

    @classmethod
    def of(cls, module: str, root: Path) -> "Source":
        """Comments and layout do not count, so tidying a file repeats no work."""
        code: dict[str, str] = {}
        waiting, modules = [module], {module}
        while waiting:
            for path in _files(waiting.pop(), root):
                tree = ast.parse(path.read_bytes(), str(path))
                code[path.relative_to(root).as_posix()] = ast.unparse(tree)
                if root.resolve() not in _INSTALLED:  # where every library lies beside it
                    beside = {name for name in _imports(tree) - modules if _is_code(name, root)}
                    waiting += beside
                    modules |= beside
        return cls(root, frozenset(modules), content_key(code))


def _files(module: str, root: Path) -> Iterator[Path]:
    if (root / f"{module}.py").is_file():
        yield root / f"{module}.py"
    else:
        yield from (root / module).rglob("*.py")


def _is_code(module: str, root: Path) -> bool:
    return module != "textsiege" and any(_files(module, root))


def _imports(tree: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    return {name.partition(".")[0] for name in names}
