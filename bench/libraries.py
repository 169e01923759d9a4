"""Settings of the libraries, for a process that textsiege owns."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


def limit_kernel_caches() -> None:
    """oneDNN keeps a kernel for each of 1,024 shapes, and every packed batch has a new one.

    They fragment the heap by hundreds of megabytes. Call it before any model runs.
    """
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "16")


def silence_libraries() -> None:
    import huggingface_hub.utils
    import transformers

    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    huggingface_hub.utils.logging.set_verbosity_error()


@contextmanager
def quiet_libraries() -> Iterator[None]:
    """Silence the libraries for a while, in a process that textsiege does not own."""
    import huggingface_hub.utils
    import transformers

    logs = (transformers.logging, huggingface_hub.utils.logging)
    levels = [log.get_verbosity() for log in logs]
    had_bars = transformers.logging.is_progress_bar_enabled()
    try:
        with warnings.catch_warnings():
            silence_libraries()
            yield
    finally:
        for log, level in zip(logs, levels, strict=True):
            log.set_verbosity(level)
        if had_bars:
            transformers.logging.enable_progress_bar()
