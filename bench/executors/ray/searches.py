"""One model's searches on Ray, until each has one record."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from textsiege.bench.executors.pool import Lost
from textsiege.bench.executors.ray.file_bundles import SentModel
from textsiege.bench.executors.ray.tasks import MOVED, RayTask, RayTasks
from textsiege.bench.executors.ray.worker import Raised, Worker
from textsiege.bench.jobs.attack import Failure, TransferTexts
from textsiege.bench.planning.plan import Cell, Model
from textsiege.core.errors import UsageError
from textsiege.core.examples import Example

ATTEMPTS = 3  # in a row that end in a dead worker, with nothing gained

Search = tuple[Cell, Example]


class _Running(NamedTuple):
    searches: list[Search]
    attempt: int


class Searches:
    def __init__(
        self, tasks: RayTasks, model: Model, sent: SentModel, transfer_texts: TransferTexts
    ) -> None:
        self._tasks = tasks
        self._model = model
        self._sent = sent
        self._transfer_texts = transfer_texts
        self._running: dict[RayTask, _Running] = {}
        self._done: set[tuple[str, str]] = set()

    def results(self, shards: list[list[Search]]) -> Iterator[Any]:
        try:
            for searches in shards:
                self._submit(searches, 1)
            while self._running:
                for task, message in self._tasks.messages(self._running):
                    if isinstance(message, list):
                        yield from map(self._taken, message)
                    else:
                        yield from self._ended(self._running.pop(task), message)
        finally:
            self._tasks.cancel(self._running)

    def _taken(self, result: Any) -> Any:
        if isinstance(result, Raised) and result.ends_the_run:
            raise UsageError(result.cause)
        if isinstance(result, Raised | Failure):
            return Failure(self._model, result.cause)
        self._done.add((result["cell"], result["example"]))
        return result

    def _ended(self, shard: _Running, lost: Lost | None) -> Iterator[Lost]:
        left = [
            (cell, example)
            for cell, example in shard.searches
            if (cell.key, example.id) not in self._done
        ]
        if lost is MOVED:
            self._submit(left, shard.attempt)
        elif lost is not None:
            yield lost
            fruitless = shard.attempt if len(left) == len(shard.searches) else 0
            if fruitless < ATTEMPTS:
                self._submit(left, fruitless + 1)

    def _submit(self, searches: list[Search], attempt: int) -> None:
        if not searches:
            return
        ids = {(cell.key, example.id) for cell, example in searches}
        texts = {
            search: self._transfer_texts[search] for search in ids & self._transfer_texts.keys()
        }
        job = Worker.attack, {self._model: searches}, {self._model: self._sent}, texts
        self._running[self._tasks.submit(job)] = _Running(searches, attempt)
