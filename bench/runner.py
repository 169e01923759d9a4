"""Do the work that a run folder lacks, and keep going when one defender fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from textsiege.defenders import folders
from textsiege.defenders.base import Defender
from textsiege.defenders.classifier import Classifier
from textsiege.defenders.mimic_training import MimicTraining

from . import jobs
from .config import Config
from .dataset import Example
from .display import Display
from .errors import UsageError, first_line, listed_names
from .inputs import Inputs, gather_inputs
from .manifest import make_manifest, with_provenance
from .plan import Cell, Model, TrainingJob, make_plan
from .store import RunFolder


def complete_run(config: Config, store: RunFolder, device: str, display: Display) -> None:
    store.check_usable()
    inputs = gather_inputs(config, device, display)
    with store.locked():
        _Runner(inputs, store, display).run()


class _Runner:
    def __init__(self, inputs: Inputs, store: RunFolder, display: Display) -> None:
        self.inputs, self.store, self.display = inputs, store, display
        self.plan = make_plan(inputs)
        self.manifest = make_manifest(inputs, self.plan)
        self.failed: set[Model] = set()

    def run(self) -> None:
        cells = [cell for cell in self.plan.cells if self._unattacked(cell)]
        self._announce(len(cells))
        stored = self.store.read_manifest() if self.store.has_manifest() else None
        self.manifest = with_provenance(self.manifest, stored, computes=bool(cells))
        self.store.write_manifest(self.manifest)
        for model in self.plan.models:
            if not self.store.has_predictions(model.predictions):
                with self._isolating(model):
                    self._predict(model)
        for cell in self.display.counted("All attacks", cells):
            if cell.model not in self.failed:
                with self._isolating(cell.model):
                    self._attack(cell)

    def _announce(self, cells: int) -> None:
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
            f"{cells} of {len(self.plan.cells)} attacks to run, on {len(dataset.sample):,} "
            f"examples each. Device: {self.manifest['device']}."
        )

    @contextmanager
    def _isolating(self, model: Model) -> Iterator[None]:
        try:
            yield
        except UsageError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {first_line(error)}"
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

    def _load(self, model: Model) -> Classifier:
        """Always from its folder, so that what is measured is what is stored."""
        if model.job is not None:
            return folders.load(self._trained(model.job, self._title(model))).to(self.inputs.device)
        found = self.inputs.checkpoints[model.defender]
        classifier = folders.load(found.files.folder, found.max_length)
        classifier.columns = found.columns
        return classifier.to(self.inputs.device)

    def _predict(self, model: Model) -> None:
        classifier = self._load(model)
        with self.display.task(f"Test {self._title(model)}") as progress:
            rows = jobs.predict(classifier, self.inputs.dataset.test, progress)
        self.store.write_predictions(model.predictions, rows)

    def _unattacked(self, cell: Cell) -> list[Example]:
        done = self.store.read_records(cell.key)
        return [example for example in self.inputs.dataset.sample if example.id not in done]

    def _attack(self, cell: Cell) -> None:
        if not (examples := self._unattacked(cell)):  # two names can share one cell
            return
        records = jobs.attack_records(self._load(cell.model), cell, examples, self.inputs)
        with (
            self.display.task(f"Attack {self._title(cell.model)} with {cell.attack}") as progress,
            self.store.appending(cell.key) as append,
        ):
            progress(0, len(examples))
            for done, record in enumerate(records, 1):
                append(record)
                progress(done, len(examples))
