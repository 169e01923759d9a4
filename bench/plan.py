"""The models and cells that a config asks for, each under a key made from its fingerprints."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from textsiege.attackers.settings import Settings, StagedSettings, Stages, TransferSettings
from textsiege.attackers.stored_settings import settings_table, used_resources
from textsiege.bench.config.entries import Entry
from textsiege.bench.config.schema import Config
from textsiege.bench.inputs import Inputs
from textsiege.bench.keys import rows_key
from textsiege.bench.planning.leakage import Leakage
from textsiege.bench.planning.manifest import describe
from textsiege.bench.planning.migrated_models import with_stored_models
from textsiege.bench.store.folder import RunFolder
from textsiege.bench.training.jobs import TrainingJob, training_job
from textsiege.core.hashing import stable_hash
from textsiege.core.task import Task
from textsiege.defenders.base import Defender
from textsiege.defenders.composition import predictor_of, trainer_of
from textsiege.reports.fingerprints import attack_fingerprint, defender_fingerprint
from textsiege.reports.manifest import CellEntry, Manifest, ModelEntry, Scoring
from textsiege.tasks.classification.task import Classification
from textsiege.tasks.detection.task import Detection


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
    manifest: Manifest  # without its device


def make_plan(inputs: Inputs, store: RunFolder | None = None) -> Plan:
    """`store` may hold models of an earlier format, which are then not trained again."""
    manifest = describe(inputs)
    jobs = dict(_training_jobs(inputs))
    if store:
        jobs = with_stored_models(jobs, manifest, inputs, store)
    models = list(_models(inputs, manifest, jobs))
    cells = _cells(inputs, manifest, models)
    leakages = {entry.name: Leakage(entry, inputs) for entry in inputs.config.defenders}
    manifest.models = list(map(_model_entry, models))
    manifest.cells = [
        CellEntry(
            cell.key,
            cell.model.defender,
            cell.model.seed,
            cell.attack,
            leakages[cell.model.defender].flags(cell.settings),
        )
        for cell in cells
    ]
    return Plan(models, cells, manifest)


def _training_jobs(inputs: Inputs) -> Iterator[tuple[tuple[str, int], TrainingJob]]:
    with_noise = cache(inputs.with_noise)
    for entry in (entry for entry in inputs.config.defenders if entry.trains):
        assert isinstance(entry.method, Defender)
        code = entry.code_key if entry.own_method.changes_training else None
        noise = entry.label_noise
        for seed in inputs.config.seeds:
            job = training_job(trainer_of(entry.method), seed, with_noise(noise), code, noise)
            yield (entry.name, seed), job


def _models(
    inputs: Inputs, manifest: Manifest, jobs: dict[tuple[str, int], TrainingJob]
) -> Iterator[Model]:
    dataset = inputs.dataset
    set_keys = {name: rows_key(sorted(examples)) for name, examples in dataset.test_sets.items()}
    calibration = rows_key(dataset.calibration)
    for entry in inputs.config.defenders:
        task = dataset.task
        if isinstance(task, Detection) and entry.threshold is not None:
            task = task.at_threshold(entry.threshold)
        row = defender_fingerprint(manifest, entry.name), manifest.defender(entry.name).answers
        predictor = predictor_of(entry.method)
        for seed in inputs.config.seeds:
            job = jobs.get((entry.name, seed))
            key = job.key if job and not predictor else stable_hash(row, job and job.key)
            scoring = key, row, task.key_parts, calibration
            predictions = stable_hash(scoring, dataset.keys["test"])
            certificates = None
            if predictor and predictor.certificate_draws:
                certificates = stable_hash(predictions, dataset.attack_field)
            test_sets = tuple(
                Scoring(
                    name,
                    set_key,
                    stable_hash(scoring, "test set", set_key),
                    dataset.set_groups.get(name, ()),
                )
                for name, set_key in set_keys.items()
            )
            yield Model(entry.name, seed, key, predictions, job, certificates, test_sets, task)


def _cells(inputs: Inputs, manifest: Manifest, models: list[Model]) -> list[Cell]:
    """It also completes a transfer's entry in the manifest, from those of its sources."""
    config = inputs.config
    cells: dict[tuple[str, Model], Cell] = {}
    # Transfers go last, because their keys hold those of their sources.
    for attack in sorted(config.attacks, key=lambda entry: bool(config.transfer_source(entry))):
        entry = manifest.attack(attack.name)
        settings = config.attack_settings(attack)
        by_seed = {seed: _sources(attack, seed, config, cells.values()) for seed in config.seeds}
        if sources := by_seed[config.seeds[0]]:
            settings = TransferSettings(_stages(sources))
            entry.settings = settings_table(settings)
            entry.resources = used_resources(settings, inputs.resource_keys)
            entry.sources = sorted(
                {c.model.key for each in by_seed.values() for c in each.values()}
            )
        fingerprint = attack_fingerprint(manifest, entry)
        for model in models:
            keys = tuple((stage, cell.key) for stage, cell in by_seed[model.seed].items())
            key = stable_hash(fingerprint, model.predictions, model.seed, keys)
            cells[attack.name, model] = Cell(key, model, attack.name, attack.kind, settings, keys)
    return [cells[attack.name, model] for attack in config.attacks for model in models]


def _model_entry(model: Model) -> ModelEntry:
    return ModelEntry(
        defender=model.defender,
        seed=model.seed,
        key=model.key,
        predictions=model.predictions,
        folder=model.job.key if model.job and model.job.key != model.key else None,
        certificates=model.certificates,
        test_sets=list(model.test_sets),
    )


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
        suffix = (
            f"#{stable_hash(settings_table(cell.settings))[:6]}" if kinds[cell.kind] > 1 else ""
        )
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
