"""Tell a fault of the machine from a fault of one example."""

import errno
import os

_DISK_FULL_MESSAGES = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]
_ALLOCATOR_FAULTS = ("DefaultCPUAllocator", "MPS backend out of memory")
_GPU_FAULTS = ("CUDA error", "CUBLAS_STATUS")


def is_out_of_memory(error: Exception) -> bool:
    # PyTorch's error is known by its name, so that this file does not import PyTorch.
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return True
    return isinstance(error, RuntimeError) and any(sign in str(error) for sign in _ALLOCATOR_FAULTS)


def blames_the_machine(error: Exception) -> bool:
    is_gpu_fault = isinstance(error, RuntimeError) and any(
        sign in str(error) for sign in _GPU_FAULTS
    )
    return is_gpu_fault or is_out_of_memory(error)


def disk_full_reason(error: BaseException) -> str | None:
    """The system's message for a full disk, if the error holds one."""
    # Matched by text, since safetensors and tokenizers do not raise OSError.
    return next((message for message in _DISK_FULL_MESSAGES if message in str(error)), None)
