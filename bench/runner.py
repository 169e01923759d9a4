"""Do the work that a run folder lacks, and keep going when one defender fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from textsiege.defenders.base import Defender
from textsiege.defenders.mimic_training import MimicTraining

from . import jobs
from .attack_stage import attack_missing, unattacked
from .config import Config
from .display import Display
from .errors import UsageError, cause_of, listed_names
from .inputs import Inputs, gather_inputs
from .machine import check_precision, choose_device
from .manifest import make_manifest, with_provenance
from .plan import Model, TrainingJob, make_plan
from .shards import StoredModel
from .store import RunFolder


def complete_run(
    config: Config, store: RunFolder, device: str, display: Display, workers: int | None = None
) -> None:
    store.check_usable()
    check_precision(config.precision, choose_device(device))
    inputs = gather_inputs(config, device, display)
    with store.locked():
        _Runner(inputs, store, display).run(workers)


class _Runner:
    def __init__(self, inputs: Inputs, store: RunFolder, display: Display) -> None:
        self.inputs, self.store, self.display = inputs, store, display
        self.plan = make_plan(inputs)
        self.manifest = make_manifest(inputs, self.plan)
        self.failed: set[Model] = set()

    def run(self, workers: int | None) -> None:
        missing = unattacked(self.plan.cells, self.inputs.dataset.sample, self.store)
        self._announce(sum(map(len, missing.values())))
        stored = self.store.read_manifest() if self.store.has_manifest() else None
        self.manifest = with_provenance(self.manifest, stored, computes=bool(missing))
        self.store.write_manifest(self.manifest)
        for model in self.plan.models:
            if not self.store.has_predictions(model.predictions):
                with self._isolating(model):
                    self._predict(model)
        models = {}
        for model in dict.fromkeys(cell.model for cell in missing if cell.model not in self.failed):
            with self._isolating(model):
                models[model] = self._stored(model)
        if missing := {
            cell: examples for cell, examples in missing.items() if cell.model in models
        }:
            attack_missing(
                missing, models, self.inputs, self.store, self.display, workers, self._fail
            )

    def _announce(self, searches: int) -> None:
        dataset, training = self.inputs.dataset, self.inputs.config.model
        self.display.say(
            f'Attacked column: "{dataset.columns[dataset.attack_field]}". '
            f'Label column: "{dataset.columns[-1]}". '
            f"Classes, from 0: {listed_names(dataset.classes.names, 10)}."
        )
        if dataset.train:
            own_rates = [
                f"; {entry.name} has its own, {rate:g}"
                for entry in self.inputs.config.defenders
                if isinstance(entry.method, Defender)
                and (rate := entry.method.rate(training.learning_rate)) != training.learning_rate
            ]
            self.display.say(
                f"Every defender trains on {len(dataset.train):,} examples, and validates on "
                f"{len(dataset.validation):,}: "
                f"epochs {training.epochs}, learning rate {training.learning_rate:g}"
                f"{''.join(own_rates)}."
            )
        self.display.say(
            f"Attacks: {len(self.plan.cells)}, on {len(dataset.sample):,} examples each. "
            f"Searches still to run: {searches:,}. Device: {self.manifest['device']}. "
            f"Precision: {self.inputs.config.precision}."
        )

    @contextmanager
    def _isolating(self, model: Model) -> Iterator[None]:
        try:
            yield
        except UsageError:
            raise
        except Exception as error:
            self._fail(model, cause_of(error))

    def _fail(self, model: Model, cause: str) -> None:
        if model not in self.failed:
            self.failed.add(model)
            self.manifest["models"][self.plan.models.index(model)]["failure"] = cause
            self.store.write_manifest(self.manifest)
            self.display.warn(f"{self._title(model)} failed: {cause}")

    def _title(self, model: Model) -> str:
        caveats = {each["name"]: each["caveat"] for each in self.manifest["defenders"]}
        details = [caveats[model.defender]] if caveats[model.defender] else []
        details += [f"seed {model.seed}"] if len(self.inputs.config.seeds) > 1 else []
        return model.defender + (f" ({', '.join(details)})" if details else "")

    def _trained(self, job: TrainingJob, title: str) -> Path:
        if not self.store.model(job.key).exists():
            needed = None
            if job.needs is not None:
                part = "mimic" if isinstance(job.needs.method, MimicTraining) else "base model"
                needed = self._trained(job.needs, f"the {part} of {title}")
            with (
                self.display.task(f"Train {title}") as progress,
                self.store.new_model(job.key) as at,
            ):
                jobs.train_into(at, job, needed, self.inputs, progress)
        return self.store.model(job.key)

    def _stored(self, model: Model) -> StoredModel:
        """Always its folder, so that what is measured is what is stored."""
        if model.job is not None:
            return StoredModel(self._trained(model.job, self._title(model)))
        found = self.inputs.checkpoints[model.defender]
        return StoredModel(found.files.folder, found.max_length, found.columns)

    def _predict(self, model: Model) -> None:
        classifier = self._stored(model).load(self.inputs.device)
        with self.display.task(f"Test {self._title(model)}") as progress:
            rows = jobs.predict(classifier, self.inputs.dataset.test, progress)
        self.store.write_predictions(model.predictions, rows)
