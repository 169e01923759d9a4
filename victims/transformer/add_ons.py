"""The add-ons that the packed passes support: a mimic of embeddings, and an attention prefix."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from textsiege.core.spelling import repairs_of

MAX_CHARACTERS = 48  # a longer word is read up to here
MAX_CACHED_WORDS = 100_000
# A mimic's file has a tensor for each of these that is on.
SWITCHES = ("keeps_case", "only_typos")
HIDDEN_WIDTH = 512  # of the network that makes a learned prefix


def normalised_spelling(word: str, keeps_case: bool) -> str:
    return (word if keeps_case else word.lower())[:MAX_CHARACTERS]


class Mimic(nn.Module):
    """Gives any spelling a vector in the backbone's embedding space."""

    row_length: Tensor

    def __init__(self, row_length: float) -> None:
        super().__init__()
        self.register_buffer("row_length", torch.tensor(row_length))
        self.keeps_case = False  # true for a cased tagger
        self.only_typos = False  # and not every word of several pieces
        self._cache: dict[str, Tensor] = {}

    def spelling(self, word: str) -> str:
        return normalised_spelling(word, self.keeps_case)

    def reading(self, word: str) -> tuple[str, ...] | None:
        """None if it embeds this word of several pieces. Or else any two that it is split into."""
        if not self.only_typos:
            return None
        repairs = repairs_of(word)
        return None if len(repairs) == 1 else repairs

    def units(self, words: Sequence[str], tokenizer: Any) -> Tensor:
        """A unit vector for each word, with dropout off. It must not depend on the other words."""
        raise NotImplementedError

    def vectors(self, words: Sequence[str], tokenizer: Any) -> Tensor:
        """Embeddings as long as the backbone's rows."""
        if len(self._cache) > MAX_CACHED_WORDS:
            self._cache.clear()
        new = sorted(set(words) - self._cache.keys())
        if new:
            with torch.no_grad():
                units = self.units(new, tokenizer)
            embeddings = (units * self.row_length).to(self.row_length)
            self._cache.update(zip(new, embeddings.cpu(), strict=True))
        return torch.stack([self._cache[word] for word in words]).to(self.row_length)

    @property
    def cache_state(self) -> tuple[list[str], Tensor] | None:
        """The cached words and vectors, for a snapshot. Recomputed, they could round apart."""
        return (list(self._cache), torch.stack([*self._cache.values()])) if self._cache else None

    def restore_cache(self, words: list[str], vectors: Tensor) -> None:
        self._cache = dict(zip(words, vectors, strict=True))

    def save(self, path: Path) -> None:
        switches = {name: torch.ones(1) for name in SWITCHES if getattr(self, name)}
        save_file(self.state_dict() | switches, path)


class Prefix(nn.Module):
    """Extra attention keys and values. `forward` gives them as (layers, 2, length, width)."""

    def __init__(self) -> None:
        super().__init__()
        self._replacement: Tensor | None = None
        self._attending: ExitStack | None = None

    def hook_into(self, model: Any) -> Self:
        """From now on, each forward pass of `model` attends to it."""
        model.register_forward_pre_hook(self._begin_pass, with_kwargs=True)
        model.register_forward_hook(self._end_pass, always_call=True)
        return self

    @contextmanager
    def replaced_by(self, prefixes: Tensor) -> Iterator[None]:
        """Within the context, the model attends to these, one for each text of its batch."""
        self._replacement = prefixes
        try:
            yield
        finally:
            self._replacement = None

    def for_texts(self, count: int) -> Tensor:
        if self._replacement is not None:
            return self._replacement
        return self().expand(count, -1, -1, -1, -1)

    def _begin_pass(self, model: Any, _: Any, inputs: dict[str, Any]) -> None:
        mask = inputs["attention_mask"]
        self._attending = ExitStack()
        self._attending.enter_context(attend_to_prefix(model, self.for_texts(len(mask)), mask))

    def _end_pass(self, *_: Any) -> None:
        if self._attending is not None:
            self._attending.close()
            self._attending = None


class LearnedPrefix(Prefix):
    def __init__(self, layers: int, length: int, width: int) -> None:
        super().__init__()
        self.layers = layers
        self.embeddings = nn.Parameter(torch.randn(length, width))
        self.expand = nn.Sequential(
            nn.Linear(width, HIDDEN_WIDTH), nn.Tanh(), nn.Linear(HIDDEN_WIDTH, 2 * layers * width)
        )

    def forward(self) -> Tensor:
        length, width = self.embeddings.shape
        return self.expand(self.embeddings).view(length, self.layers, 2, width).permute(1, 2, 0, 3)


class StoredPrefix(Prefix):
    keys_and_values: Tensor

    def __init__(self, keys_and_values: Tensor) -> None:
        super().__init__()
        self.register_buffer("keys_and_values", keys_and_values)

    def forward(self) -> Tensor:
        return self.keys_and_values


@contextmanager
def attend_to_prefix(model: Any, prefix: Tensor, mask: Tensor) -> Iterator[None]:
    """Make `model` attend to a prefix of (batch, layers, 2, length, width) as well as its text.

    The attention itself is replaced, because `past_key_values` shifts BERT's positions and
    DistilBERT does not take it. It has no dropout: a prefix only serves a frozen model.
    """
    visible = torch.cat([mask.new_ones(len(mask), prefix.shape[3]), mask], dim=1).bool()
    encoder = model.base_model
    if model.config.model_type == "distilbert":
        modules = [layer.attention for layer in encoder.transformer.layer]
        maps = [(module.q_lin, module.k_lin, module.v_lin, module.out_lin) for module in modules]
    else:
        modules = [layer.attention.self for layer in encoder.encoder.layer]
        maps = [(module.query, module.key, module.value, nn.Identity()) for module in modules]
    heads = model.config.num_attention_heads
    for module, linear_maps, layer_prefix in zip(modules, maps, prefix.unbind(1), strict=True):
        module.forward = partial(
            _attend, linear_maps, heads, layer_prefix, visible[:, None, None, :]
        )
    try:
        yield
    finally:
        for module in modules:
            del module.forward


def _attend(
    maps: tuple[nn.Module, ...], heads: int, prefix: Tensor, visible: Tensor, *args: Any, **kw: Any
) -> tuple[Tensor, None]:
    hidden = args[0] if args else kw["query"]
    query, key, value, output = maps

    def by_head(states: Tensor) -> Tensor:
        return states.unflatten(-1, (heads, -1)).transpose(1, 2)

    attended = scaled_dot_product_attention(
        by_head(query(hidden)),
        by_head(torch.cat([prefix[:, 0], key(hidden)], dim=1)),
        by_head(torch.cat([prefix[:, 1], value(hidden)], dim=1)),
        attn_mask=visible,
    )
    return output(attended.transpose(1, 2).flatten(2)), None
