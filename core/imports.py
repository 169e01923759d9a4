"""Tools for importing a library late, or under settings that do not outlast the import."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class LazyImport:
    """A proxy for a module, a function or a class, which `load` imports on first use."""

    __spec__ = __path__ = None  # the import system reads these, which is not a use

    def __init__(self, load: Callable[[], Any], **loaded_members: Any) -> None:
        self.__load = load
        vars(self).update(loaded_members)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__load(), name)

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self.__load()(*args, **options)

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(instance, self.__load())


@contextmanager
def temporary_environment(**variables: str) -> Iterator[None]:
    """Set these environment variables, and afterwards undo every change to the environment."""
    saved = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in os.environ.keys() - saved.keys():
            del os.environ[name]
        os.environ.update(saved)
