"""The one training loop. It owns the optimiser, the schedule, clipping and the choice of epoch."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch.optim.lr_scheduler import CosineAnnealingLR, LambdaLR, LRScheduler

from textsiege.core.task import Task
from textsiege.defenders.base import (
    Defender,
    LabelledTexts,
    NonNeuralDefender,
    Progress,
    Training,
    TrainingPlan,
)
from textsiege.defenders.composition import is_built_in, network_part, parts_of, warms_up
from textsiege.defenders.methods.adversarial_training import PGD, distance_scale
from textsiege.defenders.snapshots import Snapshots, TrainingState
from textsiege.defenders.step import Step
from textsiege.defenders.unused_parameters import UnusedParameterCheck
from textsiege.victims.seeding import preserve_random_state, seed_all
from textsiege.victims.transformer.architectures import last_layer_on_first_token
from textsiege.victims.transformer.classifier import Classifier
from textsiege.victims.transformer.precision import gains_from_bfloat16

MAX_GRADIENT_NORM = 1.0
SORTED_BATCHES = 16  # sorting this many batches by length cuts most padding, and keeps them mixed
WARMUP_TARGET, WARMUP_GAIN = 0.95, 0.2  # the target is a share of the best constant answer's loss
PROBED_EXAMPLES = 256
PROBE = PGD(steps=5, alpha=0.03, sigma=0)  # the same for every defender
LOSS, VALIDATION_ACCURACY, STRENGTH = "loss", "validation accuracy", "perturbation strength"
MAX_POINTS = 500  # of one curve; a longer training's points are means over several updates
MAX_CURVES = 30


@dataclass
class Curves:
    """What a training recorded, thinned to a size that a report can hold."""

    total_updates: int
    updates_per_epoch: int
    # By name and then by point: the last update, the sum and the count. Snapshots hold it.
    sums: dict[str, dict[int, tuple[int, float, int]]] = field(default_factory=dict)

    def add(self, name: str, update: int, value: float) -> None:
        if not math.isfinite(value):
            return
        points = self.sums.setdefault(name, {})
        if len(self.sums) > MAX_CURVES:
            raise ValueError(
                f"step.record takes under {MAX_CURVES} names. Use the same at each step"
            )
        point = update * MAX_POINTS // self.total_updates
        _, total, count = points.get(point, (0, 0.0, 0))
        points[point] = update, total + value, count + 1

    def add_recorded(self, name: str, update: int, value: float) -> None:
        """As `add`, but never into one of the loop's own curves."""
        is_taken = name in (LOSS, VALIDATION_ACCURACY, STRENGTH)
        self.add(f"{name} (recorded)" if is_taken else name, update, value)

    def points(self) -> dict[str, list[tuple[int, int, float]]]:
        """Each curve as (update, epoch, value), counted from 0."""
        return {
            name: [
                (update, update // self.updates_per_epoch, float(f"{total / count:.7g}"))
                for update, total, count in points.values()
            ]
            for name, points in self.sums.items()
        }


@dataclass
class _History:
    state: dict[str, Any] = field(default_factory=dict)
    log: dict[str, list[float]] = field(default_factory=dict)
    accuracies: list[float] = field(default_factory=list)
    best: list[torch.Tensor] = field(default_factory=list)
    kept_epoch: int = 0
    strength: float = 0.0
    curves: dict[str, Any] = field(default_factory=dict)

    def end_epoch(self, accuracy: float, weights: list[torch.Tensor], always_kept: bool) -> None:
        self.accuracies.append(accuracy)
        if always_kept or accuracy == max(self.accuracies):
            self.best = [weight.detach().to("cpu", copy=True) for weight in weights]
            self.kept_epoch = len(self.accuracies)


def train(
    defender: Defender,
    training: Training,
    *,
    task: Task,
    examples: LabelledTexts,
    validation: LabelledTexts,
    seed: int,
    device: str = "cpu",
    needed: Path | Sequence[Path | None] | None = None,
    progress: Progress = lambda done, total: None,
    snapshots: Snapshots | None = None,
    start: Classifier | None = None,
) -> tuple[Classifier, dict[str, Any]]:
    """The classifier at its best epoch on clean validation data, and a summary of the training.

    `training.backbone` must be a folder. `needed` is the folder of what the defender needs, or one
    for each of its parts. `start` is a trained model to go on from, in place of the backbone.
    """
    if isinstance(defender, NonNeuralDefender):
        seed_all(seed)
        classifier = defender.untrained(training, task, examples).to(device)
        defender.fit(classifier, examples, validation, progress)
        return classifier, {}
    classifier, plan, scale = prepare_training(
        defender, training, task, examples, seed, needed, start
    )
    is_plugin = not is_built_in(defender)
    classifier.to(device)
    # Its `build` may replace layers that the packed pass would skip, or freeze some only at first.
    plugin_builds = is_plugin and classifier.module is not None
    trained = [each for each in classifier.parameters() if plugin_builds or each.requires_grad]
    tensors = [*trained, *classifier.buffers()]
    texts, labels = plan.examples
    rows = classifier.read(texts)
    per_epoch = math.ceil(len(rows) / training.batch_size) * plan.updates_per_batch
    updates = plan.epochs * per_epoch
    optimiser = adam_w(trained, defender.own_rate(training.learning_rate), training.weight_decay)
    schedule = make_schedule(optimiser, training, updates)
    state = TrainingState(tensors, optimiser, schedule, snapshots or Snapshots(), device)
    saved = state.resume()
    history = _History(**saved.get("history", {}))
    mimic = classifier.mimic
    if mimic and saved.get("spellings"):
        mimic.restore_cache(*saved["spellings"])
    log = defaultdict(list, history.log)
    history.log = log
    curves = Curves(updates, per_epoch, history.curves)
    unused = UnusedParameterCheck(trained)
    packed = training.batching == "packed"
    # A plug-in may read every token's last state, and the packed pass needs no such hook.
    shortens = classifier.first_token_only and not (is_plugin or packed or network_part(defender))
    in_bfloat16 = training.precision == "bfloat16" or (
        training.precision == "auto" and not is_plugin and gains_from_bfloat16(classifier)
    )
    has_warmup = warms_up(defender)
    constant_loss = classifier.constant_loss(texts, labels) if has_warmup else 0.0

    def apply_gradients() -> None:
        if not torch.nn.utils.clip_grad_norm_(trained, MAX_GRADIENT_NORM).isfinite():
            raise FloatingPointError("training diverged; lower the learning rate")
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()

    lengths = [len(row.ids) for row in rows]
    batches = epoch_batches(lengths, plan.epochs, training, random.Random(seed))
    for indices in islice(batches, schedule.last_epoch // plan.updates_per_batch, None):
        classifier.train(defender.uses_dropout)
        batch_texts = [texts[index] for index in indices]
        batch_labels = [labels[index] for index in indices]
        batch = classifier.training_batch([rows[n] for n in indices], batch_texts, batch_labels)
        targets = classifier.targets(batch_labels, batch)
        step = Step(
            classifier, batch, targets, scale, history.state, log, batch_texts,
            plan.objective, apply_gradients,
            epoch=schedule.last_epoch // per_epoch,
            update=schedule.last_epoch,
            total_updates=updates,
            strength=history.strength if has_warmup else 1.0,
            context=plan.context,
        )  # fmt: skip
        with (
            classifier.training_mode(
                packed=packed and not plugin_builds,
                in_bfloat16=in_bfloat16,
                sparse_lookup=not is_plugin,
            ),
            last_layer_on_first_token(step.model) if shortens else nullcontext(),
            unused.watch(step.epoch) if is_plugin else nullcontext(),
        ):
            defender.train_step(step)
        if is_plugin:
            unused.check(step)
        if not (plan.objective.is_plain or "objective" in log):
            raise ValueError(
                "its loss has no effect: train_step never calls step.loss, or the task's head "
                "ignores the criterion"
            )
        _add_to_curves(curves, step)
        if has_warmup:
            curves.add(STRENGTH, step.update, step.strength)
            log["strength"].append(step.strength)
            history.strength = next_strength(step.strength, _mean_plain_loss(step), constant_loss)
        apply_gradients()
        if schedule.last_epoch % per_epoch == 0:
            shown = defender.for_validation(validation.texts, classifier)
            answers = map(task.answers.decide, plan.validation_scores(classifier, shown))
            accuracy = task.metrics.score(zip(answers, validation.labels, strict=True))
            curves.add(VALIDATION_ACCURACY, schedule.last_epoch - 1, accuracy)
            history.end_epoch(accuracy, tensors, plan.keeps_last_epoch)
        if schedule.last_epoch < updates:
            state.save_if_due(
                lambda: {
                    "history": vars(history),
                    "spellings": mimic.cache_state if mimic else None,
                }
            )
        progress(schedule.last_epoch, updates)
    state.restore_weights(history.best)
    summary = {
        "validation_accuracy": history.accuracies,
        "kept_epoch": history.kept_epoch,
        "distance_scale": scale,
        "precision": "bfloat16" if in_bfloat16 else "float32",
        "curves": curves.points(),
    }
    return classifier.eval(), summary | {name: fmean(values) for name, values in log.items()}


def prepare_training(
    defender: Defender,
    training: Training,
    task: Task,
    examples: LabelledTexts,
    seed: int,
    needed: Path | Sequence[Path | None] | None,
    start: Classifier | None = None,
) -> tuple[Classifier, TrainingPlan, float]:
    """The classifier before its first update, the plan, and the backbone's scale of distances."""
    seed_all(seed)
    classifier = start or task.models.untrained(defender, training, examples)
    scale = distance_scale(classifier.table)
    plan = TrainingPlan(examples, training.epochs)
    parts = parts_of(defender)
    folders = needed if isinstance(needed, Sequence) else [needed] * len(parts)
    for part, folder in zip(parts, folders, strict=True):
        classifier = part.prepare(classifier, folder)
        if part.builds:
            classifier.attach(part.build(classifier.model), part.module_predicts)
        plan = part.amend_plan(plan, folder)
    return classifier, plan, scale


def _add_to_curves(curves: Curves, step: Step) -> None:
    loss = torch.stack(step.losses).mean().item() if step.losses else _mean_plain_loss(step)
    curves.add(LOSS, step.update, loss)
    for name, value in step.recorded:
        curves.add_recorded(name, step.update, value)


def _mean_plain_loss(step: Step) -> float:
    if step.plain_losses:
        return torch.stack(step.plain_losses).mean().item()
    with torch.no_grad(), preserve_random_state():  # a plug-in has worked out a loss of its own
        return step.plain_loss_of(step.classifier.eval()(step.batch)).item()


def epoch_batches(
    lengths: list[int], epochs: int, training: Training, rng: random.Random
) -> Iterator[list[int]]:
    size = training.batch_size
    for _ in range(epochs):
        order = rng.sample(range(len(lengths)), len(lengths))
        if training.batching == "by-length":
            yield from _by_length(order, lengths, size, rng)
        else:
            yield from _split(order, size)


def _by_length(
    order: list[int], lengths: list[int], size: int, rng: random.Random
) -> list[list[int]]:
    batches = []
    for span in _split(order, size * SORTED_BATCHES):
        batches += _split(sorted(span, key=lengths.__getitem__), size)
    rng.shuffle(batches)
    return batches


def _split(numbers: list[int], size: int) -> list[list[int]]:
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]


def adam_w(
    parameters: list[torch.nn.Parameter], rate: float, weight_decay: float
) -> torch.optim.Optimizer:
    # Biases and LayerNorm are the one-dimensional parameters, and take no decay.
    matrices = [parameter for parameter in parameters if parameter.ndim > 1]
    vectors = [parameter for parameter in parameters if parameter.ndim <= 1]
    groups = [
        {"params": matrices, "weight_decay": weight_decay},
        {"params": vectors, "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, lr=rate, eps=1e-8, fused=True)


def make_schedule(
    optimiser: torch.optim.Optimizer, training: Training, updates: int
) -> LRScheduler:
    if training.schedule == "cosine" and not training.warmup:
        return CosineAnnealingLR(optimiser, updates)
    rising = math.ceil(training.warmup * updates)
    return LambdaLR(
        optimiser, lambda done: _share_of_rate(training.schedule, rising, updates, done)
    )


def _share_of_rate(schedule: str, rising: int, updates: int, done: int) -> float:
    if done < rising:
        return done / rising
    progress = (done - rising) / max(1, updates - rising)
    match schedule:
        case "cosine":
            return (1 + math.cos(math.pi * progress)) / 2
        case "linear":
            return 1 - progress
        case _:
            return 1.0


def next_strength(strength: float, loss: float, constant_loss: float) -> float:
    """The share of the perturbation for the next batch, given the loss under this batch's.

    At full size from the start, it would make a weak model settle on one answer for everything.
    """
    if constant_loss <= 0:  # one class, so there is nothing to collapse from
        return 1.0
    return min(1.0, max(0.0, strength + WARMUP_GAIN * (WARMUP_TARGET - loss / constant_loss)))


def validation_losses(
    classifier: Classifier, validation: LabelledTexts, scale: float, batch_size: int
) -> dict[str, float]:
    """The mean cross-entropy of the first examples, clean and under a PGD perturbation."""
    rows = classifier.eval().read(validation.texts[:PROBED_EXAMPLES])
    labels = validation.labels[:PROBED_EXAMPLES]
    totals = defaultdict[str, float](float)
    for start in range(0, len(rows), batch_size):
        part = slice(start, start + batch_size)
        batch = classifier.batch(rows[part])
        step = Step(classifier, batch, classifier.targets(labels[part], batch), scale)
        for name, delta in (("validation_loss", None), ("perturbed_loss", PROBE.climb(step))):
            with torch.no_grad():
                totals[name] += float(step.loss(delta)) * len(labels[part]) / len(rows)
    return dict(totals)
