"""Which device a run uses, and how many processes."""

import os
import re
from collections.abc import Mapping

import psutil
import torch

from textsiege.bench.config.schema import Precision
from textsiege.core.errors import UsageError

MAX_DEFAULT_WORKERS = 8
MAX_IDLE_SHARE = 0.1
SEARCHES_PER_WORKER = 200  # fewer do not repay the loading of a worker's own models
WORKER_BYTES = 2 * 2**30  # the libraries, the helper models and one shard's caches
BYTES_PER_WEIGHT_BYTE = 2  # loading briefly holds a model twice
TF32_VARIABLES = ("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", "NVIDIA_TF32_OVERRIDE")
WITH_TF32 = " (TF32 allowed)"
MIN_TORCH_FOR_MPS = "2.10"  # it has the fused optimisers, embedding bags and sparse gradients there


def choose_device(name: str) -> str:
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu":
        return name
    if name == "mps":
        _check_mps()
        return name
    if not (match := re.fullmatch(r"cuda(?::(0|[1-9]\d*))?", name)):
        raise UsageError(f'--device cannot be "{name}". Choose from: auto, cpu, cuda, cuda:N, mps.')
    if int(match[1] or 0) >= (gpus := torch.cuda.device_count()):
        raise UsageError(
            f"--device {name}: PyTorch {torch.__version__} sees {gpus} CUDA devices. "
            "Use --device auto, or install a CUDA build of PyTorch on a machine with a GPU."
        )
    return name


def _check_mps() -> None:
    if not torch.backends.mps.is_available():
        raise UsageError(
            f"--device mps: PyTorch {torch.__version__} sees no Apple GPU. Use --device auto."
        )
    if torch.__version__ < MIN_TORCH_FOR_MPS:  # PyTorch's string compares as a version
        raise UsageError(
            f"--device mps needs PyTorch {MIN_TORCH_FOR_MPS} or newer, and this is "
            f"{torch.__version__}. Upgrade it, or use --device cpu."
        )


def device_name(device: str) -> str:
    """For the manifest. TF32 gives a float32 product only 10 bits of its inputs, so it is named."""
    if not device.startswith("cuda"):
        return device
    return torch.cuda.get_device_name(device) + WITH_TF32 * allows_tf32(os.environ)


def allows_tf32(environment: Mapping[str, str]) -> bool:
    """By a machine's variables, or by this process's setting, which a plug-in may have made."""
    of_pytorch, of_nvidia = map(environment.get, TF32_VARIABLES)
    if of_nvidia == "0":  # the last word
        return False
    matmul = torch.backends.cuda.matmul
    # Once the setting of PyTorch 2.9 is used, reading the older one raises an error.
    is_newer = hasattr(matmul, "fp32_precision")
    is_set = matmul.fp32_precision == "tf32" if is_newer else matmul.allow_tf32
    return is_set or "1" in (of_pytorch, of_nvidia)


def has_room_to_keep(device: str, weight_bytes: int) -> bool:
    """Whether a GPU stays half free with these weights too, for batches and for other processes."""
    if not device.startswith("cuda"):
        return False
    index = torch.device(device).index
    free_bytes, total_bytes = torch.cuda.mem_get_info(index)
    cached_bytes = torch.cuda.memory_reserved(index) - torch.cuda.memory_allocated(index)
    return free_bytes + cached_bytes - weight_bytes >= total_bytes / 2


def release_cached_memory(device: str) -> None:
    (torch.mps if device == "mps" else torch.cuda).empty_cache()


def check_precision(precision: Precision, device: str) -> None:
    if precision != "float32" and device == "mps":
        raise UsageError(f'precision "{precision}" is not offered on mps. Use "float32".')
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
    if device == "mps":
        return 1  # it has no count of its free memory, which it shares with the CPU
    worker_bytes = WORKER_BYTES + BYTES_PER_WEIGHT_BYTE * weight_bytes
    limits = [most_workers(worker_bytes), searches // SEARCHES_PER_WORKER]
    if device != "cpu":
        # PyTorch 2.4 takes an index, or None for the current GPU, and refuses a bare "cuda".
        free_bytes, _ = torch.cuda.mem_get_info(torch.device(device).index)
        limits.append(free_bytes // (2 * worker_bytes))
    count = max(1, min(MAX_DEFAULT_WORKERS, *limits))
    # On a CPU the workers get equal shares of the cores, and the remainder stands idle.
    while device == "cpu" and cores() % count > MAX_IDLE_SHARE * cores():
        count -= 1
    return count
