"""BERT's forward pass for training, with dropout and gradients, on the real tokens of a batch.

In a batch drawn at random, about half of the positions are padding. Only attention needs any.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, pad, scaled_dot_product_attention

from textsiege.victims.transformer.architectures import (
    dropouts_of,
    last_linear,
    pooled,
    require_encoder_layers,
)

# A CPU compiles a bfloat16 kernel for each new shape, so sizes are rounded up.
ROW_MULTIPLE = 32
LENGTH_MULTIPLE = 4
# On a CPU, attention pads each group of this many texts alone. A GPU prefers one large call.
GROUP_TEXTS = 8
LEVELS = 2**16  # of a dropout rate


class Group(NamedTuple):
    """Texts of similar length, padded for attention."""

    texts: Tensor  # their rows in the batch
    length: int
    padding_bias: Tensor  # to add to the attention scores: 0 at a real key, and -inf at padding


class Layout:
    """A matrix with a row for each real token, and the same tokens in groups.

    Each text's first token must be real.
    """

    def __init__(self, mask: Tensor) -> None:
        def tensor(values: np.ndarray) -> Tensor:
            return torch.from_numpy(values).to(mask.device)

        self.mask = mask.clone()
        is_real = mask.cpu().numpy() != 0
        lengths = is_real.sum(axis=1)
        starts = lengths.cumsum() - lengths
        order = lengths.argsort(kind="stable")
        size = GROUP_TEXTS if mask.is_cpu else len(order)
        self.groups = []
        rows = []
        visibles = []
        for texts in np.split(order, range(size, len(order), size)):
            longest = lengths[texts].max()
            places = np.arange(longest + -longest % LENGTH_MULTIPLE)
            visible = places < lengths[texts, None]
            padding_bias = np.where(visible, 0, -np.inf).astype(np.float32)[:, None, None, :]
            self.groups.append(Group(tensor(texts), len(places), tensor(padding_bias)))
            rows.append((starts[texts, None] + places * visible).ravel())
            visibles.append(visible.ravel())
        grouped = np.concatenate(rows)
        real_in_groups = np.flatnonzero(np.concatenate(visibles))
        spare = (0, -lengths.sum() % ROW_MULTIPLE)  # these rows reach no output
        real = np.pad(np.flatnonzero(is_real), spare)
        self._real = tensor(real)
        self._grouped = tensor(grouped)
        self._ungrouped = tensor(np.pad(real_in_groups[grouped[real_in_groups].argsort()], spare))
        self.positions = tensor(real % is_real.shape[1])
        self.firsts = tensor(starts[order])  # the rows of the first tokens, in the groups' order
        self.batch_order = tensor(order.argsort())

    def packed(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self._real)

    def in_groups(self, rows: Tensor) -> list[Tensor]:
        shapes = [(len(group.texts), group.length) for group in self.groups]
        parts = rows.index_select(0, self._grouped).split([count * size for count, size in shapes])
        return [part.unflatten(0, shape) for part, shape in zip(parts, shapes, strict=True)]

    def from_groups(self, blocks: list[Tensor]) -> Tensor:
        return torch.cat([block.flatten(0, 1) for block in blocks]).index_select(0, self._ungrouped)


def fast_dropout(states: Tensor, dropout: nn.Dropout) -> Tensor:
    """`dropout(states)`, but cheaper on a CPU, where PyTorch draws a number for each entry."""
    lost = round(dropout.p * LEVELS)
    if not (states.is_cpu and dropout.training and 0 < lost < LEVELS):
        return dropout(states)
    # One draw of 64 bits serves four entries.
    bits = torch.empty(math.ceil(states.numel() / 4), dtype=torch.int64).random_(-(2**63), None)
    draws = bits.view(torch.int16)[: states.numel()].view(states.shape)
    # A comparison would make booleans, which are slow to multiply by.
    kept = draws.clamp_(lost - LEVELS // 2 - 1, lost - LEVELS // 2).sub_(lost - LEVELS // 2 - 1)
    return states * kept.to(states.dtype) * (LEVELS / (LEVELS - lost))


class PackedTraining:
    """It calls the model's own modules, so their gradients are those of the model's own pass."""

    def __init__(self, model: Any, sparse_lookup: bool, first_token_only: bool = True) -> None:
        """`sparse_lookup` suits only code that clears no gradient between forward and backward."""
        self._model = model
        self._first_token_only = first_token_only
        self._sparse_lookup = sparse_lookup and model.device.type == "cpu"
        self._encoder = require_encoder_layers(model)
        self._dropouts = dropouts_of(model)
        self._layout: Layout | None = None

    def layout_of(self, mask: Tensor) -> Layout:
        """The passes of an ascent share one."""
        if self._layout is None or not torch.equal(self._layout.mask, mask):
            self._layout = Layout(mask)
        return self._layout

    def words(self, ids: Tensor) -> Tensor:
        """The lookup, without a new gradient of the whole table from each backward pass."""
        words = self._encoder.words
        table = words.weight
        is_sparse = self._sparse_lookup and table.requires_grad and torch.is_grad_enabled()
        if is_sparse and table.grad is None:
            table.grad = torch.zeros_like(table)  # so that the sum stays dense, as AdamW needs
        return embedding(ids, table, words.padding_idx, sparse=is_sparse)

    def logits(
        self, words: Tensor, segments: Tensor, layout: Layout, prefix: Tensor | None
    ) -> Tensor:
        """For each text, or else packed, for each token.

        `words` and `segments` are packed. `prefix` is (texts, layers, 2, length, width).
        """
        encoder = self._encoder
        if encoder.segments is not None:
            words = words + encoder.segments(segments)
        words = words + encoder.positions(layout.positions + encoder.first_position)
        hidden = fast_dropout(encoder.norm(words), self._dropouts.embeddings)
        for number in range(len(encoder.layers)):
            of_layer = None if prefix is None else prefix[:, number]
            hidden = self._layer(number, hidden, layout, of_layer)
        with torch.autocast(hidden.device.type, enabled=False):
            if not self._first_token_only:
                return last_linear(self._model)(fast_dropout(hidden, self._dropouts.after_pooling))
            states = self._dropouts.before_pooling(hidden.index_select(0, layout.batch_order))
            states = self._dropouts.after_pooling(pooled(self._model, states))
            return last_linear(self._model)(states)

    def _layer(self, number: int, hidden: Tensor, layout: Layout, prefix: Tensor | None) -> Tensor:
        layer = self._encoder.layers[number]
        of_weights, of_attended, of_output = self._dropouts.layers[number]
        is_last = self._first_token_only and number == len(self._encoder.layers) - 1
        inputs = _in_working_precision(hidden)
        keys = layout.in_groups(layer.key(inputs))
        values = layout.in_groups(layer.value(inputs))
        if is_last:  # a classifier never reads the other tokens
            hidden = hidden.index_select(0, layout.firsts)
            queries = layer.query(hidden).unsqueeze(1).split([len(block) for block in keys])
        else:
            queries = layout.in_groups(layer.query(inputs))
        mixes = [
            self._attend(*of_group, prefix, of_weights)
            for of_group in zip(layout.groups, queries, keys, values, strict=True)
        ]
        attended = torch.cat(mixes).squeeze(1) if is_last else layout.from_groups(mixes)
        hidden = layer.attention_norm(fast_dropout(layer.out_proj(attended), of_attended) + hidden)
        wide = layer.activation(layer.ffn_in(hidden))
        return layer.output_norm(fast_dropout(layer.ffn_out(wide), of_output) + hidden)

    def _attend(
        self,
        group: Group,
        queries: Tensor,
        keys: Tensor,
        values: Tensor,
        prefix: Tensor | None,
        dropout: nn.Dropout,
    ) -> Tensor:
        padding_bias = group.padding_bias
        if prefix is not None:
            extra = prefix.index_select(0, group.texts).to(keys.dtype)
            keys = torch.cat([extra[:, 0], keys], dim=1)
            values = torch.cat([extra[:, 1], values], dim=1)
            padding_bias = pad(padding_bias, (extra.shape[2], 0))
        queries, keys, values = (
            block.unflatten(2, (self._encoder.heads, -1)).transpose(1, 2)
            for block in (queries, keys, values)
        )
        if queries.is_cpu:  # whose fused attention has no dropout
            # In float32, since bfloat16 would compile a kernel for each group's small products.
            with torch.autocast("cpu", enabled=False):
                dtype = torch.promote_types(values.dtype, torch.float32)
                products = queries.to(dtype) @ keys.to(dtype).mT
                scores = torch.add(padding_bias, products, alpha=keys.shape[-1] ** -0.5)
                mixed = fast_dropout(scores.softmax(dim=-1), dropout) @ values.to(dtype)
        else:
            rate = dropout.p if dropout.training else 0.0
            mixed = scaled_dot_product_attention(
                queries, keys, values, padding_bias.to(keys.dtype), rate
            )
        return mixed.transpose(1, 2).flatten(2)


def has_no_hooks(modules: Iterable[nn.Module]) -> bool:
    """Whether no hook or replaced `forward` on them expects the model's own pass."""
    # PyTorch has no public way to ask. A renamed attribute would raise an error here.
    return not any(
        module._forward_hooks
        or module._forward_pre_hooks
        or module._backward_hooks
        or module._backward_pre_hooks
        or "forward" in vars(module)
        for module in modules
    )


def _in_working_precision(states: Tensor) -> Tensor:
    """Autocast would convert them once for each of the three projections."""
    device = states.device.type
    if not torch.is_autocast_enabled(device):
        return states
    return states.to(torch.get_autocast_dtype(device))
