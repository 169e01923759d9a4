"""The mimic of LOVE's paper, which attends to a word's characters and pieces."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import normalize, relu

from textsiege.victims.transformer.add_ons import Mimic, as_read
from textsiege.victims.transformer.architectures import widened

KEY_WIDTH = 32
PADDING = -1


def spellings(words: Sequence[str], tokenizer: Any, keeps_case: bool = False) -> list[list[int]]:
    """`[CLS] characters [SUB] subwords [SEP]`, where [SUB] is one id past the vocabulary."""
    read = [as_read(word, keeps_case) for word in words]
    # The space makes byte-level BPE split the word as it would inside a sentence.
    subwords = tokenizer([f" {word}" for word in read], add_special_tokens=False)["input_ids"]
    alphabet = sorted(set("".join(read)))
    characters = dict(zip(alphabet, tokenizer.convert_tokens_to_ids(alphabet), strict=True))
    start = tokenizer.cls_token_id
    middle = len(tokenizer)
    end = tokenizer.sep_token_id
    return [
        [start, *(characters[letter] for letter in word), middle, *pieces, end]
        for word, pieces in zip(read, subwords, strict=True)
    ]


class AttentionMimic(Mimic):
    """One layer with two attentions side by side: one by position, and one by content."""

    def __init__(self, symbols: int, width: int, row_length: float = 1.0) -> None:
        super().__init__(row_length)
        self.symbols = nn.Embedding(symbols, width, sparse=True)
        # PyTorch's default of 1 is noise that a few thousand updates cannot outgrow.
        nn.init.normal_(self.symbols.weight, std=0.02)
        self.local = nn.Linear(width, width)
        self.query = nn.Linear(width, KEY_WIDTH)
        self.key = nn.Linear(width, KEY_WIDTH)
        self.merge = nn.Sequential(
            nn.Linear(2 * width, width), nn.ReLU(), nn.LayerNorm(width), nn.Dropout(0.1)
        )

    def forward(self, spelled: Sequence[list[int]]) -> Tensor:
        """A unit vector for each spelling."""
        padded = np.full((len(spelled), max(map(len, spelled))), PADDING)
        for row, symbols in zip(padded, spelled, strict=True):
            row[: len(symbols)] = symbols
        ids = torch.from_numpy(padded).to(self.row_length.device)
        real = ids != PADDING
        inputs = self.symbols(ids.clamp_min(0)).to(self.local.weight.dtype)

        def attend(scores: Tensor) -> Tensor:
            return torch.where(real.unsqueeze(1), scores, -torch.inf).softmax(dim=-1) @ inputs

        width = inputs.shape[-1]
        positions = _sinusoids(ids.shape[1], width).to(inputs)
        by_position = relu(self.local(attend(positions @ positions.T / width**0.25)))
        affinity = relu(self.query(inputs)) @ relu(self.key(inputs)).transpose(1, 2)
        by_content = attend(affinity / KEY_WIDTH**0.25)
        hidden = inputs + self.merge(torch.cat([by_content, by_position], dim=-1))
        return normalize((hidden * real.unsqueeze(-1)).sum(dim=1), dim=-1)

    def units(self, words: Sequence[str], tokenizer: Any) -> Tensor:
        # In float64, the rounding that a word's batch causes is gone when it is cast back.
        wide_weights = {
            name: widened(weights)
            for name, weights in self.named_parameters()
            if weights is not self.symbols.weight
        }
        return functional_call(
            self.eval(), wide_weights, (spellings(words, tokenizer, self.keeps_case),)
        )


def _sinusoids(length: int, width: int) -> Tensor:
    angles = torch.arange(length).unsqueeze(1) / 10_000 ** (torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)[:, :width]
