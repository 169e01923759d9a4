"""Tell a fault of the machine from a fault of one example."""

import torch

_SIGNS = ("DefaultCPUAllocator", "CUDA error", "CUBLAS_STATUS")


def blames_the_machine(error: Exception) -> bool:
    if isinstance(error, MemoryError | torch.cuda.OutOfMemoryError):
        return True
    return isinstance(error, RuntimeError) and any(sign in str(error) for sign in _SIGNS)
