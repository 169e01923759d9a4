"""A pool of worker processes that streams each result back, and outlives a worker's death."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from itertools import islice
from multiprocessing.connection import wait
from typing import Any

from textsiege.bench.executors.base import Lost

# A task gives any number of results, none of them None.
RunTask = Callable[[Any], Iterator[Any]]
RunTasks = Callable[[Iterable[Any]], Iterator[Any]]


_spares: dict[Any, Any] = {}  # each process, by its connection


def fork_spares(count: int) -> None:
    """Fork idle workers, which share this process's imports and so start at once.

    Call it before anything computes, as neither CUDA nor OpenMP survives a fork.
    """
    _spares.update(_start_worker("fork", ()) for _ in range(count))


@contextmanager
def worker_pool(
    start: Callable[[], RunTask], count: int, preload: Sequence[str] = ()
) -> Iterator[RunTasks]:
    """A worker imports `preload`, and calls `start` for the function that runs its tasks."""
    workers = {}
    try:
        for _ in range(count):
            connection, process = _spares.popitem() if _spares else _start_worker("spawn", preload)
            workers[connection] = process
        for connection in workers:
            _send(connection, start)
        yield partial(_run_tasks, dict(workers))
    finally:
        for connection, process in workers.items():
            if process.is_alive():
                process.kill()
            process.join()
            connection.close()


def _start_worker(method: str, preload: Sequence[str]) -> tuple[Any, Any]:
    context: Any = multiprocessing.get_context(method)
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, preload), daemon=True)
    with _ignoring_ctrl_c(), theirs:
        process.start()
    return ours, process


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """A process that starts meanwhile inherits this, so only the parent answers Ctrl-C."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            stack.callback(signal.signal, signal.SIGINT, handler)
        yield


def _run_tasks(workers: dict[Any, Any], tasks: Iterable[Any]) -> Iterator[Any]:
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
                result = Lost(_describe_exit(process.exitcode))
            if result is None or isinstance(result, Lost):
                busy.remove(connection)
            if result is not None:
                yield result


def _describe_exit(status: int) -> str:
    return f"exit status {status}" if status >= 0 else f"signal: {signal.strsignal(-status)}"


def _send(connection: Any, message: Any) -> None:
    with suppress(OSError):  # a dead peer shows when it is read from
        connection.send(message)


def _serve(connection: Any, preload: Sequence[str]) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a fork has the command's handler
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    for module in preload:
        import_module(module)
    messages = _receive(connection)
    for start in islice(messages, 1):
        run_task = start()
        for task in messages:
            for result in run_task(task):
                _send(connection, result)
            _send(connection, None)


def _receive(connection: Any) -> Iterator[Any]:
    with suppress(EOFError, ConnectionError):
        while True:
            yield connection.recv()


def _exit_with_parent() -> None:
    """A parent that is killed outright cannot stop its workers."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
