"""Tell a fault of the machine from a fault of one example."""

import errno
import os
import re

_DISK_FULL_MESSAGES = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]
# Known by their names, so that this file imports neither PyTorch nor TensorFlow.
_MEMORY_ERRORS = ("OutOfMemoryError", "ResourceExhaustedError")
_ALLOCATOR_FAULTS = re.compile(
    r"DefaultCPUAllocator|std::bad_alloc"
    r"|(CUDA|HIP|MPS backend)( (driver |runtime )?error:)? out of memory"
    r"|Invalid buffer size"  # larger than Apple's GPU allows
    r"|_STATUS_\w*ALLOC(ATION)?_FAILED"  # cuBLAS, cuDNN and the like allocate for themselves
    r"|CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate"  # no room for its handle
)
_GPU_FAULTS = ("CUDA error", "CUDA driver error", "HIP error", "CUBLAS_STATUS", "CUDNN_STATUS")


class Halt(Exception):
    """A victim can answer no more in this run. No example is at fault, so a rerun goes on."""


def is_out_of_memory(error: Exception) -> bool:
    if isinstance(error, MemoryError) or type(error).__name__ in _MEMORY_ERRORS:
        return True
    return isinstance(error, RuntimeError) and bool(_ALLOCATOR_FAULTS.search(str(error)))


def blames_the_machine(error: Exception) -> bool:
    is_gpu_fault = isinstance(error, RuntimeError) and any(
        sign in str(error) for sign in _GPU_FAULTS
    )
    return isinstance(error, Halt) or is_gpu_fault or is_out_of_memory(error)


def disk_full_reason(error: BaseException) -> str | None:
    """The system's message for a full disk, if the error holds one."""
    # Matched by text, since safetensors and tokenizers do not raise OSError.
    return next((message for message in _DISK_FULL_MESSAGES if message in str(error)), None)
