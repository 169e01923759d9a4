"""RoCORE's training (Zhao et al., 2021), and plain k-means."""

import random
from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss

from textsiege.defenders.model.relations.clusters import ClusterModel, Lower

WIDTHS = (512, 512, 256)
BATCH = 100
CENTRE_WEIGHT, PENALTY, MARGIN = 0.005, 1e-5, 2.0


def k_means(points: Tensor, clusters: int, starts: int) -> tuple[Tensor, Tensor]:
    """Each point's cluster, and the centres."""
    from sklearn.cluster import KMeans

    found = KMeans(clusters, n_init=starts, random_state=random.randrange(2**31)).fit(
        points.cpu().numpy()
    )
    return torch.from_numpy(found.labels_).to(points.device), torch.from_numpy(
        found.cluster_centers_
    ).to(points)


@torch.no_grad()
def fit_k_means(model: ClusterModel, unlabelled: Sequence[Lower]) -> None:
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
    labelled: Sequence[Lower],
    labels: Sequence[int],
    unlabelled: Sequence[Lower],
    epochs: tuple[int, int],
    rate: float,
    progress: Callable[[int, int], None],
) -> None:
    """`epochs` are those of the autoencoder alone, and then those of everything."""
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
