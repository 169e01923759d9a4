"""Clusters of the spans' pooled states, matched to the new classes: by k-means, or by RoCORE."""

import random
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss
from torch.nn.utils.rnn import pad_sequence

from textsiege.core.text import Text
from textsiege.defenders.base import Progress
from textsiege.tasks.classification.relations import EntityPair
from textsiege.victims.transformer.batching import ScoreCache, score_with_cache, to_finite_array
from textsiege.victims.transformer.custom_network import CustomNetworkOnBackbone, run_layers

TEXTS_AT_ONCE = 64
NEVER = -1e4  # the logit of a known class

# The input of the last layer, and for each span, which of its tokens lie in that.
LowerStates = tuple[Tensor, Tensor]
WIDTHS = (512, 512, 256)
BATCH = 100
CENTRE_WEIGHT, PENALTY, MARGIN = 0.005, 1e-5, 2.0


class ClusterModel(CustomNetworkOnBackbone):
    """Its backbone is cut after the layer that is read. A linear layer scores the clusters."""

    kind = "clusters"

    def __init__(self, settings: dict[str, Any], backbone: Any, tokenizer: Any) -> None:
        network = nn.Module()
        network.backbone = backbone
        self.width = settings["spans"] * backbone.config.hidden_size
        network.clusters = nn.Linear(self.width, len(settings["new"]))
        network.register_buffer("matching", torch.tensor(settings["new"]))  # each cluster's class
        super().__init__(network, settings, tokenizer, settings["max_length"])

    @property
    def last_layer(self) -> nn.Module:
        return self.model.backbone.encoder.layer[-1]

    @torch.no_grad()
    def lower_states(self, texts: Sequence[Text]) -> list[LowerStates]:
        """The frozen layers' output for each text, read without its markers."""
        backbone = self.model.backbone.eval()
        pairs = list(map(EntityPair.of, texts))
        order = sorted(range(len(pairs)), key=lambda number: len(pairs[number].sentence))
        found: dict[int, LowerStates] = {}
        for start in range(0, len(order), TEXTS_AT_ONCE):
            numbers = order[start : start + TEXTS_AT_ONCE]
            encoded = self.tokenizer(
                [pairs[number].sentence for number in numbers],
                padding=True, truncation=True, max_length=self.max_length,
                return_offsets_mapping=True, return_tensors="pt",
            ).to(self.device)  # fmt: skip
            states = backbone.embeddings(input_ids=encoded["input_ids"])
            visible = encoded["attention_mask"].bool()[:, None]
            states = run_layers(backbone.encoder.layer[:-1], states, visible)
            lengths = encoded["attention_mask"].sum(dim=1).tolist()
            for number, own, offsets, length in zip(
                numbers, states, encoded["offset_mapping"], lengths, strict=True
            ):
                spans = offsets.new_tensor(pairs[number].spans)
                inside = (offsets[:length, :1] < spans[:, 1]) & (offsets[:length, 1:] > spans[:, 0])
                inside[0] |= ~inside.any(dim=0)  # a span that was cut off reads the first token
                found[number] = own[:length].clone(), inside
        return [found[number] for number in range(len(pairs))]

    def pooled(self, lowers: Sequence[LowerStates]) -> Tensor:
        states, inside = (
            pad_sequence(list(side), batch_first=True) for side in zip(*lowers, strict=True)
        )
        is_real = pad_sequence([own.new_ones(len(own)) for _, own in lowers], batch_first=True)
        states = run_layers([self.last_layer], states, is_real[:, None])
        return states[:, :, None].masked_fill(~inside[..., None], -torch.inf).amax(dim=1).flatten(1)

    @torch.no_grad()
    def all_pooled(self, lowers: Sequence[LowerStates]) -> Tensor:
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

    def logits(self, texts: Sequence[Text], seen: ScoreCache | None = None) -> np.ndarray:
        self.passes += len(texts)
        scores = score_with_cache(texts, self._cluster_scores, seen)
        logits = scores.min(axis=1, keepdims=True) + np.full(len(self.classes), NEVER)
        logits[:, self.model.matching.tolist()] = scores
        return logits[:, self.columns or slice(None)]

    @torch.no_grad()
    def _cluster_scores(self, texts: list[Text]) -> np.ndarray:
        return to_finite_array(self.model.clusters(self.all_pooled(self.lower_states(texts))))


def k_means(points: Tensor, clusters: int, starts: int) -> tuple[Tensor, Tensor]:
    """Each point's cluster, and the centres."""
    from sklearn.cluster import KMeans

    found = KMeans(clusters, n_init=starts, random_state=random.randrange(2**31))
    labels = torch.from_numpy(found.fit_predict(points.cpu().numpy()))
    return labels.to(points.device), torch.from_numpy(found.cluster_centers_).to(points)


@torch.no_grad()
def fit_k_means(model: ClusterModel, unlabelled: Sequence[LowerStates]) -> None:
    """The nearest centre has the highest score of a linear layer."""
    head = model.model.clusters
    _, centres = k_means(model.all_pooled(unlabelled), head.out_features, starts=10)
    head.weight.copy_(centres / model.width**0.5)
    head.bias.copy_(-centres.square().sum(dim=1) / 2 / model.width**0.5)


def pair_loss(logits: Tensor, clusters: Tensor) -> Tensor:
    """Pairs that k-means joins should agree, and others differ by the margin."""
    logs = logits.log_softmax(dim=1)
    fixed = logs.detach()
    divergences = (fixed.exp() * fixed).sum(dim=1, keepdim=True) - fixed.exp() @ logs.T
    is_joined = clusters[:, None] == clusters
    return 2 * torch.where(is_joined, divergences, (MARGIN - divergences).clamp_min(0)).mean()


def fit_rocore(
    model: ClusterModel,
    labelled: Sequence[LowerStates],
    labels: Sequence[int],
    unlabelled: Sequence[LowerStates],
    epochs: tuple[int, int],
    rate: float,
    progress: Progress,
) -> None:
    """RoCORE (Zhao et al., 2021). `epochs` are those of the autoencoder alone, and then of all."""
    known, targets = torch.tensor(labels, device=model.device).unique(return_inverse=True)
    encoder, decoder = _layers((model.width, *WIDTHS)), _layers((*WIDTHS[::-1], model.width))
    known_head = nn.Linear(model.width, len(known))
    trained = nn.ModuleList(
        [encoder, decoder, known_head, model.model.clusters, model.last_layer]
    ).to(model.device)
    optimiser = torch.optim.Adam(trained.parameters(), lr=rate)
    sides = labelled, unlabelled
    for epoch in range(sum(epochs)):
        is_joint = epoch >= epochs[0]
        with torch.no_grad():
            if epoch == 0 or epoch > epochs[0]:  # the layer has not changed before
                pooled = list(map(model.all_pooled, sides))
            codes = encoder(pooled[0])
            centres = codes.new_zeros(len(known), codes.shape[1]).index_add_(0, targets, codes)
            centres /= targets.bincount()[:, None]
            if is_joint:
                clusters, _ = k_means(
                    encoder(pooled[1]), model.model.clusters.out_features, starts=3
                )
        model.last_layer.train()
        for batches in zip(*_batches(list(map(len, sides))), strict=True):
            states = [
                model.pooled([side[n] for n in batch]) if is_joint else cached[batch]
                for side, cached, batch in zip(sides, pooled, batches, strict=True)
            ]
            fixed = torch.cat(states).detach()
            codes = encoder(fixed)
            offsets = codes[: len(batches[0])] - centres[targets[batches[0]]]
            loss = (
                mse_loss(decoder(codes), fixed)
                + CENTRE_WEIGHT * offsets.square().sum(dim=1).mean() / 2
            )
            loss = loss + PENALTY * sum(each.square().sum() for each in trained[:2].parameters())
            if is_joint:
                loss = loss + cross_entropy(known_head(states[0]), targets[batches[0]])
                loss = loss + pair_loss(model.model.clusters(states[1]), clusters[batches[1]])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        progress(epoch + 1, sum(epochs))


def _layers(widths: Sequence[int]) -> nn.Sequential:
    steps = [each for sizes in pairwise(widths) for each in (nn.Linear(*sizes), nn.LeakyReLU())]
    return nn.Sequential(*steps[:-1])


def _batches(sizes: list[int]) -> list[list[list[int]]]:
    """For each side, as many as the larger has. The smaller starts again."""
    count = -(-max(sizes) // BATCH)
    sides = []
    for size in sizes:
        each = min(BATCH, size)
        order = [
            n for _ in range(-(-count * each // size)) for n in random.sample(range(size), size)
        ]
        sides.append([order[start * each : (start + 1) * each] for start in range(count)])
    return sides
