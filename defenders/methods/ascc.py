"""ASCC (Dong et al., 2021)."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from textsiege.defenders.base import Step

from .synonym_defender import SynonymDefender, synonyms_of

if TYPE_CHECKING:
    from torch import Tensor

FIRST_SPREAD, SEARCH_RATE, SEARCH_DECAY = 0.01, 1.0, 2e-5


@dataclass(frozen=True)
class ASCC(SynonymDefender):
    """Keep the prediction the same at the worst sparse mixture of each word's synonyms."""

    max_synonyms: int = field(default=2, metadata={"min": 0})
    steps: int = field(default=5, metadata={"min": 0})
    sparsity: float = field(default=10.0, metadata={"min": 0})
    beta: float = field(default=4.0, metadata={"min": 0})  # the weight of the divergence

    def train_step(self, step: Step) -> None:
        from textsiege.defenders.model.synonyms import moved_to

        corners, hops = synonyms_of(step.classifier).hull(1).of(step.batch.ids)
        clean = step.logits()
        weights = self.worst_weights(step, corners, hops < 0, clean.detach())
        mixed = step.logits(moved_to(weights, corners, step.classifier.table))
        (step.loss_of(clean) + self.beta * divergence(clean, mixed).mean()).backward()

    def worst_weights(self, step: Step, corners: Tensor, empty: Tensor, clean: Tensor) -> Tensor:
        import torch

        from textsiege.defenders.model.synonyms import moved_to

        table, real = step.classifier.table.detach(), step.batch.mask.bool()
        scores = table.new_empty(corners.shape).normal_(0, FIRST_SPREAD).requires_grad_()
        search = torch.optim.Adam([scores], SEARCH_RATE, weight_decay=SEARCH_DECAY, maximize=True)
        for _ in range(self.steps):
            logs = scores.masked_fill(empty, -torch.inf).log_softmax(dim=-1)
            entropy = -(logs.exp() * logs.masked_fill(empty, 0)).sum(dim=-1)[real].mean()
            apart = divergence(clean, step.logits(moved_to(logs.exp(), corners, table))).sum()
            [scores.grad] = torch.autograd.grad(apart - self.sparsity * entropy, scores)
            search.step()
        return scores.detach().masked_fill(empty, -torch.inf).softmax(dim=-1)


def divergence(first: Tensor, second: Tensor) -> Tensor:
    """KL, from logits, for each example."""
    first, second = first.log_softmax(dim=1), second.log_softmax(dim=1)
    return (first.exp() * (first - second)).sum(dim=1)
