"""Import TextAttack without its downloads, and without changing the program that calls us.

Every module that uses TextAttack takes it from here. The program shares the imported package, so
all that is skipped here still loads on first use.
"""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

from textsiege.core.imports import LazyImport, temporary_environment

_INSTALL = "textattack.shared.utils.install"
_FIELD_SEPARATOR = "\U0010fffd\U0010fffc"  # private-use characters


def _import_textattack() -> Any:
    if "textattack" in sys.modules:
        return import_module("textattack")
    spec: Any = find_spec("textattack")
    if spec is None:
        raise ModuleNotFoundError("No module named 'textattack'", name="textattack")
    package: Any = module_from_spec(spec)
    # Importing the augmenters needs NLTK's downloaded stop words, and no attack uses them.
    package.augmentation = LazyImport(partial(import_module, "textattack.augmentation"))
    install = _run_install_module(Path(spec.origin).parent / "shared/utils/install.py")
    sys.modules.update({"textattack": package, _INSTALL: install})
    try:
        with _lazy_flair():
            spec.loader.exec_module(package)
    except BaseException:  # such as Ctrl-C in a notebook, after which the import can start afresh
        for name in [name for name in sys.modules if name.partition(".")[0] == "textattack"]:
            del sys.modules[name]
        raise
    package.shared.utils.install = install
    return package


def _run_install_module(file: Path) -> Any:
    """This module downloads NLTK's data on import, unless its cache holds a marker file.

    The marker goes in a scratch folder, so that the user's own scripts still get the data.
    """
    spec: Any = spec_from_file_location(_INSTALL, file)
    install: Any = module_from_spec(spec)
    with TemporaryDirectory() as scratch, temporary_environment(TA_CACHE_DIR=scratch):
        Path(scratch, "post_install_check_3").touch()
        with _preserving_logging():
            spec.loader.exec_module(install)
    default_cache = os.path.expanduser("~/.cache/textattack")  # noqa: PTH111
    install.TEXTATTACK_CACHE_DIR = os.environ.get("TA_CACHE_DIR", default_cache)
    return install


@contextmanager
def _preserving_logging() -> Iterator[None]:
    """TextAttack and Flair call `dictConfig`, which closes all handlers and disables loggers."""
    state = vars(logging)
    handlers, named = state["_handlerList"][:], dict(state["_handlers"])
    loggers = logging.root.manager.loggerDict.values()
    enabled = [each for each in loggers if isinstance(each, logging.Logger) and not each.disabled]
    state["_handlerList"].clear()
    try:
        yield
    finally:
        state["_handlerList"][:0] = handlers
        state["_handlers"].update(named)
        for logger in enabled:
            logger.disabled = False


@contextmanager
def _lazy_flair() -> Iterator[None]:
    """Give TextAttack proxies for Flair, which cannot be imported beside transformers 5."""

    def lazy(name: str, **members: Any) -> LazyImport:
        return LazyImport(partial(_from_flair, name), **members)

    data = lazy("flair.data", Tokenizer=_FlairTokenizer, Sentence=lazy("flair.data:Sentence"))
    models = lazy("flair.models", SequenceTagger=lazy("flair.models:SequenceTagger"))
    proxies: Any = {"flair": lazy("flair", data=data), "flair.data": data, "flair.models": models}
    imported = {name: sys.modules[name] for name in proxies if name in sys.modules}
    sys.modules.update(proxies)
    try:
        yield
    finally:
        for name in proxies:
            del sys.modules[name]
        sys.modules.update(imported)


@cache
def _from_flair(name: str) -> Any:
    with _preserving_logging():
        return resolve_name(name)


class _FlairTokenizer:
    """The base of TextAttack's tokenizer for Flair, which it defines on import."""

    def __init__(self) -> None:
        _from_flair("flair.data:Tokenizer").register(_FlairTokenizer)

    @property
    def name(self) -> str:
        return type(self).__name__


textattack = _import_textattack()
_outer_separators: list[str] = []


@contextmanager
def safe_field_separator() -> Iterator[None]:
    """TextAttack joins fields with "<SPLIT>", and truncates any text that contains that string."""
    text_class = textattack.shared.AttackedText
    _outer_separators.append(text_class.SPLIT_TOKEN)  # a stack, as generators may end in any order
    text_class.SPLIT_TOKEN = _FIELD_SEPARATOR
    try:
        yield
    finally:
        text_class.SPLIT_TOKEN = _outer_separators.pop()
