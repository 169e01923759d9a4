"""Process-wide state that decides a result: random generators, and PyTorch's choice of kernels."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


def seed_all(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if torch.cuda.is_available() or torch.backends.mps.is_available():
        torch.manual_seed(seed)
    else:  # with no GPU, that call spends a millisecond on queueing the seed for one
        torch.default_generator.manual_seed(seed)


@contextmanager
def preserve_random_state() -> Iterator[None]:
    python_state = random.getstate()
    numpy_state = np.random.get_state()
    gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
    apple_gpus = [0] if torch.backends.mps.is_available() else []
    try:
        with torch.random.fork_rng(gpus), torch.random.fork_rng(apple_gpus, device_type="mps"):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


@contextmanager
def without_cudnn_attention() -> Iterator[None]:
    """cuDNN plans again for each new shape, and hardly two batches have the same one.

    PyTorch may prefer it in bfloat16. Without it, the memory-efficient kernel runs, as in float32.
    """
    was_enabled = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(was_enabled)


@contextmanager
def deterministic_kernels() -> Iterator[None]:
    """Kernels that add in a fixed order. An operator that has none warns, and runs as usual."""
    was_enabled = torch.are_deterministic_algorithms_enabled()
    only_warned = torch.is_deterministic_algorithms_warn_only_enabled()
    torch.use_deterministic_algorithms(True, warn_only=only_warned or not was_enabled)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(was_enabled, warn_only=only_warned)
