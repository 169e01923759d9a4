"""What to run, in which order, and where it is kept."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from textsiege.bench.api import Results, evaluate, run
    from textsiege.core.errors import UsageError

__all__ = ["Results", "UsageError", "evaluate", "run"]


def __getattr__(name: str) -> Any:
    """Import the API on first use, so that the command line starts without pandas."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from textsiege.bench import api

    return getattr(api, name)
