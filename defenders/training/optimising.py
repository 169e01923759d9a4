"""The optimiser and the schedule of its rate."""

import math

import torch
from torch.optim.lr_scheduler import CosineAnnealingLR, LambdaLR, LRScheduler

from textsiege.defenders.base import Training


def adam_w(
    parameters: list[torch.nn.Parameter], rate: float, weight_decay: float
) -> torch.optim.Optimizer:
    # Biases and LayerNorm are the one-dimensional parameters, and take no decay.
    matrices = [parameter for parameter in parameters if parameter.ndim > 1]
    vectors = [parameter for parameter in parameters if parameter.ndim <= 1]
    groups = [
        {"params": matrices, "weight_decay": weight_decay},
        {"params": vectors, "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, lr=rate, eps=1e-8, fused=True)


def schedule_of(optimiser: torch.optim.Optimizer, training: Training, updates: int) -> LRScheduler:
    if training.schedule == "cosine" and not training.warmup:
        return CosineAnnealingLR(optimiser, updates)  # stored models have its rounding
    rising = math.ceil(training.warmup * updates)
    return LambdaLR(
        optimiser, lambda done: _share_of_rate(training.schedule, rising, updates, done)
    )


def _share_of_rate(schedule: str, rising: int, updates: int, done: int) -> float:
    if done < rising:
        return done / rising
    progress = (done - rising) / max(1, updates - rising)
    match schedule:
        case "cosine":
            return (1 + math.cos(math.pi * progress)) / 2
        case "linear":
            return 1 - progress
        case _:
            return 1.0
