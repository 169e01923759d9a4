"""Adversarial training on word embeddings. Every norm is over one example's real tokens.

FGM (Miyato et al., 2017), FGSM (Goodfellow et al., 2015), PGD-K (Madry et al., 2018), FreeAT
(Shafahi et al., 2019), FreeLB (Zhu et al., 2020), FreeLB++ (Li et al., 2021) and TA-VAT (Li and
Qiu, 2021).
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from textsiege.defenders.base import PerturbationWarmup, TrainingPlan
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
class Ascent(PerturbationWarmup):
    """The settings and steps of gradient ascent on the loss, in embedding space."""

    steps: int = field(default=5, metadata={"min": 0})
    alpha: float = field(default=0.03, metadata={"min": 0})
    sigma: float = field(default=0.05, metadata={"min": 0})
    epsilon: float | None = field(default=None, metadata={"above": 0})

    def start(self, step: Step) -> Tensor:
        noise = step.zero_delta().uniform_(-1, 1) * step.mask
        entries = step.mask.sum(dim=1, keepdim=True) * noise.shape[-1]
        return noise * (self.sigma * step.warmup_scale) / entries.sqrt()

    def stride(self, step: Step, gradient: Tensor) -> Tensor:
        return (self.alpha * step.warmup_scale) * gradient / norms(gradient).clamp_min(FLOOR)

    def ascend(self, step: Step, delta: Tensor, gradient: Tensor) -> Tensor:
        moved = delta + self.stride(step, gradient)
        if self.epsilon is None:
            return moved
        return moved * shrinkage(moved, self.epsilon * step.warmup_scale)

    def climb(self, step: Step) -> Tensor:
        """PGD's search: all the ascents, with no parameter gradients."""
        delta = self.start(step)
        for _ in range(self.steps):
            delta = self.ascend(step, delta, step.gradient_at(delta))
        return delta


@dataclass(frozen=True)
class FGM(PerturbationWarmup):
    """Average the clean loss with the loss one step of length `epsilon` up the gradient."""

    epsilon: float = field(default=0.15, metadata={"min": 0})

    def train_step(self, step: Step) -> None:
        gradient = step.backward_at(step.zero_delta(), 1 / 2)
        (step.loss(self.epsilon * step.warmup_scale * self.direction(gradient)) / 2).backward()

    def direction(self, gradient: Tensor) -> Tensor:
        return gradient / norms(gradient).clamp_min(FLOOR)


@dataclass(frozen=True)
class FGSM(FGM):
    """As FGM, but every entry of the embeddings moves by `epsilon`."""

    epsilon: float = field(default=0.001, metadata={"min": 0})

    def direction(self, gradient: Tensor) -> Tensor:
        # A narrower row has larger entries for the same length.
        return gradient.sign() * (BERT_BASE_WIDTH / gradient.shape[-1]) ** 0.5


@dataclass(frozen=True)
class PGD(Ascent):
    """Train on the embeddings that `steps` gradient ascents reach."""

    def train_step(self, step: Step) -> None:
        step.loss(self.climb(step)).backward()


@dataclass(frozen=True)
class FreeAT(Ascent):
    """Replay each batch `steps` times, with an ascent and an update from every pass."""

    steps: int = field(default=2, metadata={"min": 1})

    def amend_plan(self, plan: TrainingPlan, needed: Path | None) -> TrainingPlan:
        epochs = math.ceil(plan.epochs / self.steps)  # for as many updates as the baseline
        return replace(plan, epochs=epochs, updates_per_batch=self.steps)

    def train_step(self, step: Step) -> None:
        delta = self.start(step)
        for _ in range(self.steps - 1):
            delta = self.ascend(step, delta, step.backward_at(delta))
            step.apply_gradients()
        step.backward_at(delta)


@dataclass(frozen=True)
class FreeLB(Ascent):
    """Average the gradients at `steps` points along an ascent."""

    steps: int = field(default=5, metadata={"min": 1})
    same_dropout: bool = False  # the original reuses one mask; the benchmark of Li et al. does not

    def train_step(self, step: Step) -> None:
        import torch

        delta = self.start(step)
        gpus = [] if delta.is_cpu else [delta.device]
        for _ in range(self.steps - 1):
            with torch.random.fork_rng(gpus, self.same_dropout, device_type=delta.device.type):
                gradient = step.backward_at(delta, 1 / self.steps)
            delta = self.ascend(step, delta, gradient)
        step.backward_at(delta, 1 / self.steps)


@dataclass(frozen=True)
class FreeLBPlusPlus(FreeLB):
    """FreeLB with many steps and no bound on the perturbation."""

    steps: int = field(default=10, metadata={"min": 1})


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
            eta = eta + self.alpha * step.warmup_scale * gradient / _token_norms(gradient)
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
        factor = shrinkage(delta + eta, self.epsilon * step.warmup_scale)
        return delta * factor, eta * factor


def favour_largest_token(eta: Tensor) -> Tensor:
    lengths = _token_norms(eta)
    return eta * lengths / lengths.amax(dim=1, keepdim=True)


def _token_norms(block: Tensor) -> Tensor:
    return block.norm(dim=-1, keepdim=True).clamp_min(FLOOR)
