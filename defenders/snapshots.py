"""Snapshots of an unfinished training, from which it resumes to exactly the same weights."""

import json
import math
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from textsiege.core.files import atomic_write

MIN_SECONDS_APART = 10.0
MAX_TIME_SHARE = 0.02  # of the training, spent on saving

# Tensors, arrays, numbers, texts and None, in lists, tuples and dictionaries.
State = dict[str, Any]


class Snapshots:
    """A training's latest state, in one file that each save replaces. `path=None` saves none."""

    def __init__(self, path: Path | None = None, always: bool = False) -> None:
        self._always = always
        self._path = path
        self._started = time.monotonic()
        self._due = math.inf if path is None else self._started + MIN_SECONDS_APART

    @property
    def seconds(self) -> float:
        """The time spent on this training, by all the processes that its state went through."""
        return time.monotonic() - self._started

    @contextmanager
    def untimed(self) -> Iterator[None]:
        """For a measurement of the model, which is no part of what its training costs."""
        began = time.monotonic()
        yield
        self._started += time.monotonic() - began

    def latest(self, device: str = "cpu") -> State | None:
        """The saved state, or None. It also restores the random generators, so call it last."""
        if self._path is None or not self._path.exists():
            return None
        try:
            with safe_open(self._path, "pt") as file:
                layout = json.loads(file.get_tensor("layout").numpy().tobytes())
                saved = _from_json(layout, file, device)
        except SafetensorError:
            return None  # the training starts again, and comes to the same weights
        random.setstate(saved["python"])
        np.random.set_state(saved["numpy"])
        torch.set_rng_state(saved["torch"])
        if saved["cuda"] is not None and device.startswith("cuda"):
            torch.cuda.set_rng_state(saved["cuda"], device)
        if saved.get("mps") is not None and device.startswith("mps"):
            torch.mps.set_rng_state(saved["mps"])
        self._started -= saved["seconds"]
        return saved["state"]

    def save_if_due(self, state: Callable[[], State], device: str = "cpu") -> None:
        began = time.monotonic()
        if self._path is None or (began < self._due and not self._always):
            return
        tensors: dict[str, Tensor] = {}
        saved = {
            "state": state(),
            "seconds": self.seconds,
            "python": random.getstate(),
            "numpy": np.random.get_state(),
            "torch": torch.get_rng_state(),
            "cuda": torch.cuda.get_rng_state(device) if device.startswith("cuda") else None,
            "mps": torch.mps.get_rng_state() if device.startswith("mps") else None,
        }
        # As a tensor, since safetensors limits the size of its metadata.
        layout = bytearray(json.dumps(_to_json(saved, tensors)).encode())
        with atomic_write(self._path) as partial:
            save_file(tensors | {"layout": torch.frombuffer(layout, dtype=torch.uint8)}, partial)
        took = time.monotonic() - began
        self._due = time.monotonic() + max(MIN_SECONDS_APART, took / MAX_TIME_SHARE)


def _to_json(value: Any, tensors: dict[str, Tensor]) -> Any:
    """The value as JSON. Each tensor goes into `tensors`, and its name takes its place."""
    if isinstance(value, Tensor):
        name = str(len(tensors))
        tensors[name] = value.detach().to("cpu", copy=True).contiguous()
        return {"tensor": name, "on_device": not value.is_cpu}
    if isinstance(value, np.ndarray | np.generic):
        return {"array": value.tolist(), "type": value.dtype.str}
    if isinstance(value, dict):
        return {"dict": [_to_json(list(item), tensors) for item in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": _to_json(list(value), tensors)}
    if isinstance(value, list):
        return [_to_json(element, tensors) for element in value]
    if not isinstance(value, str | int | float | None):
        raise TypeError(
            f"a {type(value).__name__} in `step.state` cannot be saved. Keep only tensors, arrays, "
            "numbers and texts there, in lists, tuples and dictionaries."
        )
    return value


def _from_json(value: Any, file: Any, device: str) -> Any:
    match value:
        case {"tensor": name, "on_device": on_device}:
            return file.get_tensor(name).to(device if on_device else "cpu", copy=True)
        case {"array": items, "type": kind}:
            return np.array(items, kind)[()]
        case {"dict": items}:
            return dict(_from_json(items, file, device))
        case {"tuple": items}:
            return tuple(_from_json(items, file, device))
        case list():
            return [_from_json(element, file, device) for element in value]
    return value


@dataclass(frozen=True)
class TrainingState:
    """What every training loop saves and restores: its weights, optimiser and schedule."""

    weights: list[Tensor]
    optimiser: torch.optim.Optimizer
    schedule: torch.optim.lr_scheduler.LRScheduler
    snapshots: Snapshots
    device: str

    def resume(self) -> State:
        """Go back to the latest snapshot, if any, and give the loop's own part of it."""
        if (saved := self.snapshots.latest(self.device)) is None:
            return {}
        self.restore_weights(saved["weights"])
        self.optimiser.load_state_dict(saved["optimiser"])
        self.schedule.load_state_dict(saved["schedule"])
        return saved["own"]

    def save_if_due(self, loop_state: Callable[[], State]) -> None:
        self.snapshots.save_if_due(
            lambda: {
                "weights": self.weights,
                "optimiser": self.optimiser.state_dict(),
                "schedule": self.schedule.state_dict(),
                "own": loop_state(),
            },
            self.device,
        )

    @torch.no_grad()
    def restore_weights(self, values: list[Tensor]) -> None:
        for weight, value in zip(self.weights, values, strict=True):
            weight.copy_(value)
