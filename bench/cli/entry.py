"""From the command line to an exit status, whatever ends the process."""

import gc
import io
import multiprocessing
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

import psutil

from textsiege.bench.cli.arguments import make_parser
from textsiege.bench.plugins.loading import EXIT_ADVICE, refusing_exits
from textsiege.core.errors import BAD_USAGE, UsageError, disk_full_reason
from textsiege.core.text import printable

CRASHED = 1  # Python's status after a traceback
INTERRUPTED = 128 + signal.SIGINT
INTERRUPTED_MESSAGE = "textsiege: interrupted. Finished work is kept; run again to go on."
SHOW_CURSOR = "\x1b[?25h"  # which the progress bars hide

_real_exit = os._exit


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. With `argv`, the process is the caller's, and nothing in it is patched."""
    if argv is not None:
        return _run_command(argv, owns_process=False)
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as a shell sets for a background job
            signal.signal(number, _exit_on_signal)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    _forbid_exit_with_success()
    status = CRASHED
    try:
        status = _run_command(sys.argv[1:], owns_process=True)
        return status
    finally:
        gc.freeze()  # or Python spends most of a second on collections as it exits
        # No exit handler of a plug-in may turn a failure into another status.
        os._exit = (lambda _: _real_exit(status)) if status else _real_exit  # type: ignore[assignment]


def _run_command(argv: Sequence[str], owns_process: bool) -> int:
    arguments = make_parser().parse_args(argv)
    arguments.owns_process = owns_process
    try:
        # Libraries warn of things that users cannot act on. PYTHONWARNINGS brings them back.
        with (
            warnings.catch_warnings(action=None if sys.warnoptions else "ignore"),
            refusing_exits(),
        ):
            return arguments.command(arguments)
    except KeyboardInterrupt:
        print(f"\n{INTERRUPTED_MESSAGE}", file=sys.stderr)
        return INTERRUPTED
    except UsageError as error:
        message = str(error)
    except Exception as error:
        cause = disk_full_reason(error)
        if cause is None:
            raise
        place = getattr(error, "filename", None) or "to the run folder or the model cache"
        message = f"cannot write {place}: {cause}. Finished work is kept; make room, and run again."
    with suppress(OSError):  # the log may be on the same full disk
        print(f"textsiege: {printable(message)}", file=sys.stderr, flush=True)
    return BAD_USAGE


def _forbid_exit_with_success() -> None:
    """Make a plug-in's `os._exit(0)` a failure, which CI would otherwise read as a pass."""
    process = os.getpid()

    def failing_exit(status: int) -> NoReturn:
        if status % 256 == 0 and os.getpid() == process:  # a forked child may end as it likes
            with suppress(OSError):
                os.write(2, f"textsiege: code called os._exit({status}), {EXIT_ADVICE}\n".encode())
            status = BAD_USAGE
        _real_exit(status)

    os._exit = failing_exit


def _exit_on_signal(number: int, _: Any) -> None:
    """End the process and its descendants at once.

    Every write survives a kill, so there is nothing to finish. An exception could be swallowed by
    a library, or wait for a download's threads.
    """
    with suppress(OSError):
        show_cursor = SHOW_CURSOR if os.isatty(2) else ""
        os.write(2, f"{show_cursor}\n{INTERRUPTED_MESSAGE}\n".encode())
    descendants = psutil.Process().children(recursive=True)  # while each still has its parent
    for worker in multiprocessing.active_children():
        worker.kill()
        worker.join()
    # Waiting for a local Ray's processes would let Ray end this one, with its status.
    for process in reversed(descendants):
        with suppress(psutil.Error):
            process.kill()
    _real_exit(128 + number)
