"""End the program at once on Ctrl-C or SIGTERM.

Every write survives a kill, so there is nothing to finish. An exception could be swallowed by a
library, or wait for a download's threads.
"""

import multiprocessing
import os
import signal
from contextlib import suppress
from typing import Any

import psutil

INTERRUPTED = 128 + signal.SIGINT
MESSAGE = "textsiege: interrupted. Finished work is kept; run again to go on."
SHOW_CURSOR = "\x1b[?25h"  # which the progress bars hide


def leave_on_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as a shell sets for a background job
            signal.signal(number, _leave)


def _leave(number: int, _: Any) -> None:
    with suppress(OSError):
        show_cursor = SHOW_CURSOR if os.isatty(2) else ""
        os.write(2, f"{show_cursor}\n{MESSAGE}\n".encode())
    descendants = psutil.Process().children(recursive=True)  # while each still has its parent
    for worker in multiprocessing.active_children():
        worker.kill()
        worker.join()
    # Waiting for a local Ray's processes would let Ray end this one, with its status.
    for process in reversed(descendants):
        with suppress(psutil.Error):
            process.kill()
    os._exit(128 + number)
