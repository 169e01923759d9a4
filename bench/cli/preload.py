"""Importing this module imports what every attack needs, in half of the usual time.

It patches the import system and the libraries to do so. Only a process that textsiege owns may
import it: the command, or a worker. Go through `bench.libraries.import_libraries`.
"""

import builtins
import gc
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace
from typing import Any

from textsiege.core.imports import LazyImport

# Each slow package, and the modules that import it for features that no run uses.
DEFERRED = {
    "boto3": ("accelerate.commands.config.sagemaker.",),
    "scipy": ("nltk.", "textattack.", "transformers.loss."),
    "sklearn": ("nltk.", "transformers.generation.candidate_generator."),
    "transformers": ("textattack.transformations.sentence_transformations.",),
} | dict.fromkeys(
    ("OpenHowNet", "bert_score", "datasets", "langdetect", "language_tool_python", "num2words",
     "pandas", "pinyin"),
    ("textattack.",),
)  # fmt: skip

_real_import = builtins.__import__


def _deferring_import(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> Any:
    package = name.partition(".")[0]
    if (
        package in DEFERRED
        and level == 0
        and locals is globals  # at the top of a module: a function uses what it imports
        and f"{(globals or {}).get('__name__')}.".startswith(DEFERRED[package])
        and (fromlist or name not in sys.modules)
        and find_spec(package)  # or the importer may have a fallback
    ):
        return _proxy(name, fromlist)
    return _real_import(name, globals, locals, fromlist, level)


def _proxy(name: str, members: Sequence[str] | None) -> Any:
    if not members:
        return LazyImport(partial(_real_import, name))
    return SimpleNamespace(
        **{member: LazyImport(partial(resolve_name, f"{name}:{member}")) for member in members}
    )


def _import_model_index() -> None:
    """transformers reads every model's source twice, as its cache sees two names for one folder."""
    import_utils: Any = import_module("transformers.utils.import_utils")
    scan = import_utils.define_import_structure
    import_utils.define_import_structure = lambda init: scan(Path(init).parent)
    try:
        import_module("transformers.models")
    finally:
        import_utils.define_import_structure = scan


gc.disable()  # imports leave little garbage, but the search for it takes a fifth of their time
builtins.__import__ = _deferring_import
try:
    _import_model_index()
    import_module("transformers.modeling_utils")
    import_module("transformers.models.auto.modeling_auto")
    import_module("textsiege.attackers.attack")
    # SciPy has dropped this function, and NLTK does without it only if it is None.
    vars(sys.modules["nltk.metrics.scores"])["betai"] = None
finally:
    builtins.__import__ = _real_import
    gc.freeze()  # or each full collection walks a million objects that the imports made
    gc.enable()
