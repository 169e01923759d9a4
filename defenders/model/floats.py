"""The most exact arithmetic that a device has."""

import torch
from torch import Tensor


def widened(tensor: Tensor) -> Tensor:
    """In float64, or in float32 on Apple's GPU, which has no float64."""
    return tensor.to(torch.float32 if tensor.is_mps else torch.float64)
