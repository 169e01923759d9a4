"""What every training loop saves and puts back: its weights, optimiser and schedule."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from textsiege.defenders.training.snapshots import Snapshots, State


@dataclass(frozen=True)
class Resumable:
    weights: list[Tensor]
    optimiser: torch.optim.Optimizer
    schedule: torch.optim.lr_scheduler.LRScheduler
    snapshots: Snapshots
    device: str

    def resume(self) -> State:
        """Go back to the latest snapshot, if any, and give the loop's own part of it."""
        if (saved := self.snapshots.latest(self.device)) is None:
            return {}
        self.put_back(saved["weights"])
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
    def put_back(self, values: list[Tensor]) -> None:
        for weight, value in zip(self.weights, values, strict=True):
            weight.copy_(value)
