"""FGM (Miyato et al., 2017) and FGSM (Goodfellow et al., 2015)."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from textsiege.defenders.base import Eased
from textsiege.defenders.methods.perturb import BERT_BASE_WIDTH, FLOOR, norms
from textsiege.defenders.step import Step

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class FGM(Eased):
    """Average the clean loss with the loss one step of length `epsilon` up the gradient."""

    epsilon: float = field(default=0.15, metadata={"min": 0})

    def train_step(self, step: Step) -> None:
        gradient = step.backward_at(step.zero_delta(), 1 / 2)
        (step.loss(self.epsilon * step.eased_scale * self.direction(gradient)) / 2).backward()

    def direction(self, gradient: Tensor) -> Tensor:
        return gradient / norms(gradient).clamp_min(FLOOR)


@dataclass(frozen=True)
class FGSM(FGM):
    """As FGM, but every entry of the embeddings moves by `epsilon`."""

    epsilon: float = field(default=0.001, metadata={"min": 0})

    def direction(self, gradient: Tensor) -> Tensor:
        # A narrower row has larger entries for the same length.
        return gradient.sign() * (BERT_BASE_WIDTH / gradient.shape[-1]) ** 0.5
