"""The models and cells that a config asks for, each under a key made from its fingerprints."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

from textsiege.attackers.method import AttackMethod, StagedAttack, used_resources
from textsiege.attackers.methods.non_adaptive import Transfer
from textsiege.attackers.registry import settings_table
from textsiege.bench.config.entries import Entry
from textsiege.bench.config.schema import Config
from textsiege.bench.describe import Leakage, describe
from textsiege.bench.inputs import Inputs
from textsiege.bench.migrate import reusable_model
from textsiege.bench.specs.base import VictimSpec
from textsiege.bench.store.folder import RunFolder, task_of
from textsiege.bench.training.artifacts import AdversarialTextsBuilder, SynonymTableBuilder
from textsiege.bench.training.jobs import TrainingJob, training_job
from textsiege.bench.training.models import StabilizerTransferBuilder
from textsiege.core.examples import Example
from textsiege.core.fingerprints import attack_fingerprint, defender_fingerprint
from textsiege.core.hashing import stable_hash
from textsiege.core.manifest import CellEntry, ExtraSetEntry, Manifest, ModelEntry
from textsiege.core.task import Task
from textsiege.defenders.base import Defender
from textsiege.defenders.composition import predictor_of, trainer_of
from textsiege.tasks.data.dataset import hash_examples

_DRAWS_ON: dict[type, str] = {
    SynonymTableBuilder: "neighbours",
    AdversarialTextsBuilder: "adversarial texts",
    StabilizerTransferBuilder: "transfer",
}


@dataclass(frozen=True)
class Model:
    """One defender at one seed."""

    defender: str
    seed: int
    key: str
    predictions: str
    job: TrainingJob | None = field(compare=False)  # None where nothing is trained
    task: Task = field(compare=False)  # with its own threshold
    certificates: str | None = None  # their key, where they are asked for
    test_sets: tuple[ExtraSetEntry, ...] = ()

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
    settings: AttackMethod = field(compare=False)
    sources: tuple[tuple[str, str], ...] = ()  # of a transfer: each source's name and cell key


Searches = dict[Cell, list[Example]]
Jobs = dict[tuple[str, int], TrainingJob]  # by defender and seed


@dataclass(frozen=True)
class Plan:
    models: list[Model]
    cells: list[Cell]
    victims: dict[Model, VictimSpec]  # a trained model is loaded from its folder, as stored
    manifest: Manifest  # without its device


class MissingWork:
    """The part of a plan that a run folder lacks."""

    def __init__(self, plan: Plan, inputs: Inputs, store: RunFolder, retry_errors: bool) -> None:
        sample, task = inputs.dataset.sample, inputs.dataset.task
        self.predictions = {
            key
            for model in plan.models
            for key in model.all_predictions
            if not store.has_predictions(key)
            or (retry_errors and store.read_predictions(key, task)["error"].any())
        }
        self.predictions |= {  # a calibrated threshold is kept only in the profile
            model.predictions
            for model in plan.models
            if model.task.answers.calibrates and not store.read_profile(model.predictions)
        }
        self.certificates: dict[str, list[Example]] = {}
        for key in filter(None, (model.certificates for model in plan.models)):
            stored = store.read_certificates(key)
            self.certificates[key] = [each for each in sample if each.id not in stored]
        self.searches = Searches()
        first_cells = {cell.key: cell for cell in reversed(plan.cells)}  # two names can share one
        for cell in (cell for cell in plan.cells if first_cells[cell.key] is cell):
            records = store.read_records(cell.key).values()
            done = {r.example for r in records if not (retry_errors and r.outcome == "error")}
            if examples := [each for each in sample if each.id not in done]:
                self.searches[cell] = examples
        self._attacked = {cell.model for cell in self.searches}
        self.computes = bool(self.searches or self.predictions)

    def needs_weights(self, model: Model) -> bool:
        return bool(
            model in self._attacked
            or self.predictions & model.all_predictions.keys()
            or self.certificates.get(model.certificates or "")
        )


def make_plan(inputs: Inputs, store: RunFolder) -> Plan:
    manifest = describe(inputs)
    jobs = _reuse_migrated_models(dict(_training_jobs(inputs)), manifest, inputs, store)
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
    victims = {model: inputs.victims[model.defender] for model in models}
    for model in models:
        if model.job:
            victims[model] = victims[model].in_folders([store.model(model.job.key)])
    return Plan(models, cells, victims, manifest)


def _training_jobs(inputs: Inputs) -> Iterator[tuple[tuple[str, int], TrainingJob]]:
    with_noise = cache(inputs.with_noise)
    for entry in (entry for entry in inputs.config.defenders if entry.trains):
        assert isinstance(entry.method, Defender)
        code = entry.code_key if entry.own_method.changes_training else None
        noise, start = entry.label_noise, entry.name if entry.continues else None
        own = with_noise(noise).starting_from(start)
        for seed in inputs.config.seeds:
            job = training_job(trainer_of(entry.method), seed, own, code, noise, start)
            yield (entry.name, seed), job


def _reuse_migrated_models(jobs: Jobs, planned: Manifest, inputs: Inputs, store: RunFolder) -> Jobs:
    """The jobs, each under the key of an earlier format's folder where that holds its model."""
    stored, task, models = list(store.all_manifests()), task_of(planned), store.path / "models"
    folders = {}
    for (name, seed), job in jobs.items():
        needs, synonyms = [], None
        for builder in (each.builder for each in job.with_prerequisites()):
            if isinstance(builder, SynonymTableBuilder) and builder.artifact.file:
                synonyms = partial(builder.table, (), inputs)
            elif need := _DRAWS_ON.get(type(builder)):
                needs.append(need)
        row = stored, planned, task, name, seed
        if found := reusable_model(*row, models, inputs.backbone, needs, synonyms):
            folders[job.key] = found

    def renamed(job: TrainingJob) -> TrainingJob:
        needs = tuple(need and renamed(need) for need in job.needs)
        return replace(job, key=folders.get(job.key, job.key), needs=needs)

    return {row: renamed(job) for row, job in jobs.items()}


def _models(inputs: Inputs, manifest: Manifest, jobs: Jobs) -> Iterator[Model]:
    dataset = inputs.dataset
    set_keys = {
        name: hash_examples(sorted(examples)) for name, examples in dataset.test_sets.items()
    }
    stored_task = task_of(manifest)  # as a reader of the manifest will build it
    calibration = hash_examples(dataset.calibration)
    for entry in inputs.config.defenders:
        task = dataset.task
        if entry.threshold is not None:
            task = task.answers.at_threshold(entry.threshold)
        row = (
            defender_fingerprint(manifest, entry.name, stored_task),
            manifest.defender(entry.name).answers,
        )
        predictor = predictor_of(entry.method)
        for seed in inputs.config.seeds:
            job = jobs.get((entry.name, seed))
            is_plain = not (predictor or entry.filters)
            key = job.key if job and is_plain else stable_hash(row, job and job.key)
            scoring = key, row, task.fingerprint, calibration
            predictions = stable_hash(scoring, dataset.keys["test"])
            certificates = None
            if predictor and predictor.certificate_draws:
                certificates = stable_hash(predictions, dataset.attack_field)
            test_sets = tuple(
                ExtraSetEntry(
                    name,
                    set_key,
                    stable_hash(scoring, "test set", set_key),
                    dataset.set_groups.get(name, ()),
                )
                for name, set_key in set_keys.items()
            )
            yield Model(entry.name, seed, key, predictions, job, task, certificates, test_sets)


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
            settings = Transfer(_stages(sources))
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


def _stages(sources: dict[str, Cell]) -> tuple[tuple[str, AttackMethod], ...]:
    """The limits that each of the texts was made under."""
    stages: list[tuple[str, AttackMethod]] = []
    for name, cell in sources.items():
        if isinstance(cell.settings, StagedAttack):
            stages += [(f"{name}/{stage}", inner) for stage, inner in cell.settings.stages]
        else:
            stages.append((name, cell.settings))
    return tuple(stages)
