"""The models and cells that a config asks for, each under its content key."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from textsiege.attackers.settings import Settings, StagedSettings, Stages, TransferSettings
from textsiege.attackers.stored_settings import flat_form
from textsiege.bench.config.entries import Entry
from textsiege.bench.config.schema import Config
from textsiege.bench.inputs import Inputs
from textsiege.bench.keys import ATTACK_REVISION, TRAINING_REVISION, content_key, rows_key
from textsiege.bench.training.jobs import TrainingJob, training_job
from textsiege.bench.training.maker import without_fields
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

    @property
    def all_predictions(self) -> dict[str, str | None]:
        """The test set of each, by key; None is the test split."""
        return {self.predictions: None} | {s.predictions: s.name for s in self.test_sets}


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
    config, dataset = inputs.config, inputs.dataset
    set_keys = {name: rows_key(sorted(own)) for name, own in dataset.test_sets.items()}
    task_key = dataset.task.key_parts
    models = []
    for entry in config.defenders:
        for seed in config.seeds:
            key, job = _model_key(entry, seed, inputs)
            predictions, predictor = (
                content_key(key, dataset.keys["test"], *task_key),
                predictor_of(entry.method),
            )
            certifies = predictor and predictor.certificate_draws
            certificates = content_key(predictions, dataset.attack_field) if certifies else None
            sets = tuple(
                Scoring(n, d, content_key("test set", key, d, *task_key))
                for n, d in set_keys.items()
            )
            models.append(Model(entry.name, seed, key, predictions, job, certificates, sets))
    cells: dict[tuple[str, Model], Cell] = {}
    low_precision = [] if config.precision == "float32" else [config.precision]
    for attack in sorted(config.attacks, key=lambda each: bool(config.transfer_source(each))):
        own = config.attack_settings(attack.method)
        resources = inputs.resources_key(own)
        for model in models:
            sources = _sources(attack, model.seed, config, cells.values())
            settings = TransferSettings(_stages(sources)) if sources else own
            keys = tuple((stage, cell.key) for stage, cell in sources.items())
            threat = (attack.kind, flat_form(settings), *resources, dataset.attack_field)
            extra = [*low_precision, *filter(None, [attack.code_key, keys])]
            key = content_key(ATTACK_REVISION, model.predictions, model.seed, threat, *extra)
            cells[attack.name, model] = Cell(key, model, attack.name, attack.kind, settings, keys)
    listed = [cells[attack.name, model] for attack in config.attacks for model in models]
    return Plan(models, listed)


def _sources(
    attack: Entry[Any], seed: int, config: Config, cells: Iterable[Cell]
) -> dict[str, Cell]:
    """The cells whose successes a transfer takes, under names that no renaming changes."""
    if (source := config.transfer_source(attack)) is None:
        return {}
    adaptive = {each.name for each in config.attacks if each.method.adapts}
    owner = source, seed
    own = [c for c in cells if (c.model.defender, c.model.seed) == owner and c.attack in adaptive]
    kinds = Counter(cell.kind for cell in own)
    named = {
        cell.kind + f"#{content_key(flat_form(cell.settings))[:6]}" * (kinds[cell.kind] > 1): cell
        for cell in own
    }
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
    method, job = entry.method, None
    if isinstance(method, Function):
        # Its weights are out of sight, so its scores on a few texts stand for them.
        function = inputs.functions[entry.name]
        return content_key(
            entry.code_key or uuid4().hex, function.columns, function.fingerprint
        ), None
    if entry.checkpoint:
        found = inputs.checkpoints[entry.name]
        weights = checkpoint_key(found.files.key, found.max_length, found.columns)
    else:
        code = entry.code_key if entry.own_method.changes_training else None
        weights = (job := training_job(trainer_of(method), seed, inputs, code)).key
    if predictor := predictor_of(method):
        rule = without_fields(predictor, "unkeyed", "path")
        return content_key(weights, rule, entry.code_key), job
    return weights, job


def checkpoint_key(
    files: str, max_length: int, columns: list[int] | None, revision: int = TRAINING_REVISION
) -> str:
    return content_key(revision, files, max_length, columns)
