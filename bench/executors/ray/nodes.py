"""What a cluster's nodes have: their cores, their GPUs and their packages."""

import hashlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from textsiege.bench.devices import TF32_VARIABLES, WITH_TF32, allows_tf32, cores
from textsiege.bench.planning.manifest import PACKAGES
from textsiege.core.errors import UsageError, first_line

SECONDS_FOR_A_NODE = 120
MAX_SEARCHERS_PER_GPU = 4  # a search spends much of its time on the CPU
GPU_RESOURCE = "accelerator_type:"
APPLE_GPU = re.compile(rf"{GPU_RESOURCE}(M\d(-\w+)?|Apple-Silicon)")
TASK_OPTIONS: dict[str, Any] = {
    "max_retries": 0,  # Ray would repeat a whole job, and we only what it left
    "runtime_env": {
        "env_vars": {
            # So that a job keeps to the cores that it asked for.
            "TOKENIZERS_PARALLELISM": "false",
            "OPENBLAS_NUM_THREADS": "1",
            "OMP_WAIT_POLICY": "PASSIVE",
        }
    },
}

Versions = dict[str, str]


@dataclass(frozen=True)
class Nodes:
    """The nodes that can do the run's jobs, as they are when it starts."""

    device: str  # cpu or cuda
    resources: list[dict[str, float]]
    allow_tf32: bool = False  # on any of them

    @property
    def device_name(self) -> str:
        names = {
            resource.removeprefix(GPU_RESOURCE)
            for node in self.resources
            for resource in node
            if resource.startswith(GPU_RESOURCE)
        }
        cards = ", ".join(sorted(names)) or "GPU"
        return "cpu" if self.device == "cpu" else cards + WITH_TF32 * self.allow_tf32

    @property
    def fewest_cpus(self) -> int:
        return int(min(node["CPU"] for node in self.resources))

    @property
    def gpu_share(self) -> float:
        """The share of a GPU that a search asks for."""
        if self.device == "cpu":
            return 0
        cpus_per_gpu = min(node["CPU"] // node["GPU"] for node in self.resources)
        return 1 / next(
            count for count in (MAX_SEARCHERS_PER_GPU, 2, 1) if count <= max(1, cpus_per_gpu)
        )

    @property
    def training_cpus(self) -> int:
        return min(cores(), self.fewest_cpus) if self.device == "cpu" else 1

    def can_train(self, resources: dict[str, float]) -> bool:
        return resources.get("CPU", 0) >= self.training_cpus and self.searchers(resources) > 0

    def searchers(self, resources: dict[str, float]) -> int:
        """How many searches these resources can run at once."""
        cpus = resources.get("CPU", 0)
        return int(min(cpus, resources.get("GPU", 0) / self.gpu_share) if self.gpu_share else cpus)


def checked_nodes(device: str) -> Nodes:
    if device not in ("auto", "cpu", "cuda"):
        raise UsageError(
            f'with --ray, --device cannot be "{device}". Choose from: auto, cpu, cuda. Ray picks '
            "the GPUs, from those in CUDA_VISIBLE_DEVICES when it starts."
        )
    nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU", 0) >= 1]
    with_gpus = [node for node in nodes if _has_cuda(node["Resources"])]
    if device == "auto":
        device = "cuda" if with_gpus else "cpu"
    if device == "cuda":
        nodes = with_gpus
    if not nodes:
        lacking = "a GPU and a CPU" if device == "cuda" else "a CPU"
        raise UsageError(f"no node of the cluster has {lacking} for Ray. Add one, and run again.")
    environments = _checked_environments(nodes)
    allow_tf32 = any(map(allows_tf32, environments))
    return Nodes(device, [node["Resources"] for node in nodes], allow_tf32)


def _has_cuda(resources: dict[str, float]) -> bool:
    """Ray counts Apple's GPU as a GPU too."""
    return bool(resources.get("GPU")) and not any(map(APPLE_GPU.fullmatch, resources))


def version_reader() -> Callable[[], Versions]:
    """A function that gives a machine's package versions, and a hash of textsiege's code.

    Ray sends an inner function whole, so that it also runs where textsiege is missing.
    """

    def versions() -> Versions:
        # A head may have PyTorch's CPU build, and the other nodes the CUDA one of that version.
        installed = {
            package.name.lower(): package.version.partition("+")[0]
            for package in [*distributions()][::-1]
        }
        code = hashlib.sha256()
        for name in ("core", "bench", "defenders", "attackers") if find_spec("textsiege") else ():
            spec = find_spec(f"textsiege.{name}")
            for file in sorted(Path(str(spec and spec.origin)).parent.rglob("*.py")):
                code.update(file.read_text("utf-8").encode())
        listed = {name: installed.get(name, "missing") for name in PACKAGES}
        return listed | {"textsiege's code": code.hexdigest()[:8]}

    return versions


def refuse_other_versions(node: str, theirs: Versions, ours: Versions) -> None:
    odd = [
        f"{name} {theirs[name]}, not {ours[name]}" for name in ours if theirs[name] != ours[name]
    ]
    if odd:
        raise UsageError(
            f"the node {node} has other packages than this machine: {'; '.join(odd)}. Install the "
            "same ones there, or take it out of the cluster."
        )


def _checked_environments(nodes: list[dict[str, Any]]) -> list[dict[str, str]]:
    """Refuse a node with other packages, and give each node's variables for TF32."""
    versions = version_reader()
    read = ray.remote(lambda: (versions(), {name: os.getenv(name, "") for name in TF32_VARIABLES}))
    ours = versions()
    environments = []
    places = (NodeAffinitySchedulingStrategy(node["NodeID"], soft=False) for node in nodes)
    asked = [
        read.options(num_cpus=0, scheduling_strategy=place, **TASK_OPTIONS).remote()
        for place in places
    ]
    for node, answer in zip(nodes, asked, strict=True):
        name = f"{node['NodeManagerHostname']} ({node['NodeID'][:8]})"
        try:
            theirs, environment = ray.get(answer, timeout=SECONDS_FOR_A_NODE)
            refuse_other_versions(name, theirs, ours)
            environments.append(environment)
        except (ray.exceptions.RayTaskError, ray.exceptions.RuntimeEnvSetupError) as error:
            raise UsageError(f"the node {name} cannot run a job: {first_line(error)}.") from error
        except RayError:
            continue  # it has just died, or hangs. Each job checks its own node again
    return environments
