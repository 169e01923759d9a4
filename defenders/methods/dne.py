"""Dirichlet Neighbourhood Ensemble (Zhou et al., 2021)."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from textsiege.core.victim import Draw
from textsiege.defenders.base import PerturbationWarmup
from textsiege.defenders.methods.adversarial_training import FLOOR
from textsiege.defenders.methods.smoothing import AT_INFERENCE, Randomised, mean_probabilities
from textsiege.defenders.methods.synonyms import SynonymDefender, synonyms_of
from textsiege.defenders.step import Step

if TYPE_CHECKING:
    from torch import Tensor

    from textsiege.victims.transformer.classifier import Classifier

HOPS = 2
LEAST_WEIGHT = 1e-6  # so that an ascent can raise a corner that the draw left out


class Mixed(NamedTuple):
    """One token of a text, under one seed. Together the fields seed its weights."""

    seed: int
    token: int
    occurrence: int
    draws: int


@dataclass(frozen=True)
class DNE(SynonymDefender, Randomised, PerturbationWarmup):
    """Train and predict on random mixtures of each word, its synonyms and theirs."""

    max_synonyms: int = field(default=2, metadata={"min": 0})
    concentration: float = field(default=1.0, metadata={"min": 0.01})
    second_hop: float = field(default=0.5, metadata={"min": 0})  # its share of the concentration
    steps: int = field(default=3, metadata={"min": 0})
    alpha: float = field(default=10.0, metadata={"min": 0})  # an ascent's length, in log-weights
    draws: int = field(default=12, metadata=AT_INFERENCE)
    search_draws: int = field(default=12, metadata=AT_INFERENCE)

    def train_step(self, step: Step) -> None:
        import torch

        from textsiege.defenders.methods.synonyms import mixture_delta

        table = step.classifier.table
        tokens, hops = synonyms_of(step.classifier).hull(HOPS).on_host(step.batch.ids)
        corners = torch.from_numpy(tokens).to(step.batch.ids)
        shapes = self._concentrations(hops)
        weights = torch.from_numpy(_dirichlet(np.random, shapes)).to(table)
        empty = torch.from_numpy(shapes == 0).to(table.device)
        log_weights = (weights + LEAST_WEIGHT).log()
        for _ in range(self.steps + 1):
            leaf = log_weights.detach().requires_grad_()
            weights = leaf.masked_fill(empty, -torch.inf).softmax(dim=-1)
            logits = step.logits(step.strength * mixture_delta(weights, corners, table))
            gradient = step.backward_for(leaf, logits, 1 / (self.steps + 1))
            length = gradient.norm(dim=-1, keepdim=True).clamp_min(FLOOR)
            log_weights = log_weights + self.alpha * gradient / length

    def probabilities(
        self, classifier: Classifier, asked: Sequence[Draw]
    ) -> tuple[list[np.ndarray], int]:
        """Average over random mixtures. Each token seeds its own, so an edit moves no others."""
        hull = synonyms_of(classifier).hull(HOPS)
        counts = [self.draws if deployed else self.search_draws for _, _, deployed in asked]
        rows = []
        firsts: dict[Mixed, int] = {}  # where each key's draws start in `vectors`
        total = 0
        texts = classifier.read([text for text, _, _ in asked])
        for row, (_, seed, _), count in zip(texts, asked, counts, strict=True):
            occurrences = Counter[int]()
            places = []
            for place, token in enumerate(row.ids):
                if hull.hops[token, 1] >= 0:
                    occurrences[token] += 1
                    key = Mixed(seed, token, occurrences[token], count)
                    if key not in firsts:
                        firsts[key] = total
                        total += count
                    places.append((place, firsts[key]))
            rows += [
                row._replace(given=tuple((place, first + draw) for place, first in places))
                for draw in range(count)
            ]
        vectors = self._mixtures(classifier, list(firsts)) if firsts else None
        return mean_probabilities(classifier.logits_of(rows, vectors), counts), len(rows)

    def _mixtures(self, classifier: Classifier, keys: list[Mixed]) -> Tensor:
        """The vectors of each key's draws in turn."""
        import torch

        hull = synonyms_of(classifier).hull(HOPS)
        table = classifier.table.detach()
        drawn = []
        for key in keys:
            filled = hull.hops[key.token] >= 0
            shapes = np.tile(self._concentrations(hull.hops[key.token, filled]), (key.draws, 1))
            weights = _dirichlet(np.random.default_rng(key), shapes)
            drawn.append((weights, hull.corners[key.token, filled]))
        if table.is_cpu:  # `embedding_bag` rounds differently, which would change stored results
            return torch.cat([table.new_tensor(own) @ table[corners] for own, corners in drawn])
        all_corners = np.concatenate([np.tile(corners, len(own)) for own, corners in drawn])
        all_weights = np.concatenate([own.ravel() for own, _ in drawn])
        sizes = np.repeat([len(corners) for _, corners in drawn], [key.draws for key in keys])
        return torch.nn.functional.embedding_bag(
            torch.from_numpy(all_corners).to(table.device),
            table,
            torch.from_numpy(sizes.cumsum() - sizes).to(table.device),
            mode="sum",
            per_sample_weights=table.new_tensor(all_weights),
        )

    def _concentrations(self, hops: np.ndarray) -> np.ndarray:
        return self.concentration * np.array([1, 1, self.second_hop, 0])[hops]


def _dirichlet(generator: Any, shapes: np.ndarray) -> np.ndarray:
    """Draw Dirichlet weights along the last axis. A concentration of 0 gives a weight of 0."""
    gammas = generator.standard_gamma(shapes) + np.finfo(float).tiny * (shapes > 0)
    return gammas / gammas.sum(axis=-1, keepdims=True)
