"""One model's searches on Ray, until each has one record."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from textsiege.bench.errors import UsageError
from textsiege.bench.executors.pool import Lost
from textsiege.bench.jobs.attack import Failure, TransferTexts
from textsiege.bench.planning.plan import Cell, Model
from textsiege.core.examples import Example

from .tasks import MOVED, RayTask, RayTasks
from .worker import Raised, Worker

ATTEMPTS = 3  # in a row that end in a dead worker, with nothing gained
# A shard that runs on for this long beside idle workers is also given to them, in parts.
SECONDS_OF_PATIENCE = 10.0
MAX_COPIES = 3

Search = tuple[Cell, Example]


@dataclass
class _Running:
    searches: list[Search]
    attempt: int
    copies: int
    idle_since: float | None = None


class Searches:
    def __init__(
        self, tasks: RayTasks, model: Model, sent: Any, transfer_texts: TransferTexts
    ) -> None:
        self._tasks, self._model, self._sent, self._transfer_texts = (
            tasks,
            model,
            sent,
            transfer_texts,
        )
        self._running: dict[RayTask, _Running] = {}
        self._done: set[tuple[str, str]] = set()

    def results(self, shards: list[list[Search]]) -> Iterator[Any]:
        try:
            for searches in shards:
                self._submit(searches, 1, 1)
            while self._running:
                for task, message in self._tasks.messages(self._running):
                    yield from self._taken(task, message)
                self._help_the_slow()
        finally:
            self._tasks.cancel(self._running)

    def _taken(self, task: RayTask, message: list[Any] | Lost | None) -> Iterator[Any]:
        if message is None or isinstance(message, Lost):
            ended = self._running.pop(task)
            if message is MOVED:
                self._submit(self._left(ended), ended.attempt, ended.copies)
            elif message is not None:
                yield message
                left = self._left(ended)
                attempt = ended.attempt if len(left) == len(ended.searches) else 0
                if attempt < ATTEMPTS:
                    self._submit(left, attempt + 1, ended.copies)
            return
        for result in message:
            if isinstance(result, Raised) and result.ends_the_run:
                raise UsageError(result.cause)
            if isinstance(result, Raised | Failure):
                yield Failure(self._model, result.cause)
            elif (search := (result["cell"], result["example"])) not in self._done:
                self._done.add(search)
                yield result
        if self._running[task].copies > 1:
            overtaken = [t for t, own in self._running.items() if t != task and not self._left(own)]
            self._tasks.cancel(overtaken)
            self._running = {t: own for t, own in self._running.items() if t not in overtaken}

    def _help_the_slow(self) -> None:
        """A search gives the same record wherever it runs, so the first to end counts."""
        now = time.monotonic()
        for shard in list(self._running.values()):
            if not self._tasks.has_room or shard.copies == MAX_COPIES:
                shard.idle_since = None
            elif shard.idle_since is None:
                shard.idle_since = now
            elif now - shard.idle_since > SECONDS_OF_PATIENCE:
                left = self._left(shard)
                if parts := self._tasks.take_room(len(left)):
                    shard.copies, copies = MAX_COPIES, shard.copies + 1
                for number in range(parts):
                    part = left[number * len(left) // parts : (number + 1) * len(left) // parts]
                    self._submit(part, shard.attempt, copies)

    def _left(self, shard: _Running) -> list[Search]:
        return [(cell, e) for cell, e in shard.searches if (cell.key, e.id) not in self._done]

    def _submit(self, searches: list[Search], attempt: int, copies: int) -> None:
        if searches:
            ids = ((cell.key, example.id) for cell, example in searches)
            transfer_texts = {
                each: self._transfer_texts[each] for each in ids if each in self._transfer_texts
            }
            job = Worker.attack, {self._model: searches}, {self._model: self._sent}, transfer_texts
            self._running[self._tasks.submit(job)] = _Running(searches, attempt, copies)
