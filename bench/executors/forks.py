"""Workers that start at once, as copies of a process that has done the imports and nothing else.

The run's own process cannot be copied by then, since neither CUDA nor OpenMP survives a fork.
"""

import multiprocessing
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from typing import Any

import psutil

Serve = Callable[[Any], None]  # all that a worker does, given its connection


class Forked:
    """A worker, with the members of `multiprocessing.Process` that a pool uses."""

    def __init__(self, template: Any, connection: Any) -> None:
        self._template = template
        self.exitcode: int | None = None
        template.send(None)
        send_handle(template, connection.fileno(), 0)
        self._pid: int = template.recv()

    def kill(self) -> None:
        # The id stays the worker's until `join`, unless the template has ended.
        if self.exitcode is None and not (self._template.closed or self._template.poll()):
            os.kill(self._pid, signal.SIGKILL)

    def join(self) -> None:
        if self.exitcode is None:
            try:
                self._template.send(self._pid)
                self.exitcode = self._template.recv()
            except (EOFError, OSError):
                self.exitcode = -signal.SIGKILL


@contextmanager
def template(serve: Serve) -> Iterator[Any]:
    """Copy this process as it is now. Yields what `Forked` takes, or None if a copy is unsafe."""
    if sys.platform != "linux":
        yield None
        return
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=_fork_on_request, args=(theirs, ours, serve), daemon=True)
    try:
        with suppress(OSError):
            process.start()
        theirs.close()
        # A copy lacks the other threads, and would wait for ever on them or on their locks. Count
        # after the fork, for which OpenBLAS stops its own.
        yield ours if process.pid and psutil.Process().num_threads() == 1 else None
    finally:
        if process.pid:
            process.kill()
            process.join()
        ours.close()


def _fork_on_request(requests: Any, parents_end: Any, serve: Serve) -> None:
    """Answer None and a connection with a new worker's id, and an id with its exit status."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # only the parent answers Ctrl-C
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    parents_end.close()
    with suppress(EOFError, ConnectionError):
        while True:
            if pid := requests.recv():
                requests.send(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
                continue
            with Connection(recv_handle(requests)) as connection:
                if not (pid := os.fork()):
                    requests.close()
                    _serve_and_exit(serve, connection)
            requests.send(pid)


def _serve_and_exit(serve: Serve, connection: Any) -> None:
    try:
        serve(connection)
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
