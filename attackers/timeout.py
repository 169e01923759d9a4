"""Stop code that has used up its time, even where it never returns."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

REPEAT_SECONDS = 1.0  # in case a library swallows the error


class Allowance:
    """Seconds that only run down between `start` and `stop`, or by `spend`."""

    def __init__(self, seconds: float = math.inf) -> None:
        self.seconds = seconds
        self.left = seconds
        self._started: float | None = None
        self._earlier_handler: Any = None

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            self.start()
            yield
        finally:
            self.stop()
        if self.left <= 0:  # a library swallowed the error, and its answer cannot be trusted
            raise self._error()

    def start(self) -> None:
        if self.left <= 0:
            raise self._error()
        self._started = time.monotonic()
        if self._can_ring:
            self._earlier_handler = signal.signal(signal.SIGALRM, self._ring)
            signal.setitimer(signal.ITIMER_REAL, self.left, REPEAT_SECONDS)

    def stop(self) -> None:
        started = self._started
        self._started = None
        if started is not None:
            self.spend(time.monotonic() - started)
            if self._can_ring:
                signal.setitimer(signal.ITIMER_REAL, 0)
                signal.signal(signal.SIGALRM, self._earlier_handler or signal.SIG_DFL)

    def spend(self, seconds: float) -> None:
        self.left -= seconds

    @property
    def _can_ring(self) -> bool:
        """Whether an alarm can interrupt the code. If not, time is checked only at each start."""
        in_main_thread = threading.current_thread() is threading.main_thread()
        return self.seconds < math.inf and in_main_thread and hasattr(signal, "setitimer")

    def _ring(self, _: int, frame: Any) -> None:
        # An error on the way to `stop` would leave the alarm set.
        stopping = frame is not None and frame.f_globals.get("__name__") in (__name__, "contextlib")
        if self._started is not None and not stopping:
            raise self._error()

    def _error(self) -> TimeoutError:
        return TimeoutError(f"the search took over {self.seconds:g} seconds; raise `timeout`")
