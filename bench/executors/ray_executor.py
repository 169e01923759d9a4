"""A run's jobs on Ray, from the driver's side: send them, read their results, and retry."""

import math
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import count
from pathlib import Path
from threading import Event, Lock
from typing import Any, NamedTuple

import ray
from ray.exceptions import RayError, RayTaskError

from textsiege.bench.devices import cores
from textsiege.bench.display import WAITING, Display
from textsiege.bench.executors.base import Item, Lost, Result
from textsiege.bench.executors.ray_cluster import TASK_OPTIONS, Nodes
from textsiege.bench.executors.ray_files import BundledModel, FileBundle
from textsiege.bench.executors.ray_worker import (
    OTHER_GPU,
    JobError,
    Message,
    RunSetup,
    Snapshot,
    Worker,
)
from textsiege.bench.inputs import Inputs
from textsiege.bench.plan import Cell, Model, Searches
from textsiege.bench.plugins.loading import format_plugin_error
from textsiege.bench.shards import Failure, TransferTexts, Underway, make_shards
from textsiege.bench.specs.base import VictimSpec
from textsiege.bench.training.jobs import TrainingJob
from textsiege.core.errors import RemoteError, UsageError, format_error, plural
from textsiege.core.examples import Example
from textsiege.core.files import atomic_write
from textsiege.defenders.base import Progress

ATTEMPTS = 3  # in a row that end in a dead worker, with nothing gained
MAX_DRIVER_THREADS = 256
MAX_THREADS_PER_CPU = 2
SHARDS_PER_SLOT = 1.5  # in flight, so that the next one is queued when a worker finishes
POLL_SECONDS = 1.0
MOVED = Lost(OTHER_GPU)  # no fault: the job only has to be sent again

RayTask = Any  # Ray's generator of a job's messages


class _Stopped(BaseException):
    """Another thread has ended the run. It is no defender's failure."""


class _WorkerDied(RuntimeError):
    pass


class _Shard(NamedTuple):
    model: Model
    bundled: BundledModel  # Ray frees its files with the model's last shard
    searches: dict[tuple[str, str], tuple[Cell, Example]]  # those left, by cell key and example id
    deaths: int = 0


class RayExecutor:
    def __init__(self, inputs: Inputs, nodes: Nodes, display: Display) -> None:
        self.device_name = nodes.device_name
        self._nodes = nodes
        self._display = display
        self._setup = ray.put(RunSetup.of(inputs, nodes.device))
        self._remote: Any = ray.remote(max_calls=0, **TASK_OPTIONS)(_remote_entry())
        self._stopping = Event()
        self._polling = Lock()
        self._polled = 0.0
        self._can_train = True
        self._slots = sum(map(nodes.slots, nodes.resources))
        # On a CPU the number of threads decides the rounding, so a training keeps this machine's.
        self._threads = min(cores(), MAX_THREADS_PER_CPU * nodes.training_cpus)
        display.say(
            f"Ray has {plural(len(nodes.resources), 'node')} for the run, with room for "
            f"{plural(self._slots, 'worker')}."
        )
        if inputs.config.trains and nodes.device == "cpu" and self._threads < cores():
            display.warn(
                f"the smallest node trains with {self._threads} threads, and this machine with "
                f"{cores()}, so their weights differ in rounding. For the same ones, set "
                f"OMP_NUM_THREADS={nodes.training_cpus} here for both runs."
            )

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Each item has a thread, which mostly waits for its jobs. The first error stops all."""
        with ThreadPoolExecutor(MAX_DRIVER_THREADS) as threads:
            try:
                futures = [threads.submit(function, item) for item in items]
                for future in as_completed(futures):
                    future.result()
            except BaseException:
                self._stopping.set()
                threads.shutdown(cancel_futures=True)
                raise
        return [future.result() for future in futures]

    def train(
        self,
        job: TrainingJob,
        needed: Sequence[Path | None],
        folder: Path,
        snapshot: Path,
        progress: Progress,
    ) -> None:
        bundles = [FileBundle.of(path) if path else None for path in needed]
        gpus = int(self._nodes.device != "cpu")
        deaths = 0
        while True:
            saved = FileBundle.of(snapshot.parent, [snapshot])
            work = Worker.train, job, bundles, saved, snapshot.name, self._threads
            progress(*WAITING)
            try:
                for result in self._run(work, self._nodes.training_cpus, gpus):
                    if isinstance(result, Snapshot):
                        with atomic_write(snapshot) as unfinished:
                            result.bundle.write(snapshot.name, unfinished)
                        deaths = 0
                    elif isinstance(result, FileBundle):
                        result.unpack(folder)
                    else:
                        progress(*result)
                return
            except (_WorkerDied, RayError) as error:  # a bundle is lost with its worker
                deaths += 1
                self._note_death(deaths, error)

    def ask(
        self, work: Callable[..., Iterator[Any]], model: VictimSpec, *rest: Any
    ) -> Iterator[Any]:
        job = (Worker.ask, work, BundledModel.of(model), *rest)
        yielded = 0
        for attempt in count(1):
            try:
                for number, result in enumerate(self._run(job), 1):
                    if number > yielded:  # a second attempt gives the first results again
                        yielded = number
                        yield result
                return
            except _WorkerDied as error:
                self._note_death(attempt, error)

    def attack(
        self, missing: Searches, models: dict[Model, VictimSpec], transfer_texts: TransferTexts
    ) -> Iterator[Any]:
        """Only the shards in flight have their models in the object store."""
        running: dict[RayTask, _Shard] = {}
        advanced: set[RayTask] = set()

        def submit(shard: _Shard) -> None:
            texts = {key: transfer_texts[key] for key in shard.searches if key in transfer_texts}
            searches = {shard.model: list(shard.searches.values())}
            job = Worker.attack, searches, {shard.model: shard.bundled}, texts
            running[self._submit(job)] = shard

        waiting = self._shards(missing, models)
        try:
            while True:
                while len(running) <= SHARDS_PER_SLOT * self._slots and (
                    new := next(waiting, None)
                ):
                    if isinstance(new, Failure):
                        yield new
                    else:
                        submit(new)
                if not running:
                    return
                for task, message in self._poll(running):
                    if isinstance(message, list):
                        advanced.add(task)
                        yield from (_take(running[task], result) for result in message)
                        continue
                    shard = running.pop(task)
                    if message and message is not MOVED:
                        yield message
                        shard = shard._replace(deaths=0 if task in advanced else shard.deaths + 1)
                    advanced.discard(task)
                    if message and shard.searches and shard.deaths < ATTEMPTS:
                        submit(shard)
        finally:
            _cancel(running)

    def _shards(
        self, missing: Searches, models: dict[Model, VictimSpec]
    ) -> Iterator[_Shard | Failure]:
        """Model by model, so that a worker's next shard often needs the model that it has."""
        for model, loadable in models.items():
            try:
                bundled = BundledModel.of(loadable)
            except (OSError, ValueError) as error:
                yield Failure(model, format_plugin_error(error))
                continue
            own = {cell: examples for cell, examples in missing.items() if cell.model == model}
            workers = max(2, math.ceil(self._slots / len(models)))
            for shard in make_shards(own, workers, self._nodes.device):
                searches = {(cell.key, each.id): (cell, each) for cell, each in shard[model]}
                yield _Shard(model, bundled, searches)

    def _run(self, job: tuple[Any, ...], *size: Any) -> Iterator[Any]:
        """The results of one job."""
        running = [self._submit(job, *size)]
        try:
            while running:
                for _, message in self._poll(running):
                    if isinstance(message, list):
                        yield from map(_raise_if_error, message)
                        continue
                    running.clear()
                    if message is MOVED:
                        running.append(self._submit(job, *size))
                    elif message:
                        raise _WorkerDied(message.cause)
        except RemoteError:
            running.clear()  # it has ended by itself, and its worker is sound
            raise
        finally:
            _cancel(running)

    def _note_death(self, deaths: int, error: Exception) -> None:
        cause = str(error) if isinstance(error, _WorkerDied) else type(error).__name__
        if deaths == ATTEMPTS:
            raise RuntimeError(f"{ATTEMPTS} workers died on it ({cause})") from error
        self._display.warn(Lost(cause).warning)

    def _submit(self, job: tuple[Any, ...], cpus: int = 1, gpus: float | None = None) -> RayTask:
        """By default a job gets what a shard does: one CPU, and a share of any GPU."""
        gpus = self._nodes.gpu_share if gpus is None else gpus
        # Ray does not fetch a reference inside a list.
        references = [self._setup, ray.put(job)]
        return self._remote.options(num_cpus=cpus, num_gpus=gpus).remote(references)

    def _poll(self, tasks: Collection[RayTask]) -> Iterator[tuple[RayTask, Message | Lost | None]]:
        """The messages that come within a second. A task's last is None, or a `Lost`."""
        if self._stopping.is_set():
            raise _Stopped
        self._update_capacity()
        ray.wait(list(tasks), timeout=POLL_SECONDS)
        for task in ray.wait(list(tasks), num_returns=len(tasks), timeout=0)[0]:
            try:
                message = ray.get(next(task))
            except StopIteration:
                message = None
            except RayTaskError as error:  # a job's own errors come as messages
                raise UsageError(
                    f"a node of the cluster cannot run a job: {format_error(error.cause)}. Install "
                    "the same packages there as here.",
                    "ray-node-broken",
                ) from error
            except RayError as error:
                message = Lost(type(error).__name__)
            if message == [OTHER_GPU]:
                _cancel([task])
                message = MOVED
            yield task, message

    def _update_capacity(self) -> None:
        """Follow the nodes that join and leave."""
        with self._polling:
            if time.monotonic() - self._polled < POLL_SECONDS:
                return
            try:
                alive = [node["Resources"] for node in ray.nodes() if node["Alive"]]
            except RayError as error:
                raise UsageError(
                    f"the Ray cluster has gone ({format_error(error)}). Finished work is kept; "
                    "start it, and run again.",
                    "ray-no-cluster",
                ) from error
            could_train, self._can_train = self._can_train, any(map(self._nodes.can_train, alive))
            if could_train and not self._can_train:
                self._display.warn("no node is left that has room for every job. Waiting for one.")
            self._slots = sum(map(self._nodes.slots, alive))
            self._polled = time.monotonic()


def _remote_entry() -> Callable[[list[Any]], Iterator[Message]]:
    """Ray sends an inner function by value, so it runs before the worker has imported anything."""

    def run(references: list[Any]) -> Iterator[Message]:
        from textsiege.bench.libraries import import_libraries

        import_libraries()
        from textsiege.bench.executors.ray_worker import run_job

        setup, job = references
        yield from run_job(ray.get(setup), job)

    return run


def _take(shard: _Shard, result: Any) -> Any:
    """A shard's result as the runner gets it. A record's search is no longer left."""
    if isinstance(result, JobError) and result.usage_code:
        raise UsageError(result.cause, result.usage_code)
    if isinstance(result, JobError | Failure):
        return Failure(shard.model, result.cause)
    if not isinstance(result, Underway):
        del shard.searches[result.cell, result.example]
    return result


def _raise_if_error(result: Any) -> Any:
    if not isinstance(result, JobError):
        return result
    if result.usage_code:
        raise UsageError(result.cause, result.usage_code)
    raise RemoteError(result.cause)


def _cancel(tasks: Iterable[RayTask]) -> None:
    for task in tasks:
        ray.cancel(task, force=True)  # an interrupted worker's caches could not be trusted
