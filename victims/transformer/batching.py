"""Batches sized in tokens, which shrink when the device runs out of memory."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import torch

from textsiege.core.errors import is_out_of_memory
from textsiege.core.text import digest
from textsiege.victims.seeding import without_cudnn_attention
from textsiege.victims.transformer.tokens import Tokens

Item = TypeVar("Item")
Result = TypeVar("Result")
ScoreCache = dict[bytes, np.ndarray]

# A larger batch falls out of a CPU's cache, and is no faster. Apple's GPU shares its memory.
MAX_TOKENS = {"cpu": 2_048, "cuda": 32_768, "mps": 8_192}
RECOVERY = 1.005  # doubles in 140 batches


class TokenBudget:
    """A ceiling on a batch's tokens, halved when memory runs out.

    It then recovers slowly, since another process may have held the memory.
    """

    def __init__(self) -> None:
        self.ceiling = math.inf

    def batches(
        self,
        rows: Sequence[Tokens],
        run: Callable[[list[Tokens]], Result],
        device: torch.device,
        mixed_lengths: bool = True,
    ) -> Iterator[tuple[list[int], Result]]:
        """Run rows in order of length, and yield each batch's row numbers with its result."""
        order = sorted(range(len(rows)), key=lambda number: len(rows[number].ids))
        start = 0
        ran_out = False
        while start < len(order):
            if ran_out and device.type == "cuda":
                # cuBLAS cannot use PyTorch's cached memory, which the exception held until now.
                torch.cuda.empty_cache()
            ran_out = False
            limit = min(self.ceiling, MAX_TOKENS[device.type])
            end = start + 1
            shortest = len(rows[order[start]].ids)
            while end < len(order):
                length = len(rows[order[end]].ids)
                if length * (end + 1 - start) > limit or (length > shortest and not mixed_lengths):
                    break
                end += 1
            batch = [rows[number] for number in order[start:end]]
            try:
                with torch.no_grad(), without_cudnn_attention():
                    result = run(batch)
            except (RuntimeError, MemoryError) as error:
                if len(batch) == 1 or not is_out_of_memory(error):
                    raise
                self.ceiling = len(batch) * len(batch[-1].ids) // 2
                ran_out = True
                continue
            self.ceiling *= RECOVERY
            yield order[start:end], result
            start = end

    def map(
        self,
        rows: Sequence[Tokens],
        run: Callable[[list[Tokens]], Iterable[Result]],
        device: torch.device,
        mixed_lengths: bool = True,
    ) -> list[Result]:
        """As `batches`, where `run` gives a result for each row. They come in the rows' order."""
        results: dict[int, Result] = {}
        for numbers, found in self.batches(rows, run, device, mixed_lengths):
            results.update(zip(numbers, found, strict=True))
        return [results[number] for number in range(len(rows))]


def score_with_cache(
    items: Sequence[Item], score: Callable[[list[Item]], Iterable[Any]], seen: ScoreCache | None
) -> np.ndarray:
    """A row of scores for each item. Only what `seen` lacks is scored, and is then added to it."""
    seen = {} if seen is None else seen
    keys = list(map(digest, items))
    new = {key: item for key, item in zip(keys, items, strict=True) if key not in seen}
    if new:
        seen.update(zip(new, score(list(new.values())), strict=True))
    return np.stack([seen[key] for key in keys])


def to_finite_array(scores: torch.Tensor) -> np.ndarray:
    if not np.isfinite(values := scores.cpu().double().numpy()).all():
        raise FloatingPointError("the model gave logits that are not finite")
    return values
