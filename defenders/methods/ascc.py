"""ASCC (Dong et al., 2021)."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from textsiege.defenders.base import PerturbationWarmup
from textsiege.defenders.methods.synonyms import SynonymDefender, synonyms_of
from textsiege.defenders.step import Step

if TYPE_CHECKING:
    from torch import Tensor

FIRST_SPREAD = 0.01
SEARCH_RATE = 1.0
SEARCH_DECAY = 2e-5


@dataclass(frozen=True)
class ASCC(SynonymDefender, PerturbationWarmup):
    """Keep the prediction the same at the worst sparse mixture of each word's synonyms."""

    max_synonyms: int = field(default=2, metadata={"min": 0})
    steps: int = field(default=5, metadata={"min": 0})
    sparsity: float = field(default=10.0, metadata={"min": 0})
    beta: float = field(default=4.0, metadata={"min": 0})  # the weight of the divergence

    def train_step(self, step: Step) -> None:
        from textsiege.defenders.methods.synonyms import mixture_delta

        corners, hops = synonyms_of(step.classifier).hull(1).of(step.batch.ids)
        clean = step.logits()
        weights = self.worst_weights(step, corners, hops < 0, clean.detach())
        mixed = step.logits(mixture_delta(weights, corners, step.classifier.table))
        loss = step.loss_of(clean)
        penalty = step.strength * self.beta * divergence(clean, mixed).mean()
        step.plain_losses[-1] = step.plain_losses[-1] + penalty.detach()  # a constant has none
        (loss + penalty).backward()

    def worst_weights(self, step: Step, corners: Tensor, empty: Tensor, clean: Tensor) -> Tensor:
        import torch

        from textsiege.defenders.methods.synonyms import mixture_delta

        table = step.classifier.table.detach()
        real = step.batch.mask.bool()
        scores = table.new_empty(corners.shape).normal_(0, FIRST_SPREAD).requires_grad_()
        search = torch.optim.Adam([scores], SEARCH_RATE, weight_decay=SEARCH_DECAY, maximize=True)
        for _ in range(self.steps):
            log_weights = scores.masked_fill(empty, -torch.inf).log_softmax(dim=-1)
            terms = log_weights.exp() * log_weights.masked_fill(empty, 0)
            entropy = -terms.sum(dim=-1)[real].mean()
            mixed = step.logits(mixture_delta(log_weights.exp(), corners, table))
            apart = divergence(clean, mixed).sum()
            [scores.grad] = torch.autograd.grad(apart - self.sparsity * entropy, scores)
            search.step()
        return scores.detach().masked_fill(empty, -torch.inf).softmax(dim=-1)


def divergence(first: Tensor, second: Tensor) -> Tensor:
    """The KL divergence between two rows of logits, for each example."""
    first = first.log_softmax(dim=1)
    second = second.log_softmax(dim=1)
    return (first.exp() * (first - second)).sum(dim=1)
