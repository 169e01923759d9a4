"""Start Ray or join a cluster, and check its nodes.

Ray and PyTorch are imported late: Ray is optional, and a wrong address is refused at once.
"""

import hashlib
import logging
import os
import re
import secrets
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from textsiege.core.errors import BAD_USAGE, UsageError, first_line
from textsiege.core.imports import temporary_environment

LOOPBACK = "127.0.0.1"
CONNECT_SECONDS = 3
HEAD_TIMEOUT_SECONDS = 45
NODE_TIMEOUT_SECONDS = 120
# Ray reads these when it is imported. Its own waits add up to twelve minutes.
SHORT_TIMEOUTS = {
    "RAY_NUM_REDIS_GET_RETRIES": "1",
    "RAY_py_gcs_connect_timeout_s": "5",
    "RAY_gcs_rpc_server_connect_timeout_s": "3",
}
NO_CLUSTER_FIX = "Start one with `ray start --head`, or use --ray local."

SOURCE_PACKAGES = ("attackers", "bench", "core", "defenders", "reports", "tasks", "victims")
MAX_SHARDS_PER_GPU = 4  # a search spends much of its time on the CPU
GPU_RESOURCE = "accelerator_type:"
APPLE_GPU = re.compile(rf"{GPU_RESOURCE}(M\d(-\w+)?|Apple-Silicon)")  # Ray counts it as a GPU
TASK_OPTIONS: dict[str, Any] = {
    "max_retries": 0,  # Ray would repeat a whole job, and we repeat only what it left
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


@contextmanager
def connected(address: str | None, workers: int | None) -> Iterator[None]:
    """Be connected to Ray meanwhile, unless `address` is None. It is local, auto or HOST:PORT.

    Call it from the main thread, as a local Ray dies with the thread that started it.
    """
    if address is None:
        yield
        return
    if find_spec("ray") is None:
        raise UsageError(
            "--ray needs Ray. In textsiege's folder, run: pip install '.[ray]'", "ray-missing"
        )
    if workers is not None and address != "local":
        raise UsageError(
            "a cluster's CPUs and GPUs decide its workers. Leave --workers out.", "ray-workers"
        )
    timeouts = {} if address == "local" else SHORT_TIMEOUTS | dict(os.environ)
    with temporary_environment(**timeouts), ExitStack() as stack:
        import ray

        if ray.is_initialized():
            if address != "auto":
                raise UsageError(
                    'this program has already started Ray. To use it, give "auto".', "ray-running"
                )
        else:
            stack.enter_context(redirect_stdout(sys.stderr))  # Ray prints its news among results
            stack.callback(ray.shutdown)
            if address == "local":
                _start_local(workers, stack)
            else:
                _join(address, stack)
        yield


@contextmanager
def private_to_this_machine() -> Iterator[None]:
    """Any Ray that starts meanwhile listens on loopback alone, and contacts no other host.

    Even with the dashboard and the usage statistics off, Ray's API server asks the clouds'
    metadata addresses where it runs. No setting stops that, so the server is not started.
    """
    with temporary_environment(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0"):
        from ray._private import node, ray_constants

        with (
            _overriding(ray_constants, "ENABLE_RAY_CLUSTER", False),
            _overriding(node.Node, "start_api_server", lambda *_, **__: None),
        ):
            yield


@contextmanager
def _overriding(owner: Any, name: str, value: Any) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


def _start_local(workers: int | None, stack: ExitStack) -> None:
    from textsiege.bench.devices import most_workers

    stack.enter_context(private_to_this_machine())
    stack.enter_context(temporary_environment(RAY_AUTH_TOKEN=secrets.token_hex(32)))
    _init(
        "local",
        num_cpus=workers or most_workers(),
        _node_ip_address=LOOPBACK,
        include_dashboard=False,
        resources={"TPU": 0},  # or it may ask Google's metadata address about them
    )


def _join(address: str, stack: ExitStack) -> None:
    from ray._private import ray_constants, services

    if address == "auto":
        try:
            address = str(services.get_ray_address_from_environment(address, None))
        except ConnectionError as error:
            raise UsageError(
                f"--ray auto found no cluster on this machine. {NO_CLUSTER_FIX}", "ray-no-cluster"
            ) from error
    host, port = _host_and_port(address)
    try:
        socket.create_connection((host, port), CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise UsageError(
            f"no Ray cluster answers at {address} ({error}). {NO_CLUSTER_FIX}", "ray-no-cluster"
        ) from error
    if not services.find_node_ids():
        raise UsageError(
            "this machine is not a node of the cluster. Run textsiege on its head, or first join "
            f"it with: ray start --address={address} --num-cpus=0 --num-gpus=0",
            "ray-not-a-node",
        )
    if host in (LOOPBACK, "localhost", "::1"):  # or Ray substitutes the machine's outer address
        stack.enter_context(_overriding(ray_constants, "ENABLE_RAY_CLUSTER", False))
    _init(address)
    finished = threading.Event()
    stack.callback(finished.set)
    threading.Thread(target=_watch_head, args=(host, port, finished), daemon=True).start()


def _host_and_port(address: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address:
            return parts.hostname, parts.port
    raise UsageError(
        f'--ray cannot be "{address}". Give local, auto, or the HOST:PORT that `ray start --head` '
        "printed, and run textsiege on a node of that cluster.",
        "ray-address",
    )


def _init(address: str, **options: Any) -> None:
    import ray
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    AuthenticationTokenLoader.instance().reset_cache()  # it may hold an earlier run's token
    on_termination = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL, **options)
    except Exception as error:
        action = "start Ray" if address == "local" else f"join the Ray cluster at {address}"
        raise UsageError(f"cannot {action}: {first_line(error)}.", "ray-init") from error
    finally:
        if on_termination is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_termination)  # Ray's would exit with status 15


def _watch_head(host: str, port: int, finished: threading.Event) -> None:
    """End the process once the cluster's head stops answering.

    Ray would block for a minute, and then end it with status 1, which reads as a failed gate.
    """
    answered = time.monotonic()
    while not finished.wait(CONNECT_SECONDS):
        with suppress(OSError):
            socket.create_connection((host, port), CONNECT_SECONDS).close()
            answered = time.monotonic()
        if time.monotonic() - answered > HEAD_TIMEOUT_SECONDS:
            gone = f"the Ray cluster at {host}:{port} has gone. Finished work is kept; run again."
            print(f"textsiege: {gone}", file=sys.stderr, flush=True)
            os._exit(BAD_USAGE)


@dataclass(frozen=True)
class Nodes:
    """The nodes that can do the run's jobs, as they are when it starts."""

    device: str  # cpu or cuda
    resources: list[dict[str, float]]
    device_name: str = "cpu"
    training_cpus: int = 1

    @property
    def gpu_share(self) -> float:
        """The share of a GPU that a shard asks for."""
        if self.device == "cpu":
            return 0
        cpus_per_gpu = max(1, min(node["CPU"] // node["GPU"] for node in self.resources))
        return 1 / next(count for count in (MAX_SHARDS_PER_GPU, 2, 1) if count <= cpus_per_gpu)

    def slots(self, resources: dict[str, float]) -> int:
        """How many shards a node with these resources runs at once."""
        cpus = resources.get("CPU", 0)
        return int(min(cpus, resources.get("GPU", 0) / self.gpu_share) if self.gpu_share else cpus)

    def can_train(self, resources: dict[str, float]) -> bool:
        return resources.get("CPU", 0) >= self.training_cpus and self.slots(resources) > 0


def checked_nodes(device: str) -> Nodes:
    import ray

    from textsiege.bench.devices import WITH_TF32, allows_tf32, cores

    if device not in ("auto", "cpu", "cuda"):
        raise UsageError(
            f'with --ray, --device cannot be "{device}". Choose from: auto, cpu, cuda. Ray picks '
            "the GPUs, from those in CUDA_VISIBLE_DEVICES when it starts.",
            "ray-device",
        )
    nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU", 0) >= 1]
    with_cuda = [node for node in nodes if _has_cuda(node["Resources"])]
    on_cuda = device == "cuda" or (device == "auto" and bool(with_cuda))
    if not (nodes := with_cuda if on_cuda else nodes):
        lacking = "a GPU and a CPU" if on_cuda else "a CPU"
        raise UsageError(
            f"no node of the cluster has {lacking} for Ray. Add one, and run again.", "ray-no-node"
        )
    environments = _checked_environments(nodes)
    resources = [node["Resources"] for node in nodes]
    if not on_cuda:
        fewest_cpus = int(min(node["CPU"] for node in resources))
        return Nodes("cpu", resources, training_cpus=min(cores(), fewest_cpus))
    cards = {name for node in resources for name in node if name.startswith(GPU_RESOURCE)}
    names = ", ".join(sorted(card.removeprefix(GPU_RESOURCE) for card in cards)) or "GPU"
    return Nodes("cuda", resources, names + WITH_TF32 * any(map(allows_tf32, environments)))


def _has_cuda(resources: dict[str, float]) -> bool:
    return bool(resources.get("GPU")) and not any(map(APPLE_GPU.fullmatch, resources))


def _checked_environments(nodes: list[dict[str, Any]]) -> list[dict[str, str]]:
    """Refuse a node with other packages, and return each node's variables for TF32."""
    import ray
    from ray.exceptions import RayError, RayTaskError, RuntimeEnvSetupError
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    from textsiege.bench.devices import TF32_VARIABLES

    versions = version_reader()
    read = ray.remote(lambda: (versions(), {name: os.getenv(name, "") for name in TF32_VARIABLES}))
    pinned = (NodeAffinitySchedulingStrategy(node["NodeID"], soft=False) for node in nodes)
    answers = [
        read.options(num_cpus=0, scheduling_strategy=pin, **TASK_OPTIONS).remote() for pin in pinned
    ]
    ours = versions()
    environments = []
    for node, answer in zip(nodes, answers, strict=True):
        name = f"{node['NodeManagerHostname']} ({node['NodeID'][:8]})"
        try:
            theirs, environment = ray.get(answer, timeout=NODE_TIMEOUT_SECONDS)
        except (RayTaskError, RuntimeEnvSetupError) as error:
            raise UsageError(
                f"the node {name} cannot run a job: {first_line(error)}.", "ray-node-broken"
            ) from error
        except RayError:
            continue  # it has just died, or hangs. Each worker checks its own node again
        check_versions(name, theirs, ours)
        environments.append(environment)
    return environments


def version_reader() -> Callable[[], Versions]:
    """A function that gives a machine's package versions, and a hash of textsiege's code.

    Ray sends an inner function by value, so it also runs where textsiege is missing.
    """
    from textsiege.bench.describe import PACKAGES

    def versions() -> Versions:
        # A head may have PyTorch's CPU build, and the other nodes the CUDA one of that version.
        installed = {
            package.name.lower(): package.version.partition("+")[0]
            for package in [*distributions()][::-1]
        }
        code = hashlib.sha256()
        for name in SOURCE_PACKAGES if find_spec("textsiege") else ():
            if spec := find_spec(f"textsiege.{name}"):
                for file in sorted(Path(str(spec.origin)).parent.rglob("*.py")):
                    code.update(file.read_text("utf-8").encode())
        listed = {name: installed.get(name, "missing") for name in PACKAGES}
        return listed | {"textsiege's code": code.hexdigest()[:8]}

    return versions


def check_versions(node: str, theirs: Versions, ours: Versions) -> None:
    different = [
        f"{name} {theirs[name]}, not {ours[name]}" for name in ours if theirs[name] != ours[name]
    ]
    if different:
        raise UsageError(
            f"the node {node} has other packages than this machine: {'; '.join(different)}. "
            "Install the same ones there, or take it out of the cluster.",
            "ray-node-versions",
        )
