"""How many workers a run may ask for."""

from numbers import Integral

from textsiege.core.errors import UsageError

MAX_WORKERS = 256


def check_workers(workers: object, setting: str) -> None:
    if workers is None or (isinstance(workers, Integral) and 1 <= int(workers) <= MAX_WORKERS):
        return
    raise UsageError(f"{setting} is {workers!r}, but must be 1 to {MAX_WORKERS}.")
