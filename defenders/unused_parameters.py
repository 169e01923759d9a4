"""Find a plug-in's parameters that get gradients and are never updated."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from textsiege.defenders.step import Step

WATCHED_STEPS = 2  # of each epoch, to find tensors held elsewhere, as in a global variable


class _TensorRecorder(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.used: dict[int, Tensor] = {}

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        for value in (*args, *kwargs.values()):
            if isinstance(value, Tensor) and value.requires_grad and value.is_leaf:
                self.used[id(value)] = value
        return func(*args, **kwargs)


class UnusedParameterCheck:
    """A plug-in may update a tensor itself, so only one that never changes is refused."""

    def __init__(self, held: Sequence[Tensor]) -> None:
        self._held = set(map(id, held))
        self._epoch = 0
        self._steps = 0
        self._recorder = _TensorRecorder()
        self._earlier: dict[int, tuple[Tensor, Tensor]] = {}  # each with its value a step ago
        self._updated: dict[int, Tensor] = {}

    def watch(self, epoch: int) -> AbstractContextManager[Any]:
        """A context in which to call `train_step`."""
        if epoch != self._epoch:  # a curriculum may bring in a layer only now
            self._epoch = epoch
            self._steps = 0
        return self._recorder if self._steps < WATCHED_STEPS else nullcontext()

    def check(self, step: Step) -> None:
        """Call it after `train_step`."""
        places = dict.fromkeys(self._recorder.used, "a parameter that train_step uses")
        tensors = dict(self._recorder.used)
        in_model = ((f"step.{name}", p) for name, p in step.classifier.named_parameters())
        for place, tensor in (*in_model, *_tensors_in(step.state, "step.state")):
            places[id(tensor)] = place
            tensors[id(tensor)] = tensor
        earlier, self._earlier = self._earlier, {}
        for key, tensor in tensors.items():
            if (
                key in self._held
                or key in self._updated
                or not tensor.is_leaf
                or tensor.grad is None
            ):
                continue
            if key not in earlier:
                self._earlier[key] = tensor, tensor.detach().clone()
            elif not torch.equal(*earlier[key]):
                self._updated[key] = tensor
            elif tensor.grad.any():
                raise ValueError(
                    f"{places[key]} gets a gradient, but is never trained: the optimiser does not "
                    "hold it. Make it in a method build(self, model), return it in a module, and "
                    "use step.module. If it should stay fixed, call requires_grad_(False) on it"
                )
        self._recorder.used.clear()
        self._steps += 1


def _tensors_in(value: Any, place: str) -> Iterator[tuple[str, Tensor]]:
    if isinstance(value, Tensor):
        yield place, value
    elif isinstance(value, nn.Module):
        yield from ((f"{place}.{name}", tensor) for name, tensor in value.named_parameters())
    elif isinstance(value, dict | list | tuple):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if not isinstance(inner, str | int | float):
                yield from _tensors_in(inner, f"{place}[{key!r}]")
