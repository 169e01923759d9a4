"""Keep a plug-in from ending the program with status 0, which CI would read as a pass."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from textsiege.core.errors import BAD_USAGE, UsageError

ADVICE = "so the work is not done. Raise an exception in its place. Finished work is kept."


@contextmanager
def refusing_exits() -> Iterator[None]:
    """Meanwhile, `sys.exit` becomes an error, and `os._exit(0)` a failure of this process."""
    real_exit, process = os._exit, os.getpid()

    def failing_exit(status: int) -> NoReturn:
        if status % 256 == 0 and os.getpid() == process:  # a forked child may end as it likes
            with suppress(OSError):
                os.write(2, f"textsiege: code called os._exit({status}), {ADVICE}\n".encode())
            status = BAD_USAGE
        real_exit(status)

    os._exit = failing_exit
    try:
        yield
    except SystemExit as error:
        from textsiege.bench.plugins.loading import located_cause

        raise UsageError(f"code called sys.exit ({located_cause(error)}), {ADVICE}") from error
    finally:
        os._exit = real_exit


def keep_failure(status: int) -> None:
    """From now on, no exit handler can end this process with another status."""
    real_exit = os._exit

    def failing_exit(_: int) -> NoReturn:
        real_exit(status)

    os._exit = failing_exit  # type: ignore[assignment]
