"""The one training loop. It owns the optimiser, the schedule, clipping and the choice of epoch."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from textsiege.core.tasks.base import Task
from textsiege.defenders.base import Defender, Labelled, Step, Training, TrainingPlan
from textsiege.defenders.composition import is_built_in, parts_of
from textsiege.defenders.methods.perturb import distance_scale
from textsiege.defenders.model.anatomy import finishing_first_token_alone
from textsiege.defenders.model.classifier import Classifier
from textsiege.defenders.model.heads import HEADS
from textsiege.defenders.model.io import from_backbone
from textsiege.defenders.seeding import seed_all

from .resumable import Resumable
from .snapshots import Snapshots

WEIGHT_DECAY = 1e-6
MAX_GRADIENT_NORM = 1.0
SORTED_BATCHES = 16  # sorting this many batches by length cuts most padding, and keeps them mixed


def train(
    defender: Defender,
    training: Training,
    *,
    task: Task,
    examples: Labelled,
    validation: Labelled,
    seed: int,
    device: str = "cpu",
    needed: Path | Sequence[Path | None] | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    snapshots: Snapshots | None = None,
) -> tuple[Classifier, dict[str, Any]]:
    """The classifier at its best epoch on clean validation data, and a summary of the training.

    `training.backbone` must be a folder. `needed` is the folder of what the defender needs, or one
    for each of its parts.
    """
    seed_all(seed)
    snapshots = snapshots or Snapshots()
    head = HEADS[task.head]
    classifier = from_backbone(
        Path(training.backbone), task.classes, training.max_length, training.layers, head
    )
    scale = distance_scale(classifier.table)
    plan = TrainingPlan(examples, training.epochs)
    parts = parts_of(defender)
    folders = needed if isinstance(needed, Sequence) else [needed] * len(parts)
    for part, folder in zip(parts, folders, strict=True):
        classifier = part.prepare(classifier, folder)
        plan = part.amend_plan(plan, folder)
    classifier.to(device)
    trained = [parameter for parameter in classifier.parameters() if parameter.requires_grad]
    changing = [*trained, *classifier.buffers()]
    texts, labels = plan.examples
    rows = classifier.read(texts)
    per_epoch = math.ceil(len(rows) / training.batch_size) * plan.updates_per_batch
    updates = plan.epochs * per_epoch
    optimiser = _optimiser(trained, defender.rate(training.learning_rate))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, updates)
    loop = Resumable(changing, optimiser, schedule, snapshots, device)
    saved = loop.resume()
    history = _History(**saved.get("history", {}))
    mimic = classifier.mimic
    if mimic and saved.get("spellings"):
        mimic.remember(*saved["spellings"])
    log = defaultdict(list, history.log)
    history.log = log

    def update() -> None:
        if not torch.nn.utils.clip_grad_norm_(trained, MAX_GRADIENT_NORM).isfinite():
            raise FloatingPointError("training diverged; lower the learning rate")
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()

    # A plug-in may read every token's last state.
    shortens = head.first_token_only and is_built_in(defender)
    lengths = [len(row.ids) for row in rows]
    batches = _all_batches(lengths, plan.epochs, training.batch_size, random.Random(seed))
    for indices in islice(batches, schedule.last_epoch // plan.updates_per_batch, None):
        classifier.train(defender.uses_dropout)
        batch = classifier.batch([rows[index] for index in indices])
        batch_texts = [texts[index] for index in indices]
        targets = head.targets([labels[index] for index in indices], classifier.table.device)
        step = Step(
            classifier, batch, targets, scale, history.state, log, batch_texts,
            plan.objective, update,
        )  # fmt: skip
        with finishing_first_token_alone(step.model) if shortens else nullcontext():
            defender.train_step(step)
        if not (plan.objective.is_plain or "objective" in log):
            raise ValueError("train_step never calls step.loss, so a loss in `with` has no effect")
        update()
        if schedule.last_epoch % per_epoch == 0:
            shown = defender.for_validation(validation.texts, classifier)
            answers = map(task.decide, plan.validates_by(classifier, shown))
            accuracy = 100 * fmean(map(task.is_right, answers, validation.labels))
            history.end_epoch(accuracy, changing, plan.keeps_last_epoch)
        if schedule.last_epoch < updates:
            loop.save_if_due(
                lambda: {"history": vars(history), "spellings": mimic.remembered if mimic else None}
            )
        progress(schedule.last_epoch, updates)
    loop.put_back(history.best)
    summary = {
        "validation_accuracy": history.accuracies,
        "kept_epoch": history.kept_epoch,
        "distance_scale": scale,
    }
    return classifier.eval(), summary | {name: fmean(values) for name, values in log.items()}


@dataclass
class _History:
    state: dict[str, Any] = field(default_factory=dict)
    log: dict[str, list[float]] = field(default_factory=dict)
    accuracies: list[float] = field(default_factory=list)
    best: list[torch.Tensor] = field(default_factory=list)
    kept_epoch: int = 0

    def end_epoch(self, accuracy: float, weights: list[torch.Tensor], always_kept: bool) -> None:
        self.accuracies.append(accuracy)
        if always_kept or accuracy == max(self.accuracies):
            self.best = [weight.detach().to("cpu", copy=True) for weight in weights]
            self.kept_epoch = len(self.accuracies)


def _optimiser(parameters: list[torch.nn.Parameter], rate: float) -> torch.optim.Optimizer:
    # Biases and LayerNorm are the one-dimensional parameters, and take no decay.
    matrices = [parameter for parameter in parameters if parameter.ndim > 1]
    vectors = [parameter for parameter in parameters if parameter.ndim <= 1]
    groups = [
        {"params": matrices, "weight_decay": WEIGHT_DECAY},
        {"params": vectors, "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, lr=rate, eps=1e-8, fused=True)


def _all_batches(
    lengths: list[int], epochs: int, size: int, rng: random.Random
) -> Iterator[list[int]]:
    for _ in range(epochs):
        yield from _batches(lengths, size, rng)


def _batches(lengths: list[int], size: int, rng: random.Random) -> list[list[int]]:
    order = rng.sample(range(len(lengths)), len(lengths))
    span = size * SORTED_BATCHES
    for start in range(0, len(order), span):
        order[start : start + span] = sorted(order[start : start + span], key=lengths.__getitem__)
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    rng.shuffle(batches)
    return batches
