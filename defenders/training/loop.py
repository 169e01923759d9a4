"""The one training loop. It owns the optimiser, the schedule, clipping and the choice of epoch."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from textsiege.core.examples import Answer
from textsiege.core.task import Task
from textsiege.defenders.base import Defender, Labelled, Training, TrainingPlan
from textsiege.defenders.composition import eases_in, is_built_in, network_part, parts_of
from textsiege.defenders.easing import next_strength
from textsiege.defenders.methods.perturb import distance_scale
from textsiege.defenders.model.heads import HEADS, markers_for
from textsiege.defenders.model_io import from_backbone
from textsiege.defenders.step import Step
from textsiege.defenders.training.batches import all_batches
from textsiege.defenders.training.curves import LOSS, STRENGTH, VALIDATION_ACCURACY, Curves
from textsiege.defenders.training.optimising import adam_w, schedule_of
from textsiege.defenders.training.resumable import Resumable
from textsiege.defenders.training.snapshots import Snapshots
from textsiege.defenders.training.strays import StrayParameters
from textsiege.victims.seeding import keeping_random_state, seed_all
from textsiege.victims.transformer.architectures import finishing_first_token_alone
from textsiege.victims.transformer.classifier import Classifier

MAX_GRADIENT_NORM = 1.0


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
    snapshots = snapshots or Snapshots()
    classifier, plan, scale = starting_point(defender, training, task, examples, seed, needed)
    head = classifier.head
    is_plugin = not is_built_in(defender)
    classifier.to(device)
    # A plug-in may thaw later what its `build` froze.
    holds_all = is_plugin and classifier.module is not None
    trained = [weight for weight in classifier.parameters() if holds_all or weight.requires_grad]
    changing = [*trained, *classifier.buffers()]
    texts, labels = plan.examples
    rows = classifier.read(texts)
    per_epoch = math.ceil(len(rows) / training.batch_size) * plan.updates_per_batch
    updates = plan.epochs * per_epoch
    optimiser = adam_w(trained, defender.own_rate(training.learning_rate), training.weight_decay)
    schedule = schedule_of(optimiser, training, updates)
    loop = Resumable(changing, optimiser, schedule, snapshots, device)
    saved = loop.resume()
    history = _History(**saved.get("history", {}))
    mimic = classifier.mimic
    if mimic and saved.get("spellings"):
        mimic.remember(*saved["spellings"])
    log = defaultdict(list, history.log)
    history.log = log
    curves = Curves(updates, per_epoch, history.curves)
    strays = StrayParameters(trained)
    packed = training.batching == "packed"
    # A plug-in may read every token's last state, and the packed pass needs no such hook.
    shortens = head.first_token_only and not (is_plugin or packed or network_part(defender))
    eases = eases_in(defender)
    constant_loss = classifier.constant_loss(texts, labels) if eases else 0.0

    def apply_gradients() -> None:
        if not torch.nn.utils.clip_grad_norm_(trained, MAX_GRADIENT_NORM).isfinite():
            raise FloatingPointError("training diverged; lower the learning rate")
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()

    lengths = [len(row.ids) for row in rows]
    batches = all_batches(lengths, plan.epochs, training, random.Random(seed))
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
            updates_done=schedule.last_epoch,
            total_updates=updates,
            strength=history.strength if eases else 1.0,
        )  # fmt: skip
        with (
            classifier.training_passes(
                packed=packed,
                in_bfloat16=training.precision == "bfloat16",
                sparse_lookup=not is_plugin,
            ),
            finishing_first_token_alone(step.model) if shortens else nullcontext(),
            strays.watching(step.epoch) if is_plugin else nullcontext(),
        ):
            defender.train_step(step)
        if is_plugin:
            strays.check(step)
        if not (plan.objective.is_plain or "objective" in log):
            raise ValueError("train_step never calls step.loss, so a loss in `with` has no effect")
        _add_to_curves(curves, step)
        if eases:
            curves.add(STRENGTH, step.updates_done, step.strength)
            log["strength"].append(step.strength)
            history.strength = next_strength(step.strength, _mean_plain_loss(step), constant_loss)
        apply_gradients()
        if schedule.last_epoch % per_epoch == 0:
            shown = defender.for_validation(validation.texts, classifier)
            answers = map(task.decide, plan.validates_by(classifier, shown))
            accuracy = _main_score(task, answers, validation.labels)
            curves.add(VALIDATION_ACCURACY, schedule.last_epoch - 1, accuracy)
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
        "curves": curves.points(),
    }
    return classifier.eval(), summary | {name: fmean(values) for name, values in log.items()}


def starting_point(
    defender: Defender,
    training: Training,
    task: Task,
    examples: Labelled,
    seed: int,
    needed: Path | Sequence[Path | None] | None,
) -> tuple[Classifier, TrainingPlan, float]:
    """The classifier before its first update, the plan, and the backbone's scale of distances."""
    seed_all(seed)
    classifier = untrained(defender, training, task, examples)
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


def untrained(defender: Defender, training: Training, task: Task, examples: Labelled) -> Classifier:
    if own := network_part(defender):
        return own.untrained(training, task, examples)
    reading = training.max_length, training.layers, HEADS[task.head], markers_for(task)
    return from_backbone(Path(training.backbone), task.classes, *reading)


def _main_score(task: Task, answers: Iterable[Answer], labels: Sequence[Answer]) -> float:
    totals = Counter[str]()
    for counts in map(task.counts, answers, labels):
        totals.update(counts)
    part, whole = task.shares(totals)["clean"]
    return 100 * (part / whole) if whole else 0.0


def _add_to_curves(curves: Curves, step: Step) -> None:
    loss = torch.stack(step.losses).mean().item() if step.losses else _mean_plain_loss(step)
    curves.add(LOSS, step.updates_done, loss)
    for name, value in step.recorded:
        curves.add_recorded(name, step.updates_done, value)


def _mean_plain_loss(step: Step) -> float:
    if step.plain_losses:
        return torch.stack(step.plain_losses).mean().item()
    with torch.no_grad(), keeping_random_state():  # a plug-in has worked out a loss of its own
        return step.plain_loss_of(step.classifier.eval()(step.batch)).item()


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
