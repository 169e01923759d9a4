"""Progress and warnings, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from threading import Lock

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from textsiege.core.text import one_line, printable

SECONDS_BETWEEN_LOG_LINES = 30
SECONDS_BEFORE_AN_ESTIMATE = 2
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
            TextColumn("time left: {task.fields[left]}"),
            console=self._console,
            transient=True,
            redirect_stdout=False,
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
    def task(self, title: str) -> Iterator[Callable[..., None]]:
        """Yields a function to call with the pieces done, their total, and any work on others."""
        started = first_at = logged_at = time.monotonic()
        first_work = 0.0  # the first amount that was reported, at `first_at`
        waiting = False

        def progress(done: int, total: int, underway: float = 0.0) -> None:
            nonlocal started, first_at, logged_at, first_work, waiting
            now = time.monotonic()
            if waiting and not first_work:
                started = now
            waiting = (done, total) == WAITING
            work = done + underway
            if not first_work:  # the wait for the first piece is start-up, and predicts nothing
                first_at = logged_at = now
                first_work = work
            left = "unknown"
            if first_work < work < total and now - first_at > SECONDS_BEFORE_AN_ESTIMATE:
                left = _clock((now - first_at) * (total - work) / (work - first_work))
                if self._bars.disable and now - logged_at > SECONDS_BETWEEN_LOG_LINES:
                    logged_at = now
                    self.say(f"{title}: {done}/{total}, {left} left")
            self._bars.update(bar, completed=done, total=total, visible=not waiting, left=left)

        with self._listing:
            if not self._bars.disable:
                self._bars.start()
            bar = self._bars.add_task(one_line(title), total=None, left="unknown")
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
