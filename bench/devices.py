"""Which device a run uses, and how many processes."""

import re

import psutil
import torch

from textsiege.bench.config.schema import Precision

from .errors import UsageError

MAX_DEFAULT_WORKERS = 8
MAX_IDLE_SHARE = 0.1
SEARCHES_PER_WORKER = 200  # fewer do not repay the ten seconds that a worker takes to start
WORKER_BYTES = 2 * 2**30  # the libraries, the helper models and one shard's caches
BYTES_PER_WEIGHT_BYTE = 2  # loading briefly holds a model twice


def choose_device(name: str) -> str:
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu":
        return name
    if not (match := re.fullmatch(r"cuda(?::(0|[1-9]\d*))?", name)):
        raise UsageError(f'--device cannot be "{name}". Choose from: auto, cpu, cuda, cuda:N.')
    if int(match[1] or 0) >= (gpus := torch.cuda.device_count()):
        raise UsageError(
            f"--device {name}: PyTorch {torch.__version__} sees {gpus} CUDA devices. "
            "Use --device auto, or install a CUDA build of PyTorch on a machine with a GPU."
        )
    return name


def check_precision(precision: Precision, device: str) -> None:
    if precision == "int8" and device != "cpu":
        raise UsageError('precision "int8" is for a CPU. Use "bfloat16", or --device cpu.')
    if precision == "bfloat16" and device == "cpu":
        raise UsageError('precision "bfloat16" is for a GPU. On a CPU, use "int8" or "float32".')


def cores() -> int:
    """The usable cores, by PyTorch's count, which heeds OMP_NUM_THREADS and CPU affinity."""
    return torch.get_num_threads()


def most_workers(worker_bytes: int = WORKER_BYTES) -> int:
    """The most workers that the cores and the free memory allow."""
    return max(1, min(cores(), psutil.virtual_memory().available // worker_bytes))


def default_workers(device: str, searches: int, weight_bytes: int) -> int:
    """One worker a core, as far as the work and memory go. `weight_bytes` is one model's size."""
    worker_bytes = WORKER_BYTES + BYTES_PER_WEIGHT_BYTE * weight_bytes
    limits = [most_workers(worker_bytes), searches // SEARCHES_PER_WORKER]
    if device != "cpu":
        limits.append(torch.cuda.mem_get_info(device)[0] // (2 * worker_bytes))
    count = max(1, min(MAX_DEFAULT_WORKERS, *limits))
    # On a CPU the workers get equal shares of the cores, and the remainder stands idle.
    while device == "cpu" and cores() % count > MAX_IDLE_SHARE * cores():
        count -= 1
    return count
