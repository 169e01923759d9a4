"""A run's jobs on this machine."""

import gc
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import torch

from textsiege.bench.devices import (
    MAX_DEFAULT_WORKERS,
    cores,
    default_workers,
    device_name,
    release_cached_memory,
)
from textsiege.bench.display import Display
from textsiege.bench.executors.base import Item, Lost, Result
from textsiege.bench.executors.pool import RunTasks, fork_spares, worker_pool
from textsiege.bench.inputs import Inputs
from textsiege.bench.libraries import PRELOAD
from textsiege.bench.plan import Model, Searches
from textsiege.bench.shards import SERVER, ShardAttacker, TransferTexts, make_shards
from textsiege.bench.specs.base import VictimSpec
from textsiege.bench.training.jobs import TrainingJob
from textsiege.core.records import Record
from textsiege.defenders.base import Progress
from textsiege.defenders.snapshots import Snapshots

ROUNDS = 2  # the examples of a worker that dies go to the others, once


class LocalExecutor:
    """Trains and predicts in this process, and attacks in this one or in workers."""

    def __init__(self, inputs: Inputs, display: Display, workers: int | None = None) -> None:
        self._inputs = inputs
        self._display = display
        self._workers = workers

    @property
    def device_name(self) -> str:
        return device_name(self._inputs.device)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        return [function(item) for item in items]

    def train(
        self,
        job: TrainingJob,
        needed: Sequence[Path | None],
        folder: Path,
        snapshot: Path,
        progress: Progress,
    ) -> None:
        job.run(folder, needed, self._inputs, progress, Snapshots(snapshot))

    def ask(
        self, work: Callable[..., Iterator[Any]], model: VictimSpec, *rest: Any
    ) -> Iterator[Any]:
        return work(self._inputs, model.load(self._inputs.device), *rest)

    def attack(
        self, missing: Searches, models: dict[Model, VictimSpec], transfer_texts: TransferTexts
    ) -> Iterator[Any]:
        release_cached_memory(self._inputs.device)  # what training left, which workers cannot use
        is_served = any(model.is_remote for model in models.values())
        workers = 1 if transfer_texts or is_served else self._worker_count(missing, models)
        done: set[tuple[str, str]] = set()
        if workers > 1:
            self._display.status(f"Starting {workers} workers")
        attacker = ShardAttacker.of(self._inputs, models, transfer_texts)
        with attacking(attacker, workers) as work:
            for _ in range(ROUNDS):
                lost = False
                for result in work(
                    make_shards(missing, workers, SERVER if is_served else self._inputs.device)
                ):
                    lost |= isinstance(result, Lost)
                    if isinstance(result, Record):
                        done.add((result.cell, result.example))
                    yield result
                if not lost:
                    break
                missing = {
                    cell: [example for example in examples if (cell.key, example.id) not in done]
                    for cell, examples in missing.items()
                }

    def _worker_count(self, missing: Searches, models: dict[Model, VictimSpec]) -> int:
        total = sum(map(len, missing.values()))
        device = self._inputs.device
        weights = max(model.weight_bytes for model in models.values())
        workers = self._workers or default_workers(device, total, weights)
        workers = min(workers, len(make_shards(missing, workers, device)))
        plugins = (entry.plugin for entry in self._inputs.config.plugins)
        if workers > 1 and any(plugin and plugin.was_edited for plugin in plugins):
            self._display.warn(
                "a plug-in was edited during the run. One process attacks, with the old code."
            )
            return 1
        return workers


def fork_workers(workers: int | None) -> None:
    """Have as many ready as the run may want. Each would otherwise spend seconds on imports."""
    count = workers or min(cores(), MAX_DEFAULT_WORKERS)
    # Importing TextAttack starts any CUDA driver, which then fails in a fork, as macOS's system
    # libraries may.
    if count > 1 and sys.platform == "linux" and not torch.cuda.is_available():
        fork_spares(count)


@contextmanager
def attacking(attacker: ShardAttacker, workers: int) -> Iterator[RunTasks]:
    """Yields a function from shards to their results. One worker is this process itself."""
    if workers == 1:
        was_frozen = gc.get_freeze_count()
        gc.freeze()  # or each full collection walks a million objects that the imports made
        try:
            yield lambda shards: chain.from_iterable(map(attacker, shards))
        finally:
            if not was_frozen:
                gc.unfreeze()
        return
    # A copy of the resources holds their settings, and none of the loaded models.
    unloaded = replace(attacker, resources=replace(attacker.resources))
    start = partial(unloaded.in_worker, max(1, cores() // workers))
    with worker_pool(start, workers, [PRELOAD, __name__]) as work:
        yield work
