"""Which examples share a batch."""

import random
from collections.abc import Iterator

from textsiege.defenders.base import Training

SORTED_BATCHES = 16  # sorting this many batches by length cuts most padding, and keeps them mixed


def all_batches(
    lengths: list[int], epochs: int, training: Training, rng: random.Random
) -> Iterator[list[int]]:
    size = training.batch_size
    for _ in range(epochs):
        order = rng.sample(range(len(lengths)), len(lengths))
        if training.batching == "by-length":
            yield from _by_length(order, lengths, size, rng)
        else:
            yield from _split(order, size)


def _by_length(
    order: list[int], lengths: list[int], size: int, rng: random.Random
) -> list[list[int]]:
    batches = []
    for span in _split(order, size * SORTED_BATCHES):
        batches += _split(sorted(span, key=lengths.__getitem__), size)
    rng.shuffle(batches)
    return batches


def _split(numbers: list[int], size: int) -> list[list[int]]:
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]
