"""The model under test: texts in, logits out."""

import hashlib
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .mimic import Mimic
from .prefix import Prefix, attending_to
from .reading import Batch, Text, Tokens, collate, length_sorted, tokenise
from .word_merging import tokenise_whole_words


class Classifier(nn.Module):
    """A transformers classifier, with Stabilizer's prefix or LOVE's mimic where it has one."""

    def __init__(self, model: Any, tokenizer: Any, max_length: int) -> None:
        super().__init__()
        self.model = model
        self.tokenizer = tokenizer
        self.max_length = max_length
        self.mimic: Mimic | None = None
        self.prefix: Prefix | None = None
        # The model's output column for each of the data's classes, where the orders differ.
        self.columns: list[int] | None = None

    @property
    def table(self) -> Tensor:
        """The word embeddings, one row a token."""
        return self.model.get_input_embeddings().weight

    def read(self, texts: Sequence[Text]) -> list[Tokens]:
        reader = tokenise if self.mimic is None else tokenise_whole_words
        return reader(self.tokenizer, texts, self.max_length)

    def batch(self, rows: Sequence[Tokens]) -> Batch:
        return collate(rows, self.tokenizer.pad_token_id, self.table.device)

    def embed(self, batch: Batch) -> Tensor:
        """The word-embedding lookup alone, before positions, segments and LayerNorm."""
        embeddings = self.model.get_input_embeddings()(batch.ids)
        if self.mimic is None or not batch.spelled:
            return embeddings
        rows, positions, words = zip(*batch.spelled, strict=True)
        where = tuple(torch.tensor(axis, device=embeddings.device) for axis in (rows, positions))
        return embeddings.index_put(where, self.mimic.vectors(words, self.tokenizer))

    def forward(
        self, batch: Batch, delta: Tensor | None = None, prefix: Tensor | None = None
    ) -> Tensor:
        """Logits, with `delta` added to the embeddings and `prefix` in place of the model's own."""
        inputs = {"attention_mask": batch.mask}
        if "token_type_ids" in self.tokenizer.model_input_names and self._has_segments:
            inputs["token_type_ids"] = batch.segments
        if delta is not None:
            inputs["inputs_embeds"] = self.embed(batch) + delta
        elif self.mimic is not None:
            inputs["inputs_embeds"] = self.embed(batch)
        else:
            inputs["input_ids"] = batch.ids
        if prefix is None and self.prefix is not None:
            prefix = self.prefix().expand(len(batch.ids), -1, -1, -1, -1)
        with nullcontext() if prefix is None else attending_to(self.model, prefix, batch.mask):
            logits = self.model(**inputs).logits
        return logits if self.columns is None else logits[:, self.columns]

    def logits(
        self, texts: Sequence[Text], seen: dict[bytes, np.ndarray] | None = None
    ) -> np.ndarray:
        """Score texts with dropout off.

        Rounding depends on the batch, so a search passes the same `seen` to every call: texts
        that the model cannot tell apart then tie exactly, and are scored once.
        """
        seen = {} if seen is None else seen
        rows = self.read(texts)
        keys = [hashlib.blake2b(repr(row).encode(), digest_size=16).digest() for row in rows]
        new = list(
            {key: row for key, row in zip(keys, rows, strict=True) if key not in seen}.items()
        )
        if self.training:
            self.eval()
        with torch.no_grad():
            for indices in length_sorted([len(row.ids) for _, row in new], *self._batch_limits):
                scores = self(self.batch([new[i][1] for i in indices])).cpu().double().numpy()
                if not np.isfinite(scores).all():
                    raise FloatingPointError("the model gave logits that are not finite")
                seen.update(zip((new[i][0] for i in indices), scores, strict=True))
        return np.stack([seen[key] for key in keys])

    @property
    def _has_segments(self) -> bool:
        return self.model.config.model_type != "distilbert"

    @property
    def _batch_limits(self) -> tuple[int, float]:
        # A model made for left padding reads its last position, so it gets no padding at all.
        if self.table.is_cuda:
            return 32_768, 2.0 if self.tokenizer.padding_side == "right" else 1.0
        return 2_048, 1.15 if self.tokenizer.padding_side == "right" else 1.0
