"""Import a library without the other libraries that it imports for features that no run uses."""

import builtins
import gc
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

# A module or a package, and the packages that it is to import only when it first uses them.
Unused = Mapping[str, Sequence[str]]


class StandIn:
    """Takes the place of a module, a function or a class, and loads that when it is used."""

    def __init__(self, load: Callable[[], Any]) -> None:
        self.__load = load

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__load(), name)

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self.__load()(*args, **options)

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(instance, self.__load())


def stand_in_for(
    name: str, members: Sequence[str], load: Callable[[str], Any] = import_module
) -> Any:
    """What `from name import members` gives, or with no members, `import name`."""

    def member(member: str) -> Any:
        return getattr(load(name), member)

    def package() -> Any:
        load(name)
        return sys.modules[name.partition(".")[0]]

    if members:
        return SimpleNamespace(**{each: StandIn(partial(member, each)) for each in members})
    return StandIn(package)


@contextmanager
def deferring(
    unused: Unused, stand_in: Callable[[str, Sequence[str]], Any] = stand_in_for
) -> Iterator[None]:
    """Meanwhile, give the named importers stand-ins. Any other code gets the real modules."""
    real_import = builtins.__import__
    importers_of: dict[str, tuple[str, ...]] = {}
    for importer, packages in unused.items():
        for package in packages:
            importers_of[package] = (*importers_of.get(package, ()), f"{importer}.")

    def deferring_import(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        package = name.partition(".")[0]
        if (
            package in importers_of
            and level == 0
            and locals is globals  # at the top of a module: a function imports what it is to use
            and f"{(globals or {}).get('__name__')}.".startswith(importers_of[package])
            and (fromlist or name not in sys.modules)
            and find_spec(package)  # the importer may have a way to do without it
        ):
            return stand_in(name, fromlist or ())
        return real_import(name, globals, locals, fromlist, level)

    builtins.__import__ = deferring_import
    try:
        yield
    finally:
        builtins.__import__ = real_import


@contextmanager
def without_collections() -> Iterator[None]:
    """Imports leave little garbage, but the search for it takes a fifth of their time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
