"""Clusters of the two spans' pooled states, each matched to one of the new classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from textsiege.core.text import Text
from textsiege.defenders.model.relations.triples import Pair
from textsiege.victims.transformer.batching import scored_once
from textsiege.victims.transformer.custom_network import OwnModelOnBackbone, finite

TEXTS_AT_ONCE = 64
NEVER = -1e4  # the logit of a known class

# The input of the last layer, and for each span, which of its tokens lie in that.
Lower = tuple[Tensor, Tensor]


class ClusterModel(OwnModelOnBackbone):
    """Its backbone is cut after the layer that is read. A linear layer scores the clusters."""

    network = "clusters"

    def __init__(self, settings: dict[str, Any], backbone: Any, tokenizer: Any) -> None:
        network = nn.Module()
        network.backbone = backbone
        self.width = settings["spans"] * backbone.config.hidden_size
        network.clusters = nn.Linear(self.width, len(settings["new"]))
        network.register_buffer("matching", torch.tensor(settings["new"]))  # each cluster's class
        super().__init__(network, tokenizer, settings["max_length"])
        self.settings = settings

    @property
    def last_layer(self) -> nn.Module:
        return self.model.backbone.encoder.layer[-1]

    @torch.no_grad()
    def lower(self, texts: Sequence[Text]) -> list[Lower]:
        """What the frozen layers make of each text, which has no markers here."""
        backbone = self.model.backbone.eval()
        pairs = list(map(Pair.of, texts))
        order = sorted(range(len(pairs)), key=lambda number: len(pairs[number].sentence))
        found: dict[int, Lower] = {}
        for start in range(0, len(order), TEXTS_AT_ONCE):
            numbers = order[start : start + TEXTS_AT_ONCE]
            encoded = self.tokenizer(
                [pairs[number].sentence for number in numbers],
                padding=True, truncation=True, max_length=self.max_length,
                return_offsets_mapping=True, return_tensors="pt",
            ).to(self.device)  # fmt: skip
            states = backbone.embeddings(input_ids=encoded["input_ids"])
            for layer in backbone.encoder.layer[:-1]:
                states = _through(layer, states, encoded["attention_mask"].bool())
            lengths = encoded["attention_mask"].sum(dim=1).tolist()
            for number, own, offsets, length in zip(
                numbers, states, encoded["offset_mapping"], lengths, strict=True
            ):
                spans = offsets.new_tensor(pairs[number].spans)
                inside = (offsets[:length, :1] < spans[:, 1]) & (offsets[:length, 1:] > spans[:, 0])
                inside[0] |= ~inside.any(dim=0)  # a span that was cut off reads the first token
                found[number] = own[:length].clone(), inside
        return [found[number] for number in range(len(pairs))]

    def pooled(self, lowers: Sequence[Lower]) -> Tensor:
        states, inside = (
            pad_sequence(list(side), batch_first=True) for side in zip(*lowers, strict=True)
        )
        is_real = pad_sequence([own.new_ones(len(own)) for _, own in lowers], batch_first=True)
        states = _through(self.last_layer, states, is_real)
        return states[:, :, None].masked_fill(~inside[..., None], -torch.inf).amax(dim=1).flatten(1)

    @torch.no_grad()
    def all_pooled(self, lowers: Sequence[Lower]) -> Tensor:
        self.eval()
        starts = range(0, len(lowers), TEXTS_AT_ONCE)
        return torch.cat([self.pooled(lowers[start : start + TEXTS_AT_ONCE]) for start in starts])

    @torch.no_grad()
    def match(self, texts: Sequence[Text], labels: Sequence[int]) -> None:
        """Give each cluster the class that it shares most of these examples with, one to one."""
        from scipy.optimize import linear_sum_assignment

        new = self.settings["new"]
        own = [(text, label) for text, label in zip(texts, labels, strict=True) if label in new]
        if not own:
            raise ValueError(
                "the validation data has no example of a new class to match clusters on"
            )
        clusters = self._cluster_scores([text for text, _ in own]).argmax(axis=1)
        shared = np.zeros((len(new), len(new)))
        np.add.at(shared, (clusters, [new.index(label) for _, label in own]), 1)
        _, classes = linear_sum_assignment(shared, maximize=True)
        self.model.matching.copy_(torch.tensor(new)[classes])

    def logits(
        self, texts: Sequence[Text], seen: dict[bytes, np.ndarray] | None = None
    ) -> np.ndarray:
        self.passes += len(texts)
        scores = scored_once(texts, self._cluster_scores, seen)
        logits = scores.min(axis=1, keepdims=True) + np.full(len(self.classes), NEVER)
        logits[:, self.model.matching.tolist()] = scores
        return logits[:, self.columns or slice(None)]

    @torch.no_grad()
    def _cluster_scores(self, texts: list[Text]) -> np.ndarray:
        return finite(self.model.clusters(self.all_pooled(self.lower(texts))))


def _through(layer: nn.Module, states: Tensor, is_real: Tensor) -> Tensor:
    hiding = torch.where(is_real, 0.0, torch.finfo(states.dtype).min)[:, None, None, :]
    outputs = layer(states, attention_mask=hiding)
    return outputs[0] if isinstance(outputs, tuple) else outputs
