"""BERT's forward pass for inference, on texts laid end to end with no padding.

It calls the model's own modules, so it needs no copy of the weights. On a CPU a text's result does
not depend on the rest of its batch, to the last bit.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad, scaled_dot_product_attention

from textsiege.victims.transformer.architectures import EncoderLayers, Layer, Map, encoder_layers
from textsiege.victims.transformer.batching import TokenBudget
from textsiege.victims.transformer.tokens import Tokens

# Matrix libraries round differently when a product has only a few rows.
MIN_ROWS = 16
# oneDNN uses AVX-512 wherever there is any. MKL leaves it unused on AMD's, at half the speed.
HAS_WIDE_VECTORS = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")  # private, so a release may drop it
)
MIN_WIDTH = 256  # below it, compiling a kernel for each new shape costs more than it saves

# What to add to a layer's output, with a row for each token of these texts.
Noise = Callable[[int, Sequence[Tokens]], Tensor | None]


def at_least_min_rows(rows: Tensor) -> Tensor:
    return rows if len(rows) >= MIN_ROWS else pad(rows, (0, 0, 0, MIN_ROWS - len(rows)))


def pads_attention(device: torch.device) -> bool:
    """A GPU pays more for many small calls, one for each length, than for padding."""
    return device.type != "cpu"


class Pack:
    """Where each text lies in a matrix with one row a token."""

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        self.lengths = np.array(lengths)
        self.device = device
        self.starts = self.lengths.cumsum() - self.lengths
        self.positions = np.arange(self.lengths.sum()) - self.starts.repeat(self.lengths)
        self._runs = [(len(list(run)), length) for length, run in groupby(lengths)]
        self.pads_attention = pads_attention(device)

    def runs(self, tokens: Tensor) -> list[Tensor]:
        """Views of (texts, length, width), one for each run of texts of one length."""
        sizes = [count * length for count, length in self._runs]
        parts = tokens[: sum(sizes)].split(sizes)
        return [part.unflatten(0, run) for part, run in zip(parts, self._runs, strict=True)]

    def blocks(self, tokens: Tensor) -> list[Tensor]:
        """As `runs`, or one padded block that `visible` masks."""
        return [tokens[self._padded_places]] if self.pads_attention else self.runs(tokens)

    def unblocked(self, blocks: list[Tensor]) -> Tensor:
        tokens = torch.cat([block.flatten(0, 1) for block in blocks])
        return at_least_min_rows(tokens[self._real_places] if self.pads_attention else tokens)

    @cached_property
    def visible(self) -> Tensor | None:
        return self.tensor(self._real[:, None, None, :]) if self.pads_attention else None

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self.device)

    @cached_property
    def _real(self) -> np.ndarray:
        return np.arange(self.lengths.max()) < self.lengths[:, None]

    @cached_property
    def _real_places(self) -> Tensor:
        return self.tensor(np.flatnonzero(self._real))

    @cached_property
    def _padded_places(self) -> Tensor:
        return self.tensor(self.starts[:, None] + np.arange(self.lengths.max()) * self._real)


class PackedEncoder:
    """The packed pass. Give it rows in order of length: attention runs once for each length."""

    def __init__(
        self,
        modules: EncoderLayers,
        prefix: Tensor | None = None,
        spell: Callable[[Sequence[str]], Tensor] | None = None,
        given: Tensor | None = None,
        noise: Noise | None = None,
    ) -> None:
        self.modules = modules
        self.prefix = prefix
        self.spell = spell
        self.given = given  # the vectors that the rows' `Tokens.given` refer to
        self.noise = noise

    def all_states(self, rows: Sequence[Tokens]) -> list[Tensor]:
        """The last layer's output, as `Pack.runs` gives it."""
        pack = self._pack(rows)
        return pack.runs(self._run_layers(len(self.modules.layers), rows, pack))

    def first_states(self, rows: Sequence[Tokens]) -> Tensor:
        """The last layer's output at each text's first token, with spare rows up to MIN_ROWS."""
        pack = self._pack(rows)
        last = len(self.modules.layers) - 1
        starts = pack.tensor(pack.starts)  # now, since a copy to a GPU waits for its queue
        layer = self.modules.layers[last]
        hidden = self._run_layers(last, rows, pack)
        first = at_least_min_rows(hidden[starts])
        if self.prefix is None:
            attended = self._attend_from_first(layer, first, hidden, pack)
        else:
            projected = [product(linear, hidden) for linear in layer.projections]
            everywhere = self._attend(last, projected, pack)
            attended = at_least_min_rows(everywhere[starts])
        states = _feed_forward(layer, attended, first)
        noise = self.noise(last, rows) if self.noise else None
        if noise is not None:
            states[: len(rows)] += noise[starts]
        return states

    def _pack(self, rows: Sequence[Tokens]) -> Pack:
        return Pack([len(row.ids) for row in rows], self.modules.words.weight.device)

    def _run_layers(self, layers: int, rows: Sequence[Tokens], pack: Pack) -> Tensor:
        distinct, places = self._distinct_embeddings(rows, pack)
        hidden = distinct[places]
        for number, layer in enumerate(self.modules.layers[:layers]):
            # Candidates share most tokens, and the first projections do not see the context.
            projected = [
                product(linear, hidden) if number else product(linear, distinct)[places]
                for linear in layer.projections
            ]
            hidden = _feed_forward(layer, self._attend(number, projected, pack), hidden)
            noise = self.noise(number, rows) if self.noise else None
            if noise is not None:
                hidden[: len(noise)] += noise
        return hidden

    def _distinct_embeddings(self, rows: Sequence[Tokens], pack: Pack) -> tuple[Tensor, Tensor]:
        """The input for each different (token, segment, position), and each token's row in it."""
        modules = self.modules
        vocabulary = modules.words.num_embeddings
        ids = np.fromiter(chain.from_iterable(row.ids for row in rows), np.int64)
        segments = np.fromiter(chain.from_iterable(row.segments for row in rows), np.int64)
        if ids.max() >= vocabulary:
            raise IndexError(f"the tokenizer gave token {ids.max()}, which the model lacks")
        positions = pack.positions + modules.first_position
        if modules.first_position and self.spell is None:
            # From ids, RoBERTa gives a text's own "<pad>" no position of its own.
            counted = ids != modules.first_position - 1
            before = counted.cumsum() - counted
            ranks = before - before[pack.starts].repeat(pack.lengths)
            positions = np.where(counted, ranks, -1) + modules.first_position
        # Past the vocabulary come the given vectors, and then the spelled words.
        spelled: dict[str, int] = {}
        first_spelled = vocabulary
        if self.given is not None:
            first_spelled += len(self.given)
        for start, row in zip(pack.starts.tolist(), rows, strict=True):
            for position, word in row.spelled:
                ids[start + position] = spelled.setdefault(word, first_spelled + len(spelled))
            for position, number in row.given:
                ids[start + position] = vocabulary + number
        keys = (ids * (segments.max() + 1) + segments) * (positions.max() + 1) + positions
        _, kept, places = np.unique(keys, return_index=True, return_inverse=True)
        ids = ids[kept]
        segments = segments[kept]
        positions = positions[kept]
        vectors = modules.words(pack.tensor(ids[ids < vocabulary]))
        if self.given is not None:
            numbers = pack.tensor(ids[(ids >= vocabulary) & (ids < first_spelled)] - vocabulary)
            vectors = torch.cat([vectors, self.given[numbers]])
        if spelled and self.spell is not None:
            numbers = pack.tensor(ids[ids >= first_spelled] - first_spelled)
            vectors = torch.cat([vectors, self.spell(list(spelled))[numbers]])
        if modules.segments is not None:
            vectors += modules.segments(pack.tensor(segments))
        vectors += modules.positions(pack.tensor(positions))
        spare = max(0, MIN_ROWS - len(places))
        return at_least_min_rows(modules.norm(vectors)), pack.tensor(np.pad(places, (0, spare)))

    def _attend(self, number: int, projected: list[Tensor], pack: Pack) -> Tensor:
        attended = []
        visible = pack.visible
        if self.prefix is not None and visible is not None:
            visible = pad(visible, (self.prefix.shape[2], 0), value=True)
        for queries, keys, values in zip(*map(pack.blocks, projected), strict=True):
            if self.prefix is not None:
                extra = self.prefix[number].to(keys).expand(len(keys), -1, -1, -1)
                keys = torch.cat([extra[:, 0], keys], 1)
                values = torch.cat([extra[:, 1], values], 1)
            queries, keys, values = (
                block.unflatten(2, (self.modules.heads, -1)).transpose(1, 2)
                for block in (queries, keys, values)
            )
            mixed = scaled_dot_product_attention(queries, keys, values, visible)
            attended.append(mixed.transpose(1, 2).flatten(2))
        return pack.unblocked(attended)

    def _attend_from_first(self, layer: Layer, first: Tensor, hidden: Tensor, pack: Pack) -> Tensor:
        """With one query a text, project the query and the mix, and no token's key or value.

        The keys' bias adds the same to every score, and so drops out of the softmax.
        """
        heads = self.modules.heads
        width = hidden.shape[1]
        queries = layer.query(first).unflatten(1, (heads, -1)).transpose(0, 1)
        probes = (queries @ layer.key.weight.view(heads, -1, width)).transpose(0, 1).contiguous()
        # On a CPU, attention with so few queries rounds by the thread that runs it.
        dtype = torch.float64 if hidden.is_cpu else hidden.dtype
        mixes = torch.zeros_like(probes)
        scale = queries.shape[2] ** -0.5
        done = 0
        for block in pack.blocks(hidden):
            texts = slice(done, done + len(block))
            done = texts.stop
            states = block.unsqueeze(1).to(dtype)
            mixes[texts] = scaled_dot_product_attention(
                probes[texts].unsqueeze(1).to(dtype), states, states, pack.visible, scale=scale
            ).squeeze(1)
        values = mixes.transpose(0, 1) @ layer.value.weight.view(heads, -1, width).transpose(1, 2)
        return values.transpose(0, 1).flatten(1) + layer.value.bias


def _feed_forward(layer: Layer, attended: Tensor, residual: Tensor) -> Tensor:
    hidden = layer.attention_norm(product(layer.out_proj, attended) + residual)
    wide = layer.activation(product(layer.ffn_in, hidden))
    return layer.output_norm(product(layer.ffn_out, wide) + hidden)


class PackedStates:
    """Yields an encoder's last hidden states, as (row numbers, states) for each text length."""

    def __init__(self, modules: EncoderLayers) -> None:
        self._encoder = PackedEncoder(modules)
        self._budget = TokenBudget()

    def __call__(self, ids: Sequence[list[int]]) -> Iterator[tuple[list[int], Tensor]]:
        rows = [Tokens(text_ids, [0] * len(text_ids)) for text_ids in ids]
        device = self._encoder.modules.words.weight.device
        for numbers, runs in self._budget.batches(rows, self._encoder.all_states, device):
            for run in runs:
                yield numbers[: len(run)], run
                numbers = numbers[len(run) :]


def packed_states(model: Any) -> PackedStates | None:
    modules = encoder_layers(model)
    return None if modules is None else PackedStates(modules)


def product(linear: Map, rows: Tensor) -> Tensor:
    """`linear(rows)`, by the faster CPU library. The choice ignores the number of rows."""
    if (
        HAS_WIDE_VECTORS
        and type(linear) is nn.Linear
        and min(linear.weight.shape) >= MIN_WIDTH
        and rows.is_cpu
        and rows.dtype == torch.float32
        and not torch.is_autocast_enabled("cpu")
    ):
        return torch.ops.mkldnn._linear_pointwise(rows, linear.weight, linear.bias, "none", [], "")
    return linear(rows)
