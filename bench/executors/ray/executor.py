"""A run's jobs on Ray. Each model has a thread here, which only waits; Ray places the work."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import count
from pathlib import Path
from typing import Any

from ray.exceptions import RayError

from textsiege.bench.devices import cores
from textsiege.bench.display import WAITING, Display
from textsiege.bench.executors.pool import Lost
from textsiege.bench.executors.ray.file_bundles import FileBundle, SentModel
from textsiege.bench.executors.ray.nodes import Nodes
from textsiege.bench.executors.ray.searches import ATTEMPTS, Searches
from textsiege.bench.executors.ray.tasks import MOVED, RayTasks, unless_raised
from textsiege.bench.executors.ray.worker import Snapshot, Worker
from textsiege.bench.inputs import Inputs
from textsiege.bench.jobs.attack import Failure, Missing, TransferTexts, make_shards
from textsiege.bench.models.loadable import Loadable
from textsiege.bench.planning.plan import Model
from textsiege.bench.plugins.loading import located_cause
from textsiege.bench.training.jobs import TrainingJob
from textsiege.bench.training.maker import Progress
from textsiege.core.errors import CauseElsewhere, plural
from textsiege.core.files import atomic_write

MAX_OPEN_MODELS = 256
MAX_THREADS_A_CPU = 2


class _WorkerDied(RuntimeError):
    pass


class RayExecutor:
    def __init__(self, inputs: Inputs, nodes: Nodes, display: Display) -> None:
        self._nodes = nodes
        self._display = display
        self._tasks = RayTasks(inputs, nodes, display)
        self.device_name = nodes.device_name
        self._models = 1
        self._searchers = sum(map(nodes.searchers, nodes.resources))
        # On a CPU the number of threads decides the rounding, so a training keeps this machine's.
        self._threads = min(cores(), MAX_THREADS_A_CPU * nodes.training_cpus)
        display.say(
            f"Ray has {plural(len(nodes.resources), 'node')} for the run, with room for "
            f"{plural(self._searchers, 'worker')}."
        )
        if inputs.config.trains and nodes.device == "cpu" and self._threads < cores():
            display.warn(
                f"the smallest node trains with {self._threads} threads, and this machine with "
                f"{cores()}, so their weights differ in rounding. For the same ones, set "
                f"OMP_NUM_THREADS={nodes.training_cpus} here for both runs."
            )

    def complete(self, work: Callable[[list[Model]], None], models: list[Model]) -> None:
        self._models = len(models)
        with ThreadPoolExecutor(MAX_OPEN_MODELS) as threads:
            try:
                for future in as_completed([threads.submit(work, [model]) for model in models]):
                    future.result()
            except BaseException:
                self._tasks.stopping.set()
                threads.shutdown(cancel_futures=True)
                raise

    def train(
        self,
        job: TrainingJob,
        needed: Sequence[Path | None],
        folder: Path,
        snapshot: Path,
        progress: Progress,
    ) -> None:
        bundles = [FileBundle.of(path) if path else None for path in needed]
        gpu = int(self._nodes.device != "cpu")
        deaths = 0
        while True:
            saved = FileBundle.of(snapshot.parent, [snapshot])
            work = Worker.train, job, bundles, saved, snapshot.name, self._threads
            progress(*WAITING)
            try:
                for result in self._results(work, self._nodes.training_cpus, gpu):
                    if isinstance(result, Snapshot):
                        with atomic_write(snapshot) as part:
                            result.bundle.write(snapshot.name, part)
                        deaths = 0
                    elif isinstance(result, FileBundle):
                        result.unpack(folder)
                    else:
                        progress(*result)
                return
            except (_WorkerDied, RayError) as error:  # its files are lost with it
                deaths += 1
                self._allow(deaths, error)

    def ask(self, work: Callable[..., Iterator[Any]], model: Loadable, *rest: Any) -> Iterator[Any]:
        job = (Worker.ask, work, SentModel.of(model), *rest)
        yielded = 0
        for attempt in count(1):
            try:
                for number, result in enumerate(self._results(job), 1):
                    if number > yielded:  # a second attempt gives the first results again
                        yielded = number
                        yield result
                return
            except _WorkerDied as error:
                self._allow(attempt, error)

    def attack(
        self, missing: Missing, models: dict[Model, Loadable], transfer_texts: TransferTexts
    ) -> Iterator[Any]:
        [(model, loadable)] = models.items()
        try:
            sent = SentModel.of(loadable)
        except (OSError, ValueError) as error:
            return iter([Failure(model, located_cause(error))])
        # The other models' shards keep the rest of the workers busy.
        workers = max(2, math.ceil(self._searchers / self._models))
        shards = [shard[model] for shard in make_shards(missing, workers, self._nodes.device)]
        return Searches(self._tasks, model, sent, transfer_texts).results(shards)

    def _results(self, job: tuple[Any, ...], *size: Any) -> Iterator[Any]:
        running = [self._tasks.submit(job, *size)]
        try:
            while running:
                for _, message in self._tasks.messages(running):
                    if isinstance(message, list):
                        yield from map(unless_raised, message)
                        continue
                    running.clear()
                    if message is MOVED:
                        running.append(self._tasks.submit(job, *size))
                    elif message is not None:
                        raise _WorkerDied(message.cause)
        except CauseElsewhere:
            running.clear()  # it has ended by itself, and its worker is sound
            raise
        finally:
            self._tasks.cancel(running)

    def _allow(self, attempt: int, error: Exception) -> None:
        """Warn that a worker died, or raise if that was the last attempt."""
        cause = str(error) if isinstance(error, _WorkerDied) else type(error).__name__
        if attempt == ATTEMPTS:
            raise RuntimeError(f"{ATTEMPTS} workers died on it ({cause})") from error
        self._display.warn(Lost(cause).warning)
