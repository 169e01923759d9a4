"""Adversarial data augmentation, and MixADA (Si et al., 2021)."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from textsiege.defenders.base import Artifact, Baseline, Defender, LabelledTexts, TrainingPlan
from textsiege.defenders.step import Step

if TYPE_CHECKING:
    from torch import Tensor

TEXTS_FILE = "adversarial_texts.json"
MIXED_TWELFTHS = (7, 9, 12)  # of the layers


@dataclass(frozen=True)
class AdversarialTexts(Artifact):
    """The successes of an attack on a share of the baseline's training texts, as [text, label]."""

    attack: str
    share: float

    def needs(self) -> Baseline:
        return Baseline()


@dataclass(frozen=True)
class ADA(Defender):
    """Train anew, with the texts on which `attack` fooled the baseline added to the data."""

    attack: str = field(default="textfooler", metadata={"names_attack": True})
    share: float = field(default=0.1, metadata={"min": 0, "max": 1})  # of the training texts

    def needs(self) -> AdversarialTexts:
        return AdversarialTexts(self.attack, self.share)

    def amend_plan(self, plan: TrainingPlan, needed: Path | None) -> TrainingPlan:
        assert needed is not None
        added = json.loads((needed / TEXTS_FILE).read_bytes())
        texts = [text if isinstance(text, str) else tuple(text) for text, _ in added]
        labels = [label for _, label in added]
        examples = LabelledTexts([*plan.examples.texts, *texts], [*plan.examples.labels, *labels])
        return replace(plan, examples=examples)


@dataclass(frozen=True)
class MixADA(ADA):
    """ADA, with a second loss on mixtures of two texts' hidden states and labels."""

    concentration: float = field(default=2.0, metadata={"above": 0})  # of the weight's Beta law

    def train_step(self, step: Step) -> None:
        import torch

        order = torch.randperm(len(step.labels), device=step.labels.device)
        weight = np.random.beta(self.concentration, self.concentration)
        depth = step.model.config.num_hidden_layers * np.random.choice(MIXED_TWELFTHS) / 12
        plain, mixed = mixed_logits(step, order, weight, round(depth))
        targets = step.objective.targets(plain, step.labels)
        mixed_targets = weight * targets + (1 - weight) * targets[order]
        divergence = torch.nn.functional.kl_div(
            mixed.log_softmax(dim=1), mixed_targets, reduction="batchmean"
        )
        (step.loss_of(plain) + divergence).backward()


def mixed_logits(step: Step, order: Tensor, weight: float, depth: int) -> tuple[Tensor, Tensor]:
    """The plain logits, and those of each text mixed with another after `depth` layers."""
    from textsiege.victims.transformer.architectures import capture_outputs, require_encoder_layers

    layer_end = require_encoder_layers(step.model).layers[depth - 1].output_norm
    with capture_outputs(layer_end) as states:
        plain = step.logits()
    mixture = weight * states[0] + (1 - weight) * states[0][order]
    under_both_masks = replace(step.batch, mask=step.batch.mask | step.batch.mask[order])
    with layer_end.register_forward_hook(lambda *_: mixture):
        return plain, step.classifier(under_both_masks)
