"""A transformers model that tags each word at its first piece."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from textsiege.core.entities import Tagged, split_tag, tagged_by
from textsiege.core.text import Text
from textsiege.defenders.model.anatomy import anatomy_of, last_linear
from textsiege.defenders.model.floats import widened
from textsiege.defenders.model.heads import WORDS
from textsiege.defenders.model.outputs import tag_names
from textsiege.defenders.model.packed import PackedEncoder
from textsiege.defenders.model.tokens import Batch, Tokens
from textsiege.defenders.model.word_rows import windows, word_rows

from .base import Tagger, finite


class TransformerTagger(Tagger):
    def __init__(self, model: Any, tokenizer: Any, max_length: int) -> None:
        super().__init__(model, tokenizer, max_length, WORDS)
        self.may_pack = True
        self.tags = tag_names(model.config)

    @property
    def classes(self) -> list[str]:
        return sorted({split_tag(tag)[1] for tag in self.tags} - {""})

    def read(self, texts: Sequence[Text]) -> list[Tokens]:
        return word_rows(self.tokenizer, list(map(str, texts)), self.mimic is not None)

    def batch(self, rows: Sequence[Tokens]) -> Batch:
        parts = [part for row in rows for part in windows(row, self.tokenizer, self.max_length)]
        return replace(super().batch(parts), word_counts=[len(row.firsts) for row in rows])

    def forward(
        self, batch: Batch, delta: Tensor | None = None, prefix: Tensor | None = None
    ) -> Tensor:
        logits = super().forward(batch, delta, prefix)
        is_packed = logits.ndim == 2
        sizes = batch.mask.sum(dim=1).tolist() if is_packed else [logits.shape[1]] * len(logits)
        return logits.flatten(0, -2)[_first_pieces(batch.firsts, sizes)]

    def tagged(self, rows: list[Tokens]) -> list[Tagged]:
        by_row = [windows(row, self.tokenizer, self.max_length) for row in rows]
        parts = [part for own in by_row for part in own]
        packs = bool(self.may_pack and anatomy_of(self.model))
        run = partial(self._packed, self._encoder(None, None)) if packs else self._plain
        scores: dict[int, np.ndarray] = {}
        for numbers, logits in self._budget.batches(parts, run, self.device, packs):
            ends = np.cumsum([len(parts[number].firsts) for number in numbers])
            scores.update(zip(numbers, np.split(finite(logits), ends[:-1]), strict=True))
        in_order = map(scores.__getitem__, range(len(parts)))
        sentences = (np.concatenate([*islice(in_order, len(own))]) for own in by_row)
        return [tagged_by(sentence, self.tags) for sentence in sentences]

    def _packed(self, encoder: PackedEncoder, rows: list[Tokens]) -> Tensor:
        with self._autocast():
            states = torch.cat([run.flatten(0, 1) for run in encoder.all_states(rows)])
        places = _first_pieces([row.firsts for row in rows], [len(row.ids) for row in rows])
        last = last_linear(self.model)
        # In float32, a product with only a few columns rounds by the row's place in the batch.
        logits = widened(states[places]) @ widened(last.weight).T + last.bias
        return self._outputs(logits.to(self.table.dtype))


def _first_pieces(firsts: Sequence[tuple[int, ...]], sizes: Sequence[int]) -> list[int]:
    """Their places among the tokens of rows of these sizes, laid end to end."""
    starts = np.cumsum([0, *sizes]).tolist()
    return [start + first for start, own in zip(starts, firsts, strict=False) for first in own]
