"""Generative NER (Yan et al., 2021): a decoder that points at each entity's words."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, dropout, layer_norm
from torch.nn.utils.rnn import pad_sequence

from textsiege.core.text import Text
from textsiege.tasks.tagging.entities import Entities, Entity, Tagged, entities_in
from textsiege.tasks.tagging.networks import Tagger, word_rows
from textsiege.victims.transformer.architectures import max_tokens
from textsiege.victims.transformer.batching import to_finite_array
from textsiege.victims.transformer.classifier import Criterion
from textsiege.victims.transformer.custom_network import (
    CustomNetworkOnBackbone,
    load_bare_backbone,
    mean_rows,
)
from textsiege.victims.transformer.loading import TRAINABLE_TYPES
from textsiege.victims.transformer.tokens import Batch, Tokens, piece_ids

BACKBONES = ("bart", "t5", *TRAINABLE_TYPES)
HEAD_DROPOUT = 0.3
NEW_DECODER_LAYERS = 2
FEWEST_STEPS, STEPS_PER_WORD = 10, 1.6
NO_TARGET = -100
END = 0  # the first choice. Then come the types, and then the words


class _Options(NamedTuple):
    """For each sentence of a batch: the end, the types, and its words."""

    keys: Tensor  # that the decoder's state is scored against
    inputs: Tensor  # that the decoder reads next, after each choice
    is_real: Tensor


class _Network(nn.Module):
    def __init__(self, backbone: Any, types: int, reads_states: bool) -> None:
        super().__init__()
        self.backbone = backbone
        config = backbone.config
        width = config.hidden_size
        self.new_decoder = None if config.is_encoder_decoder else _new_decoder(config)
        self.marks = nn.Parameter(torch.zeros(2 + types, width))  # the start, the end, the types
        self.mix = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
        self._reads_states = reads_states
        self._normalises = config.model_type == "t5"  # whose embeddings dwarf its states

    def get_input_embeddings(self) -> nn.Module:
        return self.backbone.get_input_embeddings()

    def encode(self, batch: Batch) -> Tensor:
        encoder = self.backbone if self.new_decoder else self.backbone.get_encoder()
        return encoder(input_ids=batch.ids, attention_mask=batch.mask).last_hidden_state

    def options(self, states: Tensor, batch: Batch) -> _Options:
        firsts = pad_sequence([batch.ids.new_tensor(each) for each in batch.firsts], True, -1)
        at = torch.arange(len(firsts), device=firsts.device)[:, None], firsts
        pieces = self.get_input_embeddings()(batch.ids[at])
        marks = self.marks[1:].expand(len(pieces), -1, -1)
        mixed = dropout(self.mix(states[at]), HEAD_DROPOUT, self.training)
        keys = torch.cat([self._scaled(marks), (self._scaled(mixed) + self._scaled(pieces)) / 2], 1)
        is_real = nn.functional.pad(firsts >= 0, (marks.shape[1], 0), value=True)
        # A piece's embedding does not say where it is, which a new decoder is slow to work out.
        inputs = states[at] if self._reads_states else pieces
        return _Options(keys, torch.cat([marks, inputs], dim=1), is_real)

    def scores(
        self, inputs: Tensor, states: Tensor, batch: Batch, options: _Options, **cache: Any
    ) -> tuple[Tensor, Any]:
        """Of each option after each input, and the decoder's cache."""
        decoded = (self.new_decoder or self.backbone.get_decoder())(
            inputs_embeds=inputs,
            encoder_hidden_states=states,
            encoder_attention_mask=batch.mask,
            **cache,
        )
        hidden = dropout(decoded.last_hidden_state, HEAD_DROPOUT, self.training)
        scores = self._scaled(hidden) @ options.keys.mT
        return scores.masked_fill(~options.is_real[:, None], -torch.inf), decoded.past_key_values

    def _scaled(self, vectors: Tensor) -> Tensor:
        width = vectors.shape[-1]
        return layer_norm(vectors, [width]) / width**0.25 if self._normalises else vectors


def _new_decoder(config: Any) -> nn.Module:
    from transformers.models.bart.modeling_bart import BartConfig, BartDecoder

    return BartDecoder(
        BartConfig(
            vocab_size=3,  # it is only given vectors
            d_model=config.hidden_size,
            decoder_layers=NEW_DECODER_LAYERS,
            decoder_attention_heads=config.num_attention_heads,
            decoder_ffn_dim=4 * config.hidden_size,
            attn_implementation="sdpa",
        )
    )


class PointerTagger(Tagger, CustomNetworkOnBackbone):
    kind = "generative"
    emits_tags = False

    def __init__(self, settings: dict[str, Any], backbone: Any, tokenizer: Any) -> None:
        network = _Network(backbone, len(settings["classes"]), settings.get("reads_states", False))
        super().__init__(network, settings, tokenizer, max_tokens(backbone))
        self._by_ends = settings.get("by_ends", False)
        self._bare_space = tokenizer.get_vocab().get("\u2581")

    @classmethod
    def from_backbone(
        cls, folder: Path, types: Sequence[str], layers: int | None, by_ends: bool = False
    ) -> Self:
        """With `by_ends`, it points only at an entity's first and last words, so it has no gaps."""
        backbone, tokenizer = load_bare_backbone(folder, BACKBONES, layers)
        settings = {"classes": list(types), "by_ends": by_ends}
        settings["reads_states"] = not backbone.config.is_encoder_decoder
        tagger = cls(settings, backbone, tokenizer)
        names = [type.lower().replace("_", " ") for type in types]
        end = tokenizer.eos_token_id or tokenizer.sep_token_id
        start = getattr(backbone.config, "decoder_start_token_id", None)
        marks = [
            [tokenizer.cls_token_id if start is None else start],
            [end],
            *piece_ids(tokenizer, names),
        ]
        with torch.no_grad():
            tagger.model.marks.copy_(mean_rows(tagger.table, marks))
        return tagger

    def read(self, texts: Sequence[Text]) -> list[Tokens]:
        rows = word_rows(self.tokenizer, list(map(str, texts)))
        if (longest := max(len(row.ids) for row in rows)) > self.max_length:
            raise ValueError(
                f"a sentence has {longest:,} tokens, and the generative model reads at most "
                f"{self.max_length:,}. Split it"
            )
        return [
            row._replace(firsts=tuple(at + (row.ids[at] == self._bare_space) for at in row.firsts))
            for row in rows
        ]

    def targets(self, labels: Sequence[Entities], batch: Batch) -> tuple[Tensor, Batch]:
        choices = (as_choices(entities_in(label), self.classes, self._by_ends) for label in labels)
        return pad_sequence([*map(batch.ids.new_tensor, choices)], True, NO_TARGET), batch

    def forward(self, batch: Batch, delta: Tensor | None = None) -> Tensor:
        """The encoder's states. The decoder runs in `loss`, since it reads the right answers."""
        with self._training_precision():
            return self.model.encode(batch)

    def loss(self, logits: Tensor, targets: Any, criterion: Criterion) -> Tensor:
        choices, batch = targets
        with self._training_precision():
            scores = self.scores_along(choices.clamp_min(END), logits, batch)
        return cross_entropy(scores.float().mT, choices, ignore_index=NO_TARGET)

    def scores_along(self, choices: Tensor, states: Tensor, batch: Batch) -> Tensor:
        """Each step's scores, if these are the choices before it."""
        options = self.model.options(states, batch)
        sentences = torch.arange(len(choices), device=choices.device)[:, None]
        start = self.model.marks[:1].expand(len(choices), 1, -1)
        inputs = torch.cat([start, options.inputs[sentences, choices[:, :-1]]], dim=1)
        return self.model.scores(inputs, states, batch, options, use_cache=False)[0]

    def decode(self, rows: list[Tokens]) -> tuple[list[list[int]], list[list[float]]]:
        """Greedily: each sentence's choices, and by how much each beat the next best."""
        batch = self.batch(rows)
        states = self.model.encode(batch)
        options = self.model.options(states, batch)
        sentences = torch.arange(len(rows), device=states.device)
        inputs = self.model.marks[:1].expand(len(rows), 1, -1)
        has_ended = sentences < 0
        cache = None
        steps: list[Any] = []
        while len(steps) < _max_steps(max(batch.word_counts)) and not has_ended.all():
            scores, cache = self.model.scores(
                inputs, states, batch, options, past_key_values=cache, use_cache=True
            )
            steps.append(scores[:, 0].topk(2))
            chosen = steps[-1].indices[:, 0]
            has_ended |= chosen == END
            inputs = options.inputs[sentences, chosen][:, None]
        leads = torch.stack([step.values[:, 0] - step.values[:, 1] for step in steps], dim=1)
        choices = torch.stack([step.indices[:, 0] for step in steps], dim=1)
        return choices.tolist(), to_finite_array(leads).tolist()

    def tag(self, rows: list[Tokens]) -> list[Tagged]:
        def run(part: list[Tokens]) -> Iterator[Tagged]:
            for row, choices, leads in zip(part, *self.decode(part), strict=True):
                steps = _max_steps(len(row.firsts))  # its own, whatever its batch
                made = choices[:steps], leads[:steps]
                yield from_choices(*made, self.classes, len(row.firsts), self._by_ends)

        return self._budget.map(rows, lambda part: list(run(part)), self.device)


def _max_steps(words: int) -> int:
    return FEWEST_STEPS + int(STEPS_PER_WORD * words)


def as_choices(
    entities: Iterable[Entity], types: Sequence[str], by_ends: bool = False
) -> list[int]:
    """Each entity's words, or its two ends, and then its type, and last the end."""
    choices = []
    for entity in sorted(entities, key=lambda each: (each.extent.start, each.extent.stop, each)):
        places = sorted({entity.extent[0], entity.extent[-1]}) if by_ends else entity.places
        choices += [1 + len(types) + place for place in places]
        choices.append(1 + types.index(entity.type))
    return [*choices, END]


def from_choices(
    choices: Sequence[int],
    leads: Sequence[float],
    types: Sequence[str],
    words: int,
    by_ends: bool = False,
) -> Tagged:
    """A group that is empty, untyped or not in order is dropped."""
    entities = set()
    places: list[int] = []
    by_word = np.full(words, np.inf)
    word = 0  # a choice's lead goes to the word that was last pointed at
    for choice, lead in zip(choices, leads, strict=True):
        if choice > len(types):
            places.append(word := choice - 1 - len(types))
        elif choice != END:
            if places and all(first < second for first, second in pairwise(places)):
                covered = range(places[0], places[-1] + 1) if by_ends else places
                entities.add(Entity.at(covered, types[choice - 1]))
            places = []
        by_word[word] = min(by_word[word], lead)
        if choice == END:
            break
    return Tagged(frozenset(entities), by_word)
