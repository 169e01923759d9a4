"""Settings of the libraries, for a process that textsiege owns."""

import gc
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from textsiege.core.imports import deferring, without_collections

# For text generation, object detection, SageMaker, and NLTK's statistics and parsers.
_UNUSED = {
    "transformers.generation.candidate_generator": ("sklearn",),
    "transformers.loss": ("scipy",),
    "accelerate.commands.config.sagemaker": ("boto3",),
    "nltk": ("scipy", "sklearn"),
}


def import_libraries() -> None:
    """Import what any attack needs, in half of the time that plain imports take."""
    with without_collections(), deferring(_UNUSED):
        _list_the_models_once()
        import transformers.modeling_utils
        import transformers.models.auto.modeling_auto  # noqa: F401

        import textsiege.attackers.attack  # noqa: F401

        # SciPy has dropped this function, and NLTK does without it only if it is None.
        vars(sys.modules["nltk.metrics.scores"])["betai"] = None
        gc.freeze()  # or each full collection walks a million objects that the imports made


def _list_the_models_once() -> None:
    """transformers reads every model's source twice, as its cache sees two names for one folder."""
    from unittest.mock import patch

    from transformers.utils import import_utils

    scan = import_utils.define_import_structure
    with patch.object(
        import_utils, "define_import_structure", lambda init: scan(Path(init).parent)
    ):
        import_module("transformers.models")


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
