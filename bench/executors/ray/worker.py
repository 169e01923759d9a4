"""What runs in one of Ray's worker processes, which keeps its models from one job to the next."""

import socket
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import ray
import torch

from textsiege.bench.executors.ray.file_bundles import FileBundle, SentModel, scratch_folder
from textsiege.bench.executors.ray.nodes import Versions, refuse_other_versions, version_reader
from textsiege.bench.executors.ray.sent_plugins import SentPlugins
from textsiege.bench.inputs import Inputs
from textsiege.bench.jobs.attack import Shard, ShardAttacker, TransferTexts
from textsiege.bench.plugins.loading import located_cause
from textsiege.bench.training.jobs import TrainingJob
from textsiege.core.errors import UsageError, cause_of
from textsiege.defenders.training.snapshots import Snapshots

SECONDS_BETWEEN_MESSAGES = 0.5
ROWS_A_MESSAGE = 2_000
# CUDA keeps a process on its first GPU. One that Ray gives another says so, and waits to be ended.
OTHER_GPU = "it was given another GPU"
SECONDS_TO_BE_ENDED = 600


@dataclass(frozen=True)
class Setup:
    """All that a run's jobs share. The large parts are references, fetched once by each worker."""

    run: str
    device: str
    versions: Versions
    plugins: SentPlugins
    inputs: Any
    backbone: FileBundle | None
    helpers: dict[str, FileBundle]  # the attacks' models, by their field of `Resources`


class Raised(NamedTuple):
    cause: str
    ends_the_run: bool


class Snapshot(NamedTuple):
    bundle: FileBundle


class Worker:
    def __init__(self, setup: Setup) -> None:
        refuse_other_versions(socket.gethostname(), version_reader()(), setup.versions)
        node = ray.get_runtime_context()
        setup.plugins.install(Path(node.get_temp_dir(), node.get_session_name(), "textsiege"))
        inputs: Inputs = ray.get(setup.inputs)
        with ExitStack() as stack:
            helpers: Any = {
                name: stack.enter_context(bundle.unpacked())
                for name, bundle in setup.helpers.items()
            }
            resources = replace(inputs.resources, device=setup.device, **helpers)
            self.inputs = replace(inputs, device=setup.device, resources=resources)
            self._attacker = ShardAttacker.of(self.inputs, {}, {}).in_worker(1)
        self._backbone = setup.backbone

    def attack(
        self, shard: Shard, models: Any, transfer_texts: TransferTexts
    ) -> Iterator[list[Any]]:
        self._attacker.stored = models
        self._attacker.transfer_texts = transfer_texts
        try:
            yield from ([result] for result in self._attacker(shard))
        finally:
            self._attacker.stored = {}  # or Ray would keep their files for as long as the run

    def ask(
        self, work: Callable[..., Iterator[Any]], model: SentModel, *rest: Any
    ) -> Iterator[list[Any]]:
        results = []
        sent = time.monotonic()
        for result in work(self.inputs, model.load(self.inputs.device), *rest):
            results.append(result)
            if len(results) == ROWS_A_MESSAGE or time.monotonic() - sent > SECONDS_BETWEEN_MESSAGES:
                yield results
                results = []
                sent = time.monotonic()
        yield results

    def train(
        self,
        job: TrainingJob,
        needed: list[FileBundle | None],
        saved: FileBundle,
        name: str,
        threads: int,
    ) -> Iterator[list[Any]]:
        """Train, and yield (done, total) and `Snapshot`s as it goes, and last the folder.

        `saved` holds any earlier snapshot, under `name`.
        """
        with ExitStack() as stack:
            snapshot = stack.enter_context(saved.unpacked()) / name
            made = stack.enter_context(scratch_folder())
            folders = [
                stack.enter_context(bundle.unpacked()) if bundle else None for bundle in needed
            ]
            inputs = self.inputs
            if self._backbone and inputs.backbone:
                backbone = stack.enter_context(self._backbone.unpacked())
                inputs = replace(inputs, backbone=replace(inputs.backbone, folder=backbone))
            reached = deque([(0, 1)], maxlen=1)  # the latest (done, total)
            sent_stamp = _stamp(snapshot)

            def train_here() -> None:
                torch.set_num_threads(threads)
                job.run(
                    made,
                    folders,
                    inputs,
                    lambda *progress: reached.append(progress),
                    Snapshots(snapshot),
                )

            # In a thread, so that this one is free to send.
            training = stack.enter_context(ThreadPoolExecutor(1)).submit(train_here)
            while True:
                yield [reached[0]]
                if wait([training], SECONDS_BETWEEN_MESSAGES).done:
                    break
                stamp = _stamp(snapshot)
                if stamp != sent_stamp:
                    sent_stamp = stamp
                    yield [Snapshot(FileBundle.of(snapshot.parent, [snapshot]))]
            training.result()
            yield [FileBundle.of(made)]


_workers: dict[str, Worker] = {}  # one, for the latest run
_gpus: list[Any] = []  # of this process's first job


def perform(setup: Setup, job: list[Any]) -> Iterator[list[Any]]:
    """Run a job: a reference to a `Worker` method and its arguments, which may need plug-ins."""
    _gpus[:] = _gpus or ray.get_gpu_ids()
    if _gpus != ray.get_gpu_ids():
        yield [OTHER_GPU]
        time.sleep(SECONDS_TO_BE_ENDED)
        return
    try:
        if setup.run not in _workers:
            _workers.clear()
            _workers[setup.run] = _started(setup)
        torch.set_num_threads(1)
        method, *arguments = ray.get(job[0])
        yield from method(_workers[setup.run], *arguments)
    except UsageError as error:
        yield [Raised(str(error), True)]
    except Exception as error:
        yield [Raised(located_cause(error), False)]
    finally:
        torch.cuda.empty_cache()  # the GPU's next job may be a training, in another process


def _started(setup: Setup) -> Worker:
    try:
        return Worker(setup)
    except UsageError:
        raise
    except Exception as error:  # no defender's fault
        raise UsageError(
            f"the node {socket.gethostname()} cannot load the attacks: {cause_of(error)}. Mend "
            "that, or take it out of the cluster."
        ) from error


def _stamp(file: Path) -> int | None:
    return file.stat().st_mtime_ns if file.exists() else None
