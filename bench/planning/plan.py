"""The models and cells that a config asks for, each under its content key."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from uuid import uuid4

from textsiege.attackers.settings import Settings, StagedSettings, Stages, TransferSettings
from textsiege.attackers.stored_settings import flat_form
from textsiege.bench.config.entries import Entry
from textsiege.bench.config.schema import Config
from textsiege.bench.inputs import Inputs
from textsiege.bench.keys import (
    ATTACK_REVISION,
    TRAINING_REVISION,
    content_key,
    rows_key,
    whole_texts_part,
)
from textsiege.bench.training.jobs import TrainingJob, training_job
from textsiege.bench.training.maker import without_fields
from textsiege.core.tasks.base import Task
from textsiege.core.tasks.classification import Classification
from textsiege.core.tasks.detection import Detection
from textsiege.core.text import MAX_ORDINARY_CHARACTERS, field_of
from textsiege.defenders.composition import predictor_of, trainer_of
from textsiege.defenders.victims.external import Function
from textsiege.reports.manifest import Scoring


@dataclass(frozen=True)
class Model:
    """One defender at one seed."""

    defender: str
    seed: int
    key: str
    predictions: str
    job: TrainingJob | None = field(compare=False)  # None where nothing is trained
    certificates: str | None = None  # their key, where they are asked for
    test_sets: tuple[Scoring, ...] = ()
    task: Task = field(default_factory=Classification, compare=False)  # with its own threshold

    @property
    def all_predictions(self) -> dict[str, str | None]:
        """The name of the test set for each predictions key. None stands for the test split."""
        return {self.predictions: None} | {
            scoring.predictions: scoring.name for scoring in self.test_sets
        }


@dataclass(frozen=True)
class Cell:
    """One model under one attack. The sample's size is not in the key: records are by example."""

    key: str
    model: Model
    attack: str
    kind: str
    settings: Settings = field(compare=False)
    sources: tuple[tuple[str, str], ...] = ()  # of a transfer: each source's name and cell key


@dataclass(frozen=True)
class Plan:
    models: list[Model]
    cells: list[Cell]


def make_plan(inputs: Inputs) -> Plan:
    config = inputs.config
    dataset = inputs.dataset
    set_keys = {name: rows_key(sorted(examples)) for name, examples in dataset.test_sets.items()}
    with_noise = cache(inputs.with_noise)
    models = []
    for entry in config.defenders:
        task = dataset.task
        if isinstance(task, Detection) and entry.threshold is not None:
            task = task.at_threshold(entry.threshold)
        task_key = task.key_parts + ([dataset.keys["validation"]] if task.calibrates else [])
        noisy = with_noise(entry.label_noise)
        for seed in config.seeds:
            key, job = _model_key(entry, seed, noisy)
            predictions = content_key(key, dataset.keys["test"], *task_key)
            predictor = predictor_of(entry.method)
            certificates = None
            if predictor and predictor.certificate_draws:
                certificates = content_key(predictions, dataset.attack_field)
            scorings = tuple(
                Scoring(
                    name,
                    set_key,
                    content_key("test set", key, set_key, *task_key),
                    dataset.set_groups.get(name, ()),
                )
                for name, set_key in set_keys.items()
            )
            models.append(
                Model(entry.name, seed, key, predictions, job, certificates, scorings, task)
            )
    cells: dict[tuple[str, Model], Cell] = {}
    low_precision = [] if config.precision == "float32" else [config.precision]
    # Of the whole split, since no key may depend on the sample's size.
    very_long = [
        each
        for each in dataset.test
        if len(field_of(each.text, dataset.attack_field)) > MAX_ORDINARY_CHARACTERS
    ]
    # Transfers go last, because their keys hold those of their sources.
    for attack in sorted(config.attacks, key=lambda entry: bool(config.transfer_source(entry))):
        attack_settings = config.attack_settings(attack)
        resources = inputs.resources_key(attack_settings)
        for model in models:
            sources = _sources(attack, model.seed, config, cells.values())
            settings = TransferSettings(_stages(sources)) if sources else attack_settings
            keys = tuple((stage, cell.key) for stage, cell in sources.items())
            threat = (attack.kind, flat_form(settings), *resources, dataset.attack_field)
            extra: list[object] = [*low_precision, *filter(None, [attack.code_key, keys])]
            extra += _corrections(attack, model, inputs)
            if config.defender(model.defender).method.has_gradients:  # no code hides its reach
                extra += whole_texts_part(settings, very_long, dataset.attack_field)
            key = content_key(ATTACK_REVISION, model.predictions, model.seed, threat, *extra)
            cells[attack.name, model] = Cell(key, model, attack.name, attack.kind, settings, keys)
    listed = [cells[attack.name, model] for attack in config.attacks for model in models]
    return Plan(models, listed)


def _corrections(attack: Entry[Any], model: Model, inputs: Inputs) -> list[tuple[str, str]]:
    """What keeps this cell apart from one that an earlier release got wrong."""
    checkpoint = inputs.checkpoints.get(model.defender)
    if checkpoint is None or inputs.config.defender(model.defender).method.changes_prediction:
        return []
    used = {inputs.config.precision, "gradients" if attack.method.needs_gradients else None}
    return [("corrected", name) for name in sorted(checkpoint.corrections & used)]


def _sources(
    attack: Entry[Any], seed: int, config: Config, cells: Iterable[Cell]
) -> dict[str, Cell]:
    """The cells whose successes a transfer takes, under names that no renaming changes."""
    if (source := config.transfer_source(attack)) is None:
        return {}
    adaptive = {entry.name for entry in config.attacks if entry.method.adapts}
    owner = source, seed
    source_cells = [
        cell
        for cell in cells
        if (cell.model.defender, cell.model.seed) == owner and cell.attack in adaptive
    ]
    kinds = Counter(cell.kind for cell in source_cells)
    named = {}
    for cell in source_cells:
        suffix = f"#{content_key(flat_form(cell.settings))[:6]}" if kinds[cell.kind] > 1 else ""
        named[cell.kind + suffix] = cell
    return dict(sorted(named.items()))


def _stages(sources: dict[str, Cell]) -> Stages:
    """The limits that each of the texts was made under."""
    stages: list[tuple[str, Settings]] = []
    for name, cell in sources.items():
        if isinstance(cell.settings, StagedSettings):
            stages += [(f"{name}/{stage}", inner) for stage, inner in cell.settings.stages]
        else:
            stages.append((name, cell.settings))
    return tuple(stages)


def _model_key(entry: Entry[Any], seed: int, inputs: Inputs) -> tuple[str, TrainingJob | None]:
    method = entry.method
    job = None
    if entry.name in inputs.deployed:
        return inputs.deployed[entry.name].key, None
    if isinstance(method, Function):
        # Its weights are out of sight, so its scores on a few texts stand for them.
        function = inputs.functions[entry.name]
        key = content_key(entry.code_key or uuid4().hex, function.columns, function.fingerprint)
        return key, None
    if entry.checkpoint:
        checkpoint = inputs.checkpoints[entry.name]
        weights = checkpoint_key(checkpoint.files.key, checkpoint.max_length, checkpoint.columns)
        if "batches" in checkpoint.corrections:
            weights = content_key(weights, "corrected", "batches")
    else:
        code = entry.code_key if entry.own_method.changes_training else None
        job = training_job(trainer_of(method), seed, inputs, code, entry.label_noise)
        weights = job.key
    if predictor := predictor_of(method):
        rule = without_fields(predictor, "unkeyed", "path")
        return content_key(weights, rule, entry.code_key), job
    return weights, job


def checkpoint_key(
    files: str, max_length: int, columns: list[int] | None, revision: int = TRAINING_REVISION
) -> str:
    return content_key(revision, files, max_length, columns)
