"""The error that the command line prints without a traceback."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches

from safetensors import SafetensorError

BAD_USAGE = 2  # the exit status


class UsageError(ValueError):
    """Bad usage, config or data. The message gives the cause and the remedy."""


class MissingSplit(UsageError):
    """The data has no such split, as against one that is ill-formed."""


class CauseElsewhere(Exception):
    """An error in another process. The message is what `cause_of` said there."""


@contextmanager
def as_usage_error(setting: str, name: str) -> Iterator[None]:
    """Put a failure to load something down to the setting that names it."""
    try:
        yield
    except UsageError:
        raise
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise UsageError(f'{setting}: cannot use "{name}": {first_line(error)}.') from error


def choices(unknown: str, known: Iterable[str]) -> str:
    """A remedy for a name that is not among the known ones."""
    names = {name.lower(): name for name in known}
    close = get_close_matches(unknown.lower(), names, n=1)
    suggestion = f'Did you mean "{names[close[0]]}"? ' if close else ""
    return f"{suggestion}Choose from: {listed_names(list(names.values()), 50)}."


def first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__).rstrip(".")


def cause_of(error: BaseException) -> str:
    if isinstance(error, CauseElsewhere):
        return str(error)
    return f"{type(error).__name__}: {first_line(error)}"


def listed_names(names: Sequence[str], limit: int = 20) -> str:
    shown = (name if len(name) <= 60 else f"{name[:60]}..." for name in names[:limit])
    return ", ".join(shown) + (", ..." if len(names) > limit else "")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
