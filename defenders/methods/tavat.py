"""Token-aware virtual adversarial training (Li and Qiu, 2021)."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from textsiege.defenders.methods.perturb import FLOOR, Ascent, shrinkage
from textsiege.defenders.step import Step

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class TAVAT(Ascent):
    """FreeLB plus a perturbation for each token, which starts from a table kept across batches."""

    steps: int = field(default=2, metadata={"min": 1})
    alpha: float = field(default=0.05, metadata={"min": 0})
    sigma: float = field(default=0.2, metadata={"min": 0})
    epsilon: float | None = field(default=0.5, metadata={"above": 0})

    def train_step(self, step: Step) -> None:
        table = self._table(step)
        delta, eta = self._bounded(step, self.start(step), table[step.batch.ids] * step.mask)
        for _ in range(self.steps):
            gradient = step.backward_at(delta + eta, 1 / self.steps)
            delta = delta + self.stride(step, gradient)
            eta = eta + self.alpha * step.eased_scale * gradient / _token_norms(gradient)
            delta, eta = self._bounded(step, delta, favour_largest_token(eta))
        real = step.batch.mask.bool()
        tokens, occurrence, counts = step.batch.ids[real].unique(
            return_inverse=True, return_counts=True
        )
        totals = eta.new_zeros(len(tokens), eta.shape[-1]).index_add_(0, occurrence, eta[real])
        table[tokens] = totals / counts.unsqueeze(1)

    def _table(self, step: Step) -> Tensor:
        if "token_perturbations" not in step.state:
            noise = step.classifier.table.detach().clone().uniform_(-1, 1)
            size = self.sigma * step.scale / noise.shape[1] ** 0.5
            step.state["token_perturbations"] = noise * size
        return step.state["token_perturbations"]

    def _bounded(self, step: Step, delta: Tensor, eta: Tensor) -> tuple[Tensor, Tensor]:
        if self.epsilon is None:
            return delta, eta
        factor = shrinkage(delta + eta, self.epsilon * step.eased_scale)
        return delta * factor, eta * factor


def favour_largest_token(eta: Tensor) -> Tensor:
    lengths = _token_norms(eta)
    return eta * lengths / lengths.amax(dim=1, keepdim=True)


def _token_norms(block: Tensor) -> Tensor:
    return block.norm(dim=-1, keepdim=True).clamp_min(FLOOR)
