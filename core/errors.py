"""The error that the command line prints without a traceback."""

import errno
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches

from safetensors import SafetensorError

BAD_USAGE = 2  # the exit status


class UsageError(ValueError):
    """Bad usage, config or data. The message gives the cause and the fix."""

    def __init__(self, message: str, code: str = "usage") -> None:
        super().__init__(message)
        self.code = code  # names the cause, whatever the wording


class MissingSplit(UsageError):
    """The data has no such split, as against one that is ill-formed."""


class RemoteError(Exception):
    """An error in another process. The message is what `format_error` said there."""


@contextmanager
def as_usage_error(setting: str, name: str) -> Iterator[None]:
    """Put a failure to load something down to the setting that names it."""
    try:
        yield
    except UsageError:
        raise
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        code = getattr(error, "code", None)
        message = f'{setting}: cannot use "{name}": {first_line(error)}.'
        raise UsageError(message, code if isinstance(code, str) else "cannot-load") from error


def choices(unknown: str, known: Iterable[str]) -> str:
    """A fix for a name that is not among the known ones."""
    names = {name.lower(): name for name in known}
    close = get_close_matches(unknown.lower(), names, n=1)
    suggestion = f'Did you mean "{names[close[0]]}"? ' if close else ""
    return f"{suggestion}Choose from: {listed_names(list(names.values()), 50)}."


def first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__).rstrip(".")


def format_error(error: BaseException) -> str:
    if isinstance(error, RemoteError):
        return str(error)
    return f"{type(error).__name__}: {first_line(error)}"


def listed_names(names: Sequence[str], limit: int = 20) -> str:
    shown = (name if len(name) <= 60 else f"{name[:60]}..." for name in names[:limit])
    return ", ".join(shown) + (", ..." if len(names) > limit else "")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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


class VictimUnavailable(Exception):
    """A victim can answer no more in this run. No example is at fault, so a rerun goes on."""


def is_out_of_memory(error: Exception) -> bool:
    if isinstance(error, MemoryError) or type(error).__name__ in _MEMORY_ERRORS:
        return True
    return isinstance(error, RuntimeError) and bool(_ALLOCATOR_FAULTS.search(str(error)))


def is_system_error(error: Exception) -> bool:
    is_gpu_fault = isinstance(error, RuntimeError) and any(
        sign in str(error) for sign in _GPU_FAULTS
    )
    return isinstance(error, VictimUnavailable) or is_gpu_fault or is_out_of_memory(error)


def disk_full_reason(error: BaseException) -> str | None:
    """The system's message for a full disk, if the error holds one."""
    # Matched by text, since safetensors and tokenizers do not raise OSError.
    return next((message for message in _DISK_FULL_MESSAGES if message in str(error)), None)


class ModelError(ValueError):
    """A model that cannot do the job asked of it. `code` names the cause."""

    def __init__(self, message: str, code: str = "unusable-model") -> None:
        super().__init__(message)
        self.code = code
