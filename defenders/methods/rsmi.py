"""Randomised smoothing with masked inference (Moon et al., 2023)."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Self

import numpy as np

from textsiege.core.victim import Draw
from textsiege.defenders.base import PerturbationWarmup
from textsiege.defenders.methods.smoothing import AT_INFERENCE, Randomised, mean_probabilities
from textsiege.defenders.step import Step

if TYPE_CHECKING:
    import torch
    from torch import Tensor

    from textsiege.victims.transformer.classifier import Classifier
    from textsiege.victims.transformer.tokens import Tokens

NOISY_EVERY = 3  # layers, from the first
SHORT_TEXT = 10  # tokens; a text this short has one mask

Lengths = Mapping[tuple[int, ...], int]  # by seed

# SplitMix64's constants (Steele et al., 2014), as signed integers, which wrap around alike.
STRIDE = 0x9E3779B97F4A7C15 - 2**64
ROUNDS = ((30, 0xBF58476D1CE4E5B9 - 2**64), (27, 0x94D049BB133111EB - 2**64))
BITS = 24  # as many as float32 holds


@dataclass(frozen=True)
class RSMI(Randomised, PerturbationWarmup):
    """Mask the tokens that sway the loss most, and add noise to the hidden states."""

    noise: float = field(default=0.2, metadata={"min": 0})
    masks: int = field(default=2, metadata={"min": 0})
    gradient_weight: float = field(default=1.0, metadata={"min": 0})
    first_draws: int = field(default=5, metadata=AT_INFERENCE)  # enough, if they all agree
    draws: int = field(default=50, metadata=AT_INFERENCE)
    pool: int = field(default=5, metadata=AT_INFERENCE)  # salient tokens that those choose from
    search_draws: int = field(default=10, metadata=AT_INFERENCE)
    # False: NumPy draws other numbers from the same distribution, and a GPU has to wait for them.
    noise_on_device: bool = field(default=True, metadata={"inference": True})

    def validation_rule(self) -> Self:
        # Fixed, so that `noise_on_device` has no part in the choice of epoch.
        return replace(super().validation_rule(), noise_on_device=False)

    def train_step(self, step: Step) -> None:
        import torch

        from textsiege.victims.transformer.architectures import require_encoder_layers

        classifier = step.classifier
        was_training = classifier.training
        classifier.eval()
        gradient = step.gradient_at(step.zero_delta())
        classifier.train(was_training)
        rows = classifier.read(step.texts)
        saliencies = gradient.norm(dim=-1).cpu().numpy()
        masked = [
            _masked(classifier, row, self._chosen(_ranked(classifier, row, saliency)))
            for row, saliency in zip(rows, saliencies, strict=True)
        ]
        count = round(step.strength * len(rows))
        step = replace(step, batch=classifier.batch(masked[:count] + rows[count:]))
        noise = step.strength * self.noise
        with ExitStack() as hooks:
            for layer in require_encoder_layers(step.model).layers[::NOISY_EVERY]:
                hooks.enter_context(
                    layer.output_norm.register_forward_hook(
                        lambda _, __, states: states + noise * torch.randn_like(states)
                    )
                )
            step.loss(
                step.strength * self.gradient_weight * gradient[:, : step.batch.ids.shape[1]]
            ).backward()

    def probabilities(
        self, classifier: Classifier, asked: Sequence[Draw]
    ) -> tuple[list[np.ndarray], int]:
        """A search follows the mean of both stages' draws, since either can give the answer."""
        from scipy.special import softmax

        from textsiege.victims.transformer.gradients import saliencies

        texts = list(dict.fromkeys(text for text, _, _ in asked))
        rows = dict(zip(texts, classifier.read(texts), strict=True))
        text_saliencies = saliencies(classifier, list(rows.values()))
        ranked = {
            text: _ranked(classifier, rows[text], saliency)
            for text, saliency in zip(texts, text_saliencies, strict=True)
        }
        passes = len(texts)

        def copies(number: int, draws: range, fixed: int) -> list[Tokens]:
            """One copy a draw. Draws below `fixed` mask the top tokens, and others random ones."""
            text, seed, _ = asked[number]
            return [
                _masked(
                    classifier,
                    rows[text]._replace(noise_seed=(seed, draw)),
                    self._chosen(ranked[text], None if draw < fixed else (seed, draw)),
                )
                for draw in draws
            ]

        def scored(groups: list[list[Tokens]]) -> list[np.ndarray]:
            nonlocal passes
            flat = [row for group in groups for row in group]
            passes += len(flat)
            flat_logits = classifier.logits_of(flat, noise=partial(self._noise, classifier))
            return np.split(flat_logits, np.cumsum(list(map(len, groups)))[:-1])

        first = self.first_draws
        searched = self.search_draws
        logits_by_question = scored(
            [
                copies(number, range(first), first)
                if deployed
                else copies(number, range(searched), (searched + 1) // 2)
                for number, (_, _, deployed) in enumerate(asked)
            ]
        )
        # The deployed rule goes on to its second stage where the first draws disagree.
        unsure = [
            number
            for number, (_, _, deployed) in enumerate(asked)
            if deployed and np.ptp(logits_by_question[number].argmax(1))
        ]
        if unsure:
            later_draws = range(first, first + self.draws)
            again = scored([copies(number, later_draws, 0) for number in unsure])
            for number, logits in zip(unsure, again, strict=True):
                logits_by_question[number] = logits
        return [
            softmax(logits.mean(axis=0))
            if deployed
            else mean_probabilities(logits, [len(logits)])[0]
            for logits, (_, _, deployed) in zip(logits_by_question, asked, strict=True)
        ], passes

    def _chosen(self, ranked: list[int], seed: Sequence[int] | None = None) -> list[int]:
        count = min(self.masks, 1) if len(ranked) <= SHORT_TEXT else self.masks
        if seed is None:
            return ranked[:count]
        pool = ranked[: max(self.pool, count)]
        return [pool[rank] for rank in np.random.default_rng(seed).permutation(len(pool))[:count]]

    def _noise(self, classifier: Classifier, layer: int, rows: Sequence[Tokens]) -> Tensor | None:
        """What to add to a layer's output. Under one seed, it depends only on the position."""

        if layer % NOISY_EVERY:
            return None
        # A search's candidates share their seeds, so each is drawn once, and repeated in place.
        seeds = [(*row.noise_seed, layer, 1) for row in rows]
        lengths: dict[tuple[int, ...], int] = {}
        for seed, row in zip(seeds, rows, strict=True):
            lengths[seed] = max(lengths.get(seed, 0), len(row.ids))
        starts = dict(zip(lengths, accumulate(lengths.values(), initial=0), strict=False))
        places = [
            starts[seed] + np.arange(len(row.ids)) for seed, row in zip(seeds, rows, strict=True)
        ]
        table = classifier.table
        draw = device_noise if self.noise_on_device else host_noise
        drawn = draw(lengths, classifier.model.config.hidden_size, table.device)
        return (self.noise * drawn.to(table.dtype))[np.concatenate(places)]


def _ranked(classifier: Classifier, row: Tokens, saliency: np.ndarray) -> list[int]:
    """The places of a text's own tokens, the most salient first."""
    framing = (
        classifier.tokenizer.cls_token_id,
        classifier.tokenizer.sep_token_id,
        *classifier.marker_ids,
    )
    order = np.argsort(-saliency[: len(row.ids)], kind="stable").tolist()
    return [place for place in order if row.ids[place] not in framing]


def _masked(classifier: Classifier, row: Tokens, places: list[int]) -> Tokens:
    ids = list(row.ids)
    mask = classifier.tokenizer.mask_token_id
    for place in places:
        ids[place] = mask
    spelled = tuple((place, word) for place, word in row.spelled if place not in places)
    return row._replace(ids=ids, spelled=spelled)


def host_noise(lengths: Lengths, width: int, device: torch.device) -> Tensor:
    """`length` rows of standard normal numbers for each seed. More rows never change the first."""
    import torch

    rows = np.empty((sum(lengths.values()), width), "f4")
    parts = np.split(rows, np.cumsum(list(lengths.values()))[:-1])
    for seed, part in zip(lengths, parts, strict=True):
        np.random.default_rng(seed).standard_normal(dtype="f4", out=part)
    return torch.from_numpy(rows).to(device)


def device_noise(lengths: Lengths, width: int, device: torch.device) -> Tensor:
    """As `host_noise`, but each number is a hash of its seed and its position.

    PyTorch's generators differ between devices, so a CPU could not verify a GPU's noise.
    """
    import torch

    counts = np.array(list(lengths.values()))
    positions = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
    firsts = np.array(list(map(_first_state, lengths))).repeat(counts) + positions * width * STRIDE
    steps = torch.arange(width, device=device) * STRIDE
    states = torch.from_numpy(firsts).to(device).unsqueeze(1) + steps
    for shift, factor in ROUNDS:
        states ^= (states >> shift) & (2 ** (64 - shift) - 1)  # the mask drops the sign's copies
        states *= factor
    # Its last round would change only lower bits than these.
    uniform = ((states >> (64 - BITS)).float() + 0.5) / 2 ** (BITS - 1)  # between -1 and 1
    return math.sqrt(2) * uniform.erfinv()


def _first_state(seed: tuple[int, ...]) -> int:
    digest = hashlib.blake2b(" ".join(map(str, seed)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
