"""The one training loop. It owns the optimiser, the schedule, clipping and the choice of epoch."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import torch

from .anatomy import finishing_first_token_alone
from .base import Defender, Step, Training
from .classifier import Classifier
from .folders import from_backbone
from .perturb import distance_scale
from .reading import Text

WEIGHT_DECAY = 1e-6
MAX_GRADIENT_NORM = 1.0
SORTED_BATCHES = 16  # sorting this many batches by length cuts most padding, and keeps them mixed


class Labelled(NamedTuple):
    texts: Sequence[Text]
    labels: Sequence[int]


def train(
    defender: Defender,
    training: Training,
    *,
    classes: tuple[str, ...],
    examples: Labelled,
    validation: Labelled,
    seed: int,
    device: str = "cpu",
    needed: Path | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> tuple[Classifier, dict[str, Any]]:
    """The classifier at its best epoch on clean validation data, and a summary of the training.

    `training.backbone` must be a folder.
    """
    torch.manual_seed(seed)
    rng = random.Random(seed)
    fresh = from_backbone(Path(training.backbone), classes, training.max_length, training.layers)
    scale = distance_scale(fresh.table)
    classifier = defender.prepare(fresh, needed).to(device)
    del fresh
    trained = [parameter for parameter in classifier.parameters() if parameter.requires_grad]
    rows = classifier.read(examples.texts)
    labels = torch.tensor(examples.labels, device=device)
    updates = training.epochs * math.ceil(len(rows) / training.batch_size)
    optimiser = _optimiser(trained, defender.rate(training.learning_rate))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, updates)
    state: dict[str, Any] = {}
    log: dict[str, list[float]] = defaultdict(list)
    accuracies: list[float] = []
    best: list[torch.Tensor] = []
    for _ in range(training.epochs):
        classifier.train(defender.uses_dropout)
        for indices in _batches([len(row.ids) for row in rows], training.batch_size, rng):
            batch = classifier.batch([rows[index] for index in indices])
            with finishing_first_token_alone(classifier.model):
                defender.train_step(Step(classifier, batch, labels[indices], scale, state, log))
            if not torch.nn.utils.clip_grad_norm_(trained, MAX_GRADIENT_NORM).isfinite():
                raise FloatingPointError("training diverged; lower the learning rate")
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
            progress(schedule.last_epoch, updates)
        predicted = classifier.logits(validation.texts).argmax(axis=1)
        accuracies.append(100 * float((predicted == validation.labels).mean()))
        if accuracies[-1] == max(accuracies):
            best = [parameter.detach().to("cpu", copy=True) for parameter in trained]
            kept_epoch = len(accuracies)
    with torch.no_grad():
        for parameter, kept in zip(trained, best, strict=True):
            parameter.copy_(kept)
    summary = {"validation_accuracy": accuracies, "kept_epoch": kept_epoch, "distance_scale": scale}
    return classifier.eval(), summary | {name: fmean(values) for name, values in log.items()}


def _optimiser(parameters: list[torch.nn.Parameter], rate: float) -> torch.optim.Optimizer:
    # Biases and LayerNorm are the one-dimensional parameters, and take no decay.
    groups = [
        {"params": [each for each in parameters if each.ndim > 1], "weight_decay": WEIGHT_DECAY},
        {"params": [each for each in parameters if each.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, lr=rate, eps=1e-8, fused=True)


def _batches(lengths: list[int], size: int, rng: random.Random) -> list[list[int]]:
    order = rng.sample(range(len(lengths)), len(lengths))
    span = size * SORTED_BATCHES
    for start in range(0, len(order), span):
        order[start : start + span] = sorted(order[start : start + span], key=lengths.__getitem__)
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    rng.shuffle(batches)
    return batches
