"""The error that the command line prints without a traceback."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class UsageError(ValueError):
    """Bad usage, config or data. The message gives the cause and the remedy."""


def choices(given: str, known: Iterable[str]) -> str:
    """A remedy for a name that is not among the known ones."""
    names = {name.lower(): name for name in known}
    close = get_close_matches(given.lower(), names, n=1)
    suggestion = f'Did you mean "{names[close[0]]}"? ' if close else ""
    return f"{suggestion}Choose from: {', '.join(names.values())}."


def first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__).rstrip(".")


def cause_of(error: BaseException) -> str:
    return f"{type(error).__name__}: {first_line(error)}"


def listed_names(names: Sequence[str], limit: int = 20) -> str:
    return ", ".join(names[:limit]) + (", ..." if len(names) > limit else "")
