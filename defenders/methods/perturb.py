"""Perturbations of word embeddings. Every norm is over one example's real tokens."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from textsiege.defenders.base import Eased
from textsiege.defenders.step import Step

if TYPE_CHECKING:
    from torch import Tensor

FLOOR = 1e-12
BERT_BASE_SPREAD = 1.044
BERT_BASE_WIDTH = 768


def distance_scale(table: Tensor) -> float:
    """How widely this table's rows spread about their mean, relative to BERT-base's."""
    rows = table.detach()
    return float((rows - rows.mean(dim=0)).norm(dim=1).mean()) / BERT_BASE_SPREAD


def norms(block: Tensor) -> Tensor:
    return block.norm(2, dim=(1, 2), keepdim=True)


def shrinkage(block: Tensor, radius: float) -> Tensor:
    """The factor that brings each example within `radius`."""
    return (radius / norms(block).clamp_min(FLOOR)).clamp_max(1.0)


@dataclass(frozen=True)
class Ascent(Eased):
    """The settings and moves shared by defenders that climb the loss in embedding space."""

    steps: int = field(default=5, metadata={"min": 0})
    alpha: float = field(default=0.03, metadata={"min": 0})
    sigma: float = field(default=0.05, metadata={"min": 0})
    epsilon: float | None = field(default=None, metadata={"above": 0})

    def start(self, step: Step) -> Tensor:
        noise = step.zero_delta().uniform_(-1, 1) * step.mask
        entries = step.mask.sum(dim=1, keepdim=True) * noise.shape[-1]
        return noise * (self.sigma * step.eased_scale) / entries.sqrt()

    def stride(self, step: Step, gradient: Tensor) -> Tensor:
        return (self.alpha * step.eased_scale) * gradient / norms(gradient).clamp_min(FLOOR)

    def ascend(self, step: Step, delta: Tensor, gradient: Tensor) -> Tensor:
        moved = delta + self.stride(step, gradient)
        if self.epsilon is None:
            return moved
        return moved * shrinkage(moved, self.epsilon * step.eased_scale)

    def climb(self, step: Step) -> Tensor:
        """PGD's search: all the ascents, with no parameter gradients."""
        delta = self.start(step)
        for _ in range(self.steps):
            delta = self.ascend(step, delta, step.gradient_at(delta))
        return delta
