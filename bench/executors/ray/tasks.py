"""Send jobs to Ray, and take in what they give, from any number of threads."""

import time
from collections.abc import Collection, Iterator
from dataclasses import replace
from threading import Event, Lock
from typing import Any
from uuid import uuid4

import ray
from ray.exceptions import RayError, RayTaskError

from textsiege.bench.display import Display
from textsiege.bench.executors.pool import Lost
from textsiege.bench.executors.ray.file_bundles import FileBundle
from textsiege.bench.executors.ray.nodes import TASK_OPTIONS, Nodes, version_reader
from textsiege.bench.executors.ray.sent_plugins import SentPlugins
from textsiege.bench.executors.ray.worker import OTHER_GPU, Raised, Setup, perform
from textsiege.bench.inputs import Inputs
from textsiege.core.errors import CauseElsewhere, UsageError, cause_of

SECONDS_BETWEEN_LOOKS = 1.0
MOVED = Lost(OTHER_GPU)  # no fault: the job only has to be sent again

RayTask = Any  # Ray's generator of a job's messages


class Stopped(BaseException):
    """Another thread has ended the run. It is no defender's failure."""


class RayTasks:
    def __init__(self, inputs: Inputs, nodes: Nodes, display: Display) -> None:
        self.stopping = Event()
        self._nodes = nodes
        self._display = display
        self._setup = ray.put(_setup(inputs, nodes.device))
        self._perform: Any = ray.remote(max_calls=0, **TASK_OPTIONS)(perform)
        self._looking = Lock()
        self._looked = 0.0
        self._is_empty = False

    def submit(self, job: tuple[Any, ...], cpus: int = 1, gpus: float | None = None) -> RayTask:
        """Send a job to Ray. By default it gets the CPU and the share of a GPU of one search."""
        gpus = self._nodes.gpu_share if gpus is None else gpus
        sized = self._perform.options(num_cpus=cpus, num_gpus=gpus)
        return sized.remote(self._setup, [ray.put(job)])

    def messages(
        self, tasks: Collection[RayTask]
    ) -> Iterator[tuple[RayTask, list[Any] | Lost | None]]:
        """The messages that come within a second. A task's last is None, or a `Lost`."""
        if self.stopping.is_set():
            raise Stopped
        self._look()
        for task in ray.wait(list(tasks), timeout=SECONDS_BETWEEN_LOOKS)[0]:
            try:
                message = ray.get(next(task))
            except StopIteration:
                message = None
            except RayTaskError as error:  # a job's own errors come as messages
                raise UsageError(
                    f"a node of the cluster cannot run a job: {cause_of(error.cause)}. Install "
                    "the same packages there as here."
                ) from error
            except RayError as error:
                message = Lost(type(error).__name__)
            if message == [OTHER_GPU]:
                self.cancel([task])
                message = MOVED
            yield task, message

    def cancel(self, tasks: Collection[RayTask]) -> None:
        for task in tasks:
            ray.cancel(task, force=True)  # an interrupted worker's caches could not be trusted

    def _look(self) -> None:
        with self._looking:
            if time.monotonic() - self._looked < SECONDS_BETWEEN_LOOKS:
                return
            try:
                nodes = ray.nodes()
            except RayError as error:
                raise UsageError(
                    f"the Ray cluster has gone ({cause_of(error)}). Finished work is kept; start "
                    "it, and run again."
                ) from error
            is_empty = not any(
                node["Alive"] and self._nodes.can_train(node["Resources"]) for node in nodes
            )
            if is_empty and not self._is_empty:
                self._display.warn("no node is left that has room for every job. Waiting for one.")
            self._looked = time.monotonic()
            self._is_empty = is_empty


def unless_raised(result: Any) -> Any:
    if isinstance(result, Raised):
        raise (UsageError if result.ends_the_run else CauseElsewhere)(result.cause)
    return result


def _setup(inputs: Inputs, device: str) -> Setup:
    # Each job brings its own defender or attack. A copy of the resources holds no loaded model.
    config = replace(inputs.config, defenders=[], attacks=[])
    bare = replace(
        inputs, config=config, functions={}, deployed={}, resources=replace(inputs.resources)
    )
    helpers = {
        name: getattr(inputs.resources, name) for name in ("encoder_folder", "masked_lm_folder")
    }
    return Setup(
        uuid4().hex,
        device,
        version_reader()(),
        SentPlugins.of(inputs.config),
        ray.put(bare),
        FileBundle.of_model(inputs.backbone.folder) if inputs.backbone else None,
        {name: FileBundle.of_model(folder) for name, folder in helpers.items() if folder},
    )
