"""Progress and warnings, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from threading import Lock

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from textsiege.core.text import one_line, printable

SECONDS_BETWEEN_LOG_LINES = 30
WAITING = (0, 0)  # as progress: the work is in a queue, and its bar and clock wait for it


class Display:
    """Bars in a terminal; in a log, a line now and then."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._listing = Lock()
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("time left:"),
            TimeRemainingColumn(),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            speed_estimate_period=3600,
            refresh_per_second=4,
            disable=not self._console.is_terminal,
        )

    def say(self, message: str, style: str | None = None) -> None:
        self._console.print(printable(message), style=style, soft_wrap=True)

    def status(self, message: str) -> None:
        self.say(f"{message}...", "dim")

    def warn(self, message: str) -> None:
        self.say(f"warning: {message}", "yellow")

    @contextmanager
    def task(self, title: str) -> Iterator[Callable[[int, int], None]]:
        """Yields a function to call with the work done and the total."""
        started = first = logged = time.monotonic()
        before, waits = 0, False

        def progress(done: int, total: int) -> None:
            nonlocal started, first, logged, before, waits
            now = time.monotonic()
            started, waits = now if waits and not before else started, (done, total) == WAITING
            self._bars.update(bar, completed=done, total=total, visible=not waits)
            if not before:  # the wait for the first piece is start-up, and predicts nothing
                first, logged, before = now, now, done
            if (
                self._bars.disable
                and before < done < total
                and now - logged > SECONDS_BETWEEN_LOG_LINES
            ):
                logged = now
                left = _clock((now - first) * (total - done) / (done - before))
                self.say(f"{title}: {done}/{total}, {left} left")

        with self._listing:
            if not self._bars.disable:
                self._bars.start()
            bar = self._bars.add_task(one_line(title), total=None)
        try:
            yield progress
        finally:
            with self._listing:
                self._bars.remove_task(bar)
                if not self._bars.tasks and not self._bars.disable:
                    self._bars.stop()
        self.say(f"{title}: done in {_clock(time.monotonic() - started)}")


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
