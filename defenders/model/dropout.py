"""Dropout that is cheap on a CPU, where PyTorch draws a random number for each entry in turn."""

import math

import torch
from torch import Tensor, nn

LEVELS = 2**16


def dropped(states: Tensor, dropout: nn.Dropout) -> Tensor:
    """As `dropout(states)`, with its rate rounded to one part in `LEVELS`."""
    lost = round(dropout.p * LEVELS)
    if not (states.is_cpu and dropout.training and 0 < lost < LEVELS):
        return dropout(states)
    # One draw of 64 bits serves four entries.
    bits = torch.empty(math.ceil(states.numel() / 4), dtype=torch.int64).random_(-(2**63), None)
    draws = bits.view(torch.int16)[: states.numel()].view(states.shape)
    # A comparison would make booleans, which are slow to multiply by.
    kept = draws.clamp_(lost - LEVELS // 2 - 1, lost - LEVELS // 2).sub_(lost - LEVELS // 2 - 1)
    return states * kept.to(states.dtype) * (LEVELS / (LEVELS - lost))
