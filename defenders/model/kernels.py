"""Which of PyTorch's kernels may run. The switches are the whole process's, so each is put back."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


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
