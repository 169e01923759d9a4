"""Randomised smoothing with masked inference (Moon et al., 2023)."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from textsiege.core.victim import Draw
from textsiege.defenders.base import Step

from .smoothing import AT_INFERENCE, Randomised, mean_probabilities

if TYPE_CHECKING:
    from torch import Tensor

    from textsiege.defenders.model.classifier import Classifier
    from textsiege.defenders.model.tokens import Tokens

NOISY_EVERY = 3  # layers, from the first
SHORT_TEXT = 10  # tokens; a text this short has one mask


@dataclass(frozen=True)
class RSMI(Randomised):
    """Mask the tokens that sway the loss most, and add noise to the hidden states."""

    noise: float = field(default=0.2, metadata={"min": 0})
    masks: int = field(default=2, metadata={"min": 0})
    gradient_weight: float = field(default=1.0, metadata={"min": 0})
    first_draws: int = field(default=5, metadata=AT_INFERENCE)  # enough, if they all agree
    draws: int = field(default=50, metadata=AT_INFERENCE)
    pool: int = field(default=5, metadata=AT_INFERENCE)  # salient tokens that those choose from
    search_draws: int = field(default=10, metadata=AT_INFERENCE)

    def train_step(self, step: Step) -> None:
        import torch

        from textsiege.defenders.model.anatomy import required_anatomy

        classifier, was_training = step.classifier, step.classifier.training
        classifier.eval()
        gradient = step.gradient_at(step.zero_delta())
        classifier.train(was_training)
        rows, saliencies = classifier.read(step.texts), gradient.norm(dim=-1).cpu().numpy()
        masked = [
            _masked(classifier, row, self._chosen(_ranked(classifier, row, own)))
            for row, own in zip(rows, saliencies, strict=True)
        ]
        step = replace(step, batch=classifier.batch(masked))
        with ExitStack() as hooks:
            for layer in required_anatomy(step.model).layers[::NOISY_EVERY]:
                hooks.enter_context(
                    layer.output_norm.register_forward_hook(
                        lambda _, __, states: states + self.noise * torch.randn_like(states)
                    )
                )
            step.loss(self.gradient_weight * gradient[:, : step.batch.ids.shape[1]]).backward()

    def probabilities(
        self, classifier: Classifier, asked: Sequence[Draw]
    ) -> tuple[list[np.ndarray], int]:
        """A search follows the mean of both stages' draws, since either can give the answer."""
        from scipy.special import softmax

        from textsiege.defenders.model.gradients import saliencies

        texts = list(dict.fromkeys(text for text, _, _ in asked))
        rows = dict(zip(texts, classifier.read(texts), strict=True))
        ranked = {
            text: _ranked(classifier, rows[text], own)
            for text, own in zip(texts, saliencies(classifier, list(rows.values())), strict=True)
        }
        passes = len(texts)

        def copies(number: int, draws: range, fixed: int) -> list[Tokens]:
            """Those below `fixed` mask the most salient tokens, and the others random ones."""
            text, seed, _ = asked[number]
            return [
                _masked(
                    classifier,
                    rows[text]._replace(noise_seed=(seed, n)),
                    self._chosen(ranked[text], None if n < fixed else (seed, n)),
                )
                for n in draws
            ]

        def scored(groups: list[list[Tokens]]) -> list[np.ndarray]:
            nonlocal passes
            passes += len(flat := [row for group in groups for row in group])
            found = classifier.logits_of(flat, noise=lambda *at: self._noise(classifier, *at))
            return np.split(found, np.cumsum(list(map(len, groups)))[:-1])

        first, searched = self.first_draws, self.search_draws
        found = scored(
            [
                copies(number, range(first), first)
                if deployed
                else copies(number, range(searched), (searched + 1) // 2)
                for number, (_, _, deployed) in enumerate(asked)
            ]
        )
        if unsure := [n for n, own in enumerate(found) if asked[n][2] and np.ptp(own.argmax(1))]:
            again = scored([copies(n, range(first, first + self.draws), 0) for n in unsure])
            for number, own in zip(unsure, again, strict=True):
                found[number] = own
        return [
            softmax(own.mean(axis=0)) if deployed else mean_probabilities(own, [len(own)])[0]
            for own, (_, _, deployed) in zip(found, asked, strict=True)
        ], passes

    def _chosen(self, ranked: list[int], seed: Sequence[int] | None = None) -> list[int]:
        count = min(self.masks, 1) if len(ranked) <= SHORT_TEXT else self.masks
        if seed is None:
            return ranked[:count]
        pool = ranked[: max(self.pool, count)]
        return [pool[n] for n in np.random.default_rng(seed).permutation(len(pool))[:count]]

    def _noise(self, classifier: Classifier, layer: int, rows: Sequence[Tokens]) -> Tensor | None:
        """Under one seed, a position's noise is the same in every text."""
        if layer % NOISY_EVERY:
            return None
        width, longest = classifier.model.config.hidden_size, max(len(row.ids) for row in rows)
        drawn = {
            seed: np.random.default_rng([*seed, layer, 1]).standard_normal((longest, width), "f4")
            for seed in {row.noise_seed for row in rows}
        }
        each = np.concatenate([drawn[row.noise_seed][: len(row.ids)] for row in rows])
        return self.noise * classifier.table.new_tensor(each)


def _ranked(classifier: Classifier, row: Tokens, saliency: np.ndarray) -> list[int]:
    """The places of a text's own tokens, the most salient first."""
    framing = classifier.tokenizer.cls_token_id, classifier.tokenizer.sep_token_id
    order = np.argsort(-saliency[: len(row.ids)], kind="stable").tolist()
    return [place for place in order if row.ids[place] not in framing]


def _masked(classifier: Classifier, row: Tokens, places: list[int]) -> Tokens:
    ids, mask = list(row.ids), classifier.tokenizer.mask_token_id
    for place in places:
        ids[place] = mask
    return row._replace(ids=ids, spelled=tuple(s for s in row.spelled if s[0] not in places))
