"""A run's jobs on this machine."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from textsiege.bench.devices import cores, default_workers, device_name, release_cached_memory
from textsiege.bench.display import Display
from textsiege.bench.executors import forks
from textsiege.bench.executors.pool import Lost, Work, serve, working
from textsiege.bench.inputs import Inputs
from textsiege.bench.jobs.attack import SERVER, Missing, ShardAttacker, TransferTexts, make_shards
from textsiege.bench.libraries import import_libraries
from textsiege.bench.models.deployed import ServedModel
from textsiege.bench.models.loadable import Loadable
from textsiege.bench.planning.plan import Model
from textsiege.bench.training.jobs import TrainingJob
from textsiege.bench.training.maker import Progress
from textsiege.defenders.training.snapshots import Snapshots

ROUNDS = 2  # the examples of a worker that dies go to the others, once


class LocalExecutor:
    """It trains in this process, and attacks in this one or in workers."""

    def __init__(
        self, inputs: Inputs, display: Display, workers: int | None = None, template: Any = None
    ) -> None:
        self._inputs = inputs
        self._display = display
        self._workers = workers
        self._template = template if inputs.device == "cpu" else None

    @property
    def device_name(self) -> str:
        return device_name(self._inputs.device)

    def complete(self, work: Callable[[list[Model]], None], models: list[Model]) -> None:
        work(models)  # as one group, whose searches share candidates and sentence vectors

    def train(
        self,
        job: TrainingJob,
        needed: Sequence[Path | None],
        folder: Path,
        snapshot: Path,
        progress: Progress,
    ) -> None:
        job.run(folder, needed, self._inputs, progress, Snapshots(snapshot))

    def ask(self, work: Callable[..., Iterator[Any]], model: Loadable, *rest: Any) -> Iterator[Any]:
        return work(self._inputs, model.load(self._inputs.device), *rest)

    def attack(
        self, missing: Missing, models: dict[Model, Loadable], transfer_texts: TransferTexts
    ) -> Iterator[Any]:
        release_cached_memory(self._inputs.device)  # what training left, which workers cannot use
        is_served = any(isinstance(model, ServedModel) for model in models.values())
        workers = 1 if transfer_texts or is_served else self._count(missing, models)
        done: set[tuple[str, str]] = set()
        if workers > 1:
            self._display.status(f"Starting {workers} workers")
        attacker = ShardAttacker.of(self._inputs, models, transfer_texts)
        with attacking(attacker, workers, self._template) as work:
            for _ in range(ROUNDS):
                lost = False
                for result in work(
                    make_shards(missing, workers, SERVER if is_served else self._inputs.device)
                ):
                    lost |= isinstance(result, Lost)
                    if isinstance(result, dict):
                        done.add((result["cell"], result["example"]))
                    yield result
                if not lost:
                    break
                missing = {
                    cell: [example for example in examples if (cell.key, example.id) not in done]
                    for cell, examples in missing.items()
                }

    def _count(self, missing: Missing, models: dict[Model, Loadable]) -> int:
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


def worker_template() -> AbstractContextManager[Any]:
    """Keep a copy of this process to make workers from. It holds all that this module imports."""
    return forks.template(serve)


@contextmanager
def attacking(attacker: ShardAttacker, workers: int, template: Any = None) -> Iterator[Work]:
    """Yields a function from shards to their results. One worker is this process itself."""
    if workers == 1:
        was_frozen = gc.get_freeze_count()
        gc.freeze()
        try:
            yield lambda shards: chain.from_iterable(map(attacker, shards))
        finally:
            if not was_frozen:
                gc.unfreeze()
        return
    # A copy of the resources holds their settings, and none of the loaded models.
    unloaded = replace(attacker, resources=replace(attacker.resources))
    start = partial(unloaded.in_worker, max(1, cores() // workers))
    with working(start, workers, template, import_libraries) as work:
        yield work
