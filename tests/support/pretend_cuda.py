"""A CUDA device for a machine that has none: CPU tensors that say they are on `cuda:0`.

It raises where CUDA would refuse a tensor's device, and counts what would cross the bus. The
arithmetic and the random numbers are the CPU's, so it shows nothing of speed, memory or rounding.
It covers one thread, and does not look inside a backward pass.
"""

import os
from collections import Counter
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

CUDA = torch.device("cuda:0")
MEMORY = 80 * 2**30
READS = {"item", "tolist", "__bool__", "__float__", "__int__", "__index__", "equal", "allclose"}
INDEXING = {"__getitem__", "__setitem__", "index_put", "index_put_"}
DERIVED = {"tensor", "as_tensor", "asarray", "new_tensor"}
PACKING = {
    "_pack_padded_sequence",
    "_pad_packed_sequence",
    "lstm",
    "gru",
}  # lengths stay on the host


def _owner(tensor):
    """What carries the tag: the storage, so that views and `.data` share it."""
    while torch._C._functorch.is_batchedtensor(tensor):  # transformers makes its masks by vmap
        tensor = torch._C._functorch.get_unwrapped(tensor)
    return tensor if tensor.is_sparse else tensor.untyped_storage()


def _on_device(tensor):
    return getattr(_owner(tensor), "pretends_cuda", False)


def _tagged(result):
    for tensor in _tensors([result]):
        _owner(tensor).pretends_cuda = True
    return result


def _tensors(values):
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from _tensors(value)


def _is_cuda(device):
    return isinstance(device, int) or torch.device(device).type == "cuda"


class PretendCuda(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.counts = Counter()
        self.is_computing = False  # in a call that would run on the device

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        name = getattr(func, "__name__", "")
        if name == "__get__":
            return self._attribute(func, args[0])
        if name == "_parse_to":  # as in `module.to(tensor)`
            device, *rest = func(*args, **kwargs)
            return CUDA if any(map(_on_device, _tensors(args))) else device, *rest
        replaces_data = name == "__set__" and func.__self__.__name__ == "data"
        if replaces_data or name == "_has_compatible_shallow_copy_type":  # as in `module.to`
            return func(*args, **kwargs)
        if name in ("to", "cpu", "cuda", "type_as"):
            return self._moved(name, *args, **kwargs)
        tensors = list(_tensors([*args, *kwargs.values()]))
        if name in PACKING:
            tensors = [each for each in tensors if each.is_floating_point()]
        there = any(map(_on_device, tensors))
        if name == "copy_":
            if _on_device(args[0]) != _on_device(args[1]):
                self._count_copy(args[1], _on_device(args[0]))
            return func(*args, **kwargs)
        if kwargs.get("device") is not None:
            there = _is_cuda(kwargs["device"])
            kwargs = kwargs | {"device": "cpu"} if there else kwargs
        elif there and name not in DERIVED:
            self._check(name, args, tensors)
        if not there:
            return func(*args, **kwargs)
        self.is_computing = True
        try:
            result = func(*args, **kwargs)
        finally:
            self.is_computing = False
        if name in PACKING:
            _tagged([each for each in result if each.is_floating_point()])
            return result
        if name in DERIVED:
            source = args[name == "new_tensor"]
            if not (isinstance(source, Tensor) and _on_device(source)):
                result = result.clone()  # `as_tensor` shares the host's memory
                self._count_copy(result, True)
        return _tagged(result)

    def _attribute(self, getter, tensor):
        value = getter(tensor)
        name = getattr(getter.__self__, "__name__", "")
        if name not in ("device", "is_cuda", "is_cpu", "grad") or not _on_device(tensor):
            return value
        return {"device": CUDA, "is_cuda": True, "is_cpu": False}.get(name, _tagged(value))

    def _moved(self, name, tensor, *args, copy=False, **kwargs):
        was_there = there = _on_device(tensor)
        dtype = None
        if name in ("cpu", "cuda"):
            there = name == "cuda"
        elif args and isinstance(args[0], Tensor):
            there, dtype = _on_device(args[0]), args[0].dtype
        else:
            device, dtype, _, _ = torch._C._nn._parse_to(*args, **kwargs)
            if device is not None and device.type == "meta":
                return tensor.to(*args, **kwargs)
            there = was_there if device is None else device.type == "cuda"
        self.is_computing = there and was_there
        result = tensor.to(dtype or tensor.dtype, copy=copy or there != was_there)
        self.is_computing = False
        if there != was_there:
            self._count_copy(result, there)
        return _tagged(result) if there else result

    def _check(self, name, args, tensors):
        if name in ("numpy", "__array__"):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if name in READS:
            self._count_copy(args[0], False)
        if name in INDEXING and _on_device(args[0]):  # indices may come from the host
            indices = args[1] if isinstance(args[1], tuple) else [args[1]]
            for index in indices:
                if isinstance(index, Tensor) and _on_device(index):
                    if index.dtype == torch.bool:  # the host waits for the number of hits
                        self.counts["copies to the host"] += 1
                elif isinstance(index, Tensor | np.ndarray | list):
                    self._count_copy(torch.as_tensor(index), True)
            # So may the values of a plain assignment, which is a `copy_`.
            is_plain = not any(isinstance(each, Tensor | np.ndarray | list) for each in indices)
            tensors = [] if is_plain else _tensors(args[2:])
        # CUDA takes a host's tensor of no dimensions as a number.
        if any(tensor.dim() and not _on_device(tensor) for tensor in tensors):
            raise RuntimeError(
                f"Expected all tensors to be on the same device, but {name} got cuda:0 and cpu"
            )

    def _count_copy(self, tensor, to_device):
        side = "device" if to_device else "host"
        self.counts[f"copies to the {side}"] += 1
        self.counts[f"bytes to the {side}"] += tensor.numel() * tensor.element_size()


class Launches(TorchDispatchMode):
    """Counts the operators that compute on the device, backward too. Most are one kernel each."""

    def __init__(self, device):
        super().__init__()
        self._device = device

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        makes_nothing = func.is_view or func.__name__.startswith(("empty", "_unsafe_view"))
        if self._device.is_computing and not makes_nothing:
            self._device.counts["launches"] += 1
        return func(*args, **(kwargs or {}))


@contextmanager
def pretend_cuda():
    answers = {
        "is_available": True,
        "is_initialized": True,
        "is_bf16_supported": True,
        "is_current_stream_capturing": False,
        "device_count": 1,
        "current_device": 0,
        "get_device_name": "pretend GPU",
        "get_device_capability": (9, 0),
        "mem_get_info": (MEMORY, MEMORY),
        "memory_reserved": 0,
        "memory_allocated": 0,
        "manual_seed_all": None,
        "empty_cache": None,
        "synchronize": None,
    }
    functions = {name: lambda *_, answer=answer, **__: answer for name, answer in answers.items()}
    functions["get_rng_state"] = lambda device=None: torch.get_rng_state()
    functions["set_rng_state"] = lambda state, device=None: torch.set_rng_state(state)
    start_autocast = torch.autocast.__init__
    group = torch._C._group_tensors_by_device_and_dtype

    def autocast(self, device_type, *args, **kwargs):
        start_autocast(self, "cpu" if device_type == "cuda" else device_type, *args, **kwargs)

    def grouped(*args):  # the optimisers ask C++ for the devices
        return {(found[0][0][0].device, dtype): found for (_, dtype), found in group(*args).items()}

    with ExitStack() as stack:
        stack.enter_context(patch.multiple(torch.cuda, **functions))
        stack.enter_context(patch.object(torch.autocast, "__init__", autocast))
        stack.enter_context(patch.object(torch._C, "_group_tensors_by_device_and_dtype", grouped))
        # TextAttack would keep the device that it finds on import.
        stack.enter_context(patch.dict(os.environ, TA_DEVICE="cpu"))
        yield stack.enter_context(PretendCuda())
