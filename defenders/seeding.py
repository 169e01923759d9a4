"""The global random generators of Python, NumPy and PyTorch."""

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
def keeping_random_state() -> Iterator[None]:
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
