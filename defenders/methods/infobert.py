"""InfoBERT (Wang et al., 2021)."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from textsiege.defenders.methods.adversarial_training import Ascent
from textsiege.defenders.step import Step

if TYPE_CHECKING:
    from torch import Tensor, nn

CRITIC_WIDTH = 300
ANCHOR_RANKS = (5, 9)  # in tenths of a text's tokens, from the least sensitive


@dataclass(frozen=True)
class InfoBERT(Ascent):
    """FreeLB, with tokens that carry less, and a text's state that keeps to its steady tokens."""

    module_predicts = False

    steps: int = field(default=3, metadata={"min": 1})
    alpha: float = field(default=0.04, metadata={"min": 0})
    sigma: float = field(default=0.08, metadata={"min": 0})
    bottleneck_weight: float = field(default=0.005, metadata={"min": 0})
    anchor_weight: float = field(default=0.005, metadata={"min": 0})

    def build(self, model: Any) -> nn.Module:
        """The critic, which scores a token beside a text's state."""
        from torch import nn

        inputs = 2 * model.config.hidden_size
        layers = nn.Linear(inputs, CRITIC_WIDTH), nn.ReLU(), nn.Linear(CRITIC_WIDTH, 1)
        return nn.Sequential(*layers, nn.Softplus()).to(model.dtype)

    def train_step(self, step: Step) -> None:
        import torch

        from textsiege.victims.transformer.architectures import (
            capture_outputs,
            require_encoder_layers,
        )

        encoder = require_encoder_layers(step.model)
        real = step.batch.mask.bool()
        delta = self.start(step)
        for _ in range(self.steps):
            leaf = delta.detach().requires_grad_()
            with capture_outputs(encoder.norm, encoder.layers[-1].output_norm) as states:
                logits = step.logits(leaf)
            tokens, last = states
            bottleneck = self.bottleneck_weight * spread(tokens[real])
            climbed = step.plain_loss_of(logits) + bottleneck
            gradient = torch.autograd.grad(climbed, leaf, retain_graph=True)[0] * step.mask
            texts, places = anchors(gradient, real).nonzero(as_tuple=True)
            shared = information(step.module, tokens[texts, places], last[texts, 0], len(real))
            loss = step.loss_of(logits) + bottleneck - self.anchor_weight * shared
            (loss / self.steps).backward()
            delta = self.ascend(step, delta, gradient)


def spread(tokens: Tensor) -> Tensor:
    """Half the mean squared distance from each token to another, drawn at random."""
    import torch

    others = torch.randint(len(tokens), (len(tokens),), device=tokens.device)
    return (tokens - tokens.index_select(0, others)).square().sum(dim=1).mean() / 2


def anchors(gradient: Tensor, real: Tensor) -> Tensor:
    """The tokens that matter to the loss, less those that sway it most."""
    ranks = gradient.norm(dim=-1).masked_fill(~real, float("inf")).argsort(dim=1).argsort(dim=1)
    lowest, highest = (tenths * real.sum(dim=1, keepdim=True) for tenths in ANCHOR_RANKS)
    return (lowest <= 10 * ranks) & (10 * ranks < highest)


def information(critic: nn.Module, tokens: Tensor, states: Tensor, size: int) -> Tensor:
    """InfoNCE's lower bound on what tokens and their texts' states share, in groups of `size`."""
    import torch

    bounds = []
    for group in torch.randperm(len(tokens), device=tokens.device).split(size):
        count = len(group)
        if count:
            pairs = torch.broadcast_tensors(tokens[group].unsqueeze(0), states[group].unsqueeze(1))
            scores = critic(torch.cat(pairs, dim=-1)).squeeze(-1)
            bounds.append((scores.diagonal() - scores.logsumexp(dim=1)).mean() + math.log(count))
    return torch.stack(bounds).mean() if bounds else tokens.sum()
