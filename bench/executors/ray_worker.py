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
from uuid import uuid4

import ray
import torch

from textsiege.bench.executors.ray_cluster import Versions, check_versions, version_reader
from textsiege.bench.executors.ray_files import BundledModel, BundledPlugins, FileBundle
from textsiege.bench.inputs import Inputs
from textsiege.bench.plugins.loading import format_plugin_error
from textsiege.bench.shards import Shard, ShardAttacker, TransferTexts
from textsiege.bench.training.jobs import TrainingJob
from textsiege.core.errors import UsageError, format_error
from textsiege.defenders.snapshots import Snapshots

SECONDS_BETWEEN_MESSAGES = 0.5
ROWS_PER_MESSAGE = 2_000
# CUDA keeps a process on its first GPU. One that Ray gives another says so, and waits to be killed.
OTHER_GPU = "it was given another GPU"
SECONDS_TO_BE_KILLED = 600

Message = list[Any]  # some of a job's results


class JobError(NamedTuple):
    cause: str
    usage_code: str | None = None  # of a `UsageError`, which ends the run


class Snapshot(NamedTuple):
    bundle: FileBundle


@dataclass(frozen=True)
class RunSetup:
    """All that a run's jobs share. The large parts are references, fetched once by each worker."""

    run_id: str
    device: str
    versions: Versions
    plugins: BundledPlugins
    inputs: Any
    backbone: FileBundle | None
    attack_models: dict[str, FileBundle]  # by their field of `Resources`

    @classmethod
    def of(cls, inputs: Inputs, device: str) -> "RunSetup":
        # Each job brings its own defender or attack. A copy of the resources holds no loaded model.
        config = replace(inputs.config, defenders=[], attacks=[])
        resources = replace(inputs.resources, cosine_file=None)  # a path of this machine
        bare = replace(inputs, config=config, victims={}, resources=resources)
        folders = {key: getattr(resources, key) for key in ("encoder_folder", "masked_lm_folder")}
        return cls(
            uuid4().hex,
            device,
            version_reader()(),
            BundledPlugins.of(inputs.config),
            ray.put(bare),
            FileBundle.of_model(inputs.backbone.folder) if inputs.backbone else None,
            {key: FileBundle.of_model(folder) for key, folder in folders.items() if folder},
        )


class Worker:
    def __init__(self, setup: RunSetup) -> None:
        check_versions(socket.gethostname(), version_reader()(), setup.versions)
        setup.plugins.install()
        inputs: Inputs = ray.get(setup.inputs)
        with ExitStack() as stack:
            folders: Any = {
                key: stack.enter_context(bundle.unpacked())
                for key, bundle in setup.attack_models.items()
            }
            resources = replace(inputs.resources, device=setup.device, **folders)
            self._inputs = replace(inputs, device=setup.device, resources=resources)
            self._attacker = ShardAttacker.of(self._inputs, {}, {}).in_worker(1)
        self._backbone = setup.backbone

    def attack(self, shard: Shard, models: Any, transfer_texts: TransferTexts) -> Iterator[Message]:
        self._attacker.stored = models
        self._attacker.transfer_texts = transfer_texts
        try:
            yield from ([result] for result in self._attacker(shard))
        finally:
            self._attacker.stored = {}  # or Ray would keep their files until the run ends

    def ask(
        self, work: Callable[..., Iterator[Any]], model: BundledModel, *rest: Any
    ) -> Iterator[Message]:
        rows: Message = []
        sent = time.monotonic()
        for row in work(self._inputs, model.load(self._inputs.device), *rest):
            rows.append(row)
            if len(rows) == ROWS_PER_MESSAGE or time.monotonic() - sent > SECONDS_BETWEEN_MESSAGES:
                yield rows
                rows, sent = [], time.monotonic()
        yield rows

    def train(
        self,
        job: TrainingJob,
        needed: list[FileBundle | None],
        saved: FileBundle,
        name: str,
        threads: int,
    ) -> Iterator[Message]:
        """Send (done, total) and `Snapshot`s during the training, and then the model's folder.

        `saved` holds any earlier snapshot, under `name`.
        """
        with ExitStack() as stack:
            snapshot = stack.enter_context(saved.unpacked()) / name
            output = stack.enter_context(FileBundle({}).unpacked())
            folders = [stack.enter_context(each.unpacked()) if each else None for each in needed]
            inputs = self._inputs
            if self._backbone and inputs.backbone:
                backbone = stack.enter_context(self._backbone.unpacked())
                inputs = replace(inputs, backbone=replace(inputs.backbone, folder=backbone))
            progress = deque([(0, 1)], maxlen=1)
            sent_mtime = _mtime(snapshot)

            def train() -> None:
                torch.set_num_threads(threads)
                job.run(
                    output, folders, inputs, lambda *at: progress.append(at), Snapshots(snapshot)
                )

            # In a thread, so that this one is free to send.
            training = stack.enter_context(ThreadPoolExecutor(1)).submit(train)
            while True:
                yield [progress[0]]
                if wait([training], SECONDS_BETWEEN_MESSAGES).done:
                    break
                if (mtime := _mtime(snapshot)) != sent_mtime:
                    sent_mtime = mtime
                    yield [Snapshot(FileBundle.of(snapshot.parent, [snapshot]))]
            training.result()
            yield [FileBundle.of(output)]


def _mtime(file: Path) -> int | None:
    return file.stat().st_mtime_ns if file.exists() else None


_workers: dict[str, Worker] = {}  # one, for the latest run
_gpus: list[Any] = []  # of this process's first job


def run_job(setup: RunSetup, job: Any) -> Iterator[Message]:
    """`job` refers to a `Worker` method and its arguments. Reading those may need the plug-ins."""
    _gpus[:] = _gpus or ray.get_gpu_ids()
    if _gpus != ray.get_gpu_ids():
        yield [OTHER_GPU]
        time.sleep(SECONDS_TO_BE_KILLED)
        return
    try:
        if setup.run_id not in _workers:
            _workers.clear()
            _workers[setup.run_id] = _start_worker(setup)
        torch.set_num_threads(1)
        method, *arguments = ray.get(job)
        yield from method(_workers[setup.run_id], *arguments)
    except UsageError as error:
        yield [JobError(str(error), error.code)]
    except Exception as error:
        yield [JobError(format_plugin_error(error))]
    finally:
        torch.cuda.empty_cache()  # the GPU's next job may be a training, in another process


def _start_worker(setup: RunSetup) -> Worker:
    try:
        return Worker(setup)
    except UsageError:
        raise
    except Exception as error:  # no defender's fault
        raise UsageError(
            f"the node {socket.gethostname()} cannot load the attacks: {format_error(error)}. Fix "
            "that, or take it out of the cluster.",
            "ray-node-broken",
        ) from error
