"""From the command line to an exit status."""

import io
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress

from textsiege.bench.cli.arguments import make_parser
from textsiege.bench.cli.signals import INTERRUPTED, MESSAGE, leave_on_signals
from textsiege.bench.plugins.exits import keep_failure, refusing_exits
from textsiege.core.errors import BAD_USAGE, UsageError, disk_full_reason
from textsiege.core.text import printable

CRASHED = 1  # Python's status after a traceback


def main(argv: Sequence[str] | None = None) -> int:
    if argv is not None:
        return _status_of(argv, owns_process=False)
    # The process is ours.
    leave_on_signals()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = CRASHED
    try:
        status = _status_of(sys.argv[1:], owns_process=True)
        return status
    finally:
        if status:
            keep_failure(status)


def _status_of(argv: Sequence[str], owns_process: bool) -> int:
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
        print(f"\n{MESSAGE}", file=sys.stderr)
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
