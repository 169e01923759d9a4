"""Run tasks in worker processes, and hand on each result as soon as it exists."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice
from multiprocessing.connection import wait
from typing import Any, NamedTuple

from textsiege.bench.executors import forks

# Each task gives any number of results, none of them None.
Work = Callable[[Iterable[Any]], Iterator[Any]]
Job = Callable[[Any], Iterator[Any]]


class Lost(NamedTuple):
    """Stands in for the remaining results of a task whose worker died."""

    cause: str

    @property
    def warning(self) -> str:
        return f"a worker died ({self.cause}). If memory ran short, use fewer."


@contextmanager
def working(
    start: Callable[[], Job],
    count: int,
    template: Any = None,
    imports: Callable[[], None] | None = None,
) -> Iterator[Work]:
    """`start` runs once in each of `count` processes, and gives the function to call on a task.

    They are copies of any `template`, or else new processes that first call `imports`.
    """
    workers = {}
    try:
        for _ in range(count):
            ours, theirs = multiprocessing.Pipe()
            with _ignoring_ctrl_c():
                workers[ours] = _started(theirs, template, imports)
            theirs.close()
        for connection in workers:
            _send(connection, start)
        yield partial(_results, dict(workers))
    finally:
        for connection, process in workers.items():
            process.kill()
            process.join()
            connection.close()


def _started(connection: Any, template: Any, imports: Callable[[], None] | None) -> Any:
    if template is not None:
        with suppress(EOFError, OSError):  # it may have been killed during a long training
            return forks.Forked(template, connection)
    context = multiprocessing.get_context("spawn")  # neither CUDA nor OpenMP survives a fork
    process = context.Process(target=serve, args=(connection, imports), daemon=True)
    process.start()
    return process


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """Ignore Ctrl-C meanwhile. A child inherits that, so only the parent answers it."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            stack.callback(signal.signal, signal.SIGINT, handler)
        yield


def _results(workers: dict[Any, Any], tasks: Iterable[Any]) -> Iterator[Any]:
    waiting = deque(tasks)
    busy: set[Any] = set()
    while busy or (waiting and workers):
        idle = [connection for connection in workers if connection not in busy]
        for connection in idle[: len(waiting)]:
            _send(connection, waiting.popleft())
            busy.add(connection)
        ready: list[Any] = wait(busy)
        for connection in ready:
            try:
                result = connection.recv()
            except (EOFError, OSError):
                process = workers.pop(connection)
                process.join()
                result = Lost(_ending(process.exitcode))
            if result is None or isinstance(result, Lost):
                busy.remove(connection)
            if result is not None:
                yield result


def _ending(status: int) -> str:
    return f"exit status {status}" if status >= 0 else f"signal: {signal.strsignal(-status)}"


def _send(connection: Any, message: Any) -> None:
    with suppress(OSError):  # a dead peer shows when it is read from
        connection.send(message)


def serve(connection: Any, imports: Callable[[], None] | None = None) -> None:
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    if imports:
        imports()
    messages = _received(connection)
    for start in islice(messages, 1):
        job = start()
        for task in messages:
            for result in job(task):
                _send(connection, result)
            _send(connection, None)


def _received(connection: Any) -> Iterator[Any]:
    with suppress(EOFError, ConnectionError):
        while True:
            yield connection.recv()


def _leave_with_parent() -> None:
    """Exit when the parent does: one that is killed outright cannot stop its workers."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
