"""Settings of the libraries: for good in a process that textsiege owns, and else for one call."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

PRELOAD = "textsiege.bench.cli.preload"
# These set their own level when they are imported, which may be later, so they get a filter.
_NOISY_LOGGERS = ("flair", "jieba", "textattack.shared.utils.install")


def import_libraries() -> None:
    """Import what every attack needs, quickly. This patches them, so the API must not call it."""
    import_module(PRELOAD)


def limit_kernel_caches() -> None:
    """oneDNN keeps a kernel for each of 1,024 shapes, and every packed batch has a new one.

    They fragment the heap by hundreds of megabytes. Call it before any model runs.
    """
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "32")  # a pass in bfloat16 has about 20


def silence_libraries() -> None:
    import huggingface_hub.utils
    import transformers

    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    huggingface_hub.utils.logging.set_verbosity_error()
    for name in _NOISY_LOGGERS:
        logging.getLogger(name).addFilter(_is_error)


def _is_error(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.ERROR


@contextmanager
def quiet_libraries() -> Iterator[None]:
    """Silence the libraries, and afterwards restore the caller's settings."""
    import huggingface_hub.utils as hub
    import transformers

    levels = {log: log.get_verbosity() for log in (transformers.logging, hub.logging)}
    had_bars = transformers.logging.is_progress_bar_enabled()
    had_hub_bars = not hub.are_progress_bars_disabled()
    try:
        with warnings.catch_warnings():
            silence_libraries()
            yield
    finally:
        for log, level in levels.items():
            log.set_verbosity(level)
        for name in _NOISY_LOGGERS:
            logging.getLogger(name).removeFilter(_is_error)
        if had_bars:
            transformers.logging.enable_progress_bar()  # and the hub's
        (hub.enable_progress_bars if had_hub_bars else hub.disable_progress_bars)()
