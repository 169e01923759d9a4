"""Standard normal numbers for many seeds at once, which are the same on every device.

PyTorch's generators differ between devices, so `verify` could not draw a GPU's noise again on a
CPU. Each function gives `length` rows for each seed in turn, and more rows never change the first.
"""

import hashlib
import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

Lengths = Mapping[tuple[int, ...], int]  # by seed

# SplitMix64's constants (Steele et al., 2014), as signed integers, which wrap around alike.
STRIDE = 0x9E3779B97F4A7C15 - 2**64
ROUNDS = ((30, 0xBF58476D1CE4E5B9 - 2**64), (27, 0x94D049BB133111EB - 2**64))
BITS = 24  # as many as float32 holds


def drawn_on_host(lengths: Lengths, width: int, device: torch.device) -> Tensor:
    rows = np.empty((sum(lengths.values()), width), "f4")
    parts = np.split(rows, np.cumsum(list(lengths.values()))[:-1])
    for seed, part in zip(lengths, parts, strict=True):
        np.random.default_rng(seed).standard_normal(dtype="f4", out=part)
    return torch.from_numpy(rows).to(device)


def drawn_on_device(lengths: Lengths, width: int, device: torch.device) -> Tensor:
    """Each number is a hash of its seed and its place, so one pass makes them all."""
    counts = np.array(list(lengths.values()))
    positions = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
    firsts = np.array(list(map(_first_state, lengths))).repeat(counts) + positions * width * STRIDE
    steps = torch.arange(width, device=device) * STRIDE
    states = torch.from_numpy(firsts).to(device).unsqueeze(1) + steps
    for shift, factor in ROUNDS:
        states ^= (states >> shift) & (2 ** (64 - shift) - 1)  # the mask drops the sign's copies
        states *= factor
    # Its last round would change only lower bits than these.
    uniform = ((states >> (64 - BITS)).float() + 0.5) / 2 ** (BITS - 1)  # between -1 and 1
    return math.sqrt(2) * uniform.erfinv()


def _first_state(seed: tuple[int, ...]) -> int:
    digest = hashlib.blake2b(" ".join(map(str, seed)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
