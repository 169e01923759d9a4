"""Do the work that a run folder lacks, and keep going when one defender fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from textsiege.attackers.recipes import Recipe
from textsiege.defenders.base import Defender, Function
from textsiege.defenders.mimic_training import MimicTraining
from textsiege.defenders.snapshots import Snapshots

from . import jobs
from .announcing import reading_lines, training_lines
from .attack_stage import attack_missing, unattacked
from .config import Config
from .contracts import check_entry
from .display import Display
from .errors import UsageError
from .inputs import Inputs, gather_inputs
from .machine import check_precision, choose_device
from .manifest import make_manifest, outdates, with_provenance
from .plan import Model, TrainingJob, make_plan
from .plugins import located_cause
from .store import RunFolder
from .stored_model import DefendedModel, Loadable, StoredModel
from .testing_stage import needs_testing, run_test, warn_of_guessing
from .transfer import with_offers
from .whole_files import lack_of_room, whole


def complete_run(
    config: Config,
    store: RunFolder,
    device: str,
    display: Display,
    workers: int | None = None,
    retry_errors: bool = False,
) -> None:
    """The caller holds the folder's lock."""
    check_precision(config.precision, choose_device(device))
    _Runner(gather_inputs(config, device, display), store, display).run(workers, retry_errors)


class _Runner:
    def __init__(self, inputs: Inputs, store: RunFolder, display: Display) -> None:
        self.inputs, self.store, self.display = inputs, store, display
        self.plan = make_plan(inputs)
        self.manifest = make_manifest(inputs, self.plan)
        self.failed: set[Model] = set()

    def run(self, workers: int | None, retry_errors: bool) -> None:
        missing = unattacked(self.plan.cells, self.inputs.dataset.sample, self.store, retry_errors)
        self._announce(sum(map(len, missing.values())))
        broken = self._check_plugins(
            {cell.attack for cell in missing}, {cell.model.defender for cell in missing}
        )
        self._replace_manifest(computes=bool(missing))
        for model in self.plan.models:
            if model.defender in broken:
                self._fail(model, broken[model.defender])
        for model in self.plan.models:
            if model not in self.failed:
                with self._isolating(model):
                    context = self._title(model), self.inputs, self.store, self.display
                    if needs_testing(model, self.store, retry_errors):
                        run_test(model, self._loadable(model), *context)
                    warn_of_guessing(model, *context)
        models = {}
        for model in dict.fromkeys(cell.model for cell in missing if cell.model not in self.failed):
            with self._isolating(model):
                models[model] = self._loadable(model)
        missing = {cell: examples for cell, examples in missing.items() if cell.model in models}
        stage = models, self.inputs, self.store, self.display
        if searches := {cell: examples for cell, examples in missing.items() if not cell.sources}:
            attack_missing(searches, *stage, workers, self._fail)
        transfers = {cell: examples for cell, examples in missing.items() if cell.sources}
        ready, offers = with_offers(transfers, self.store)
        if ready:
            attack_missing(ready, *stage, 1, self._fail, offers)

    def _announce(self, searches: int) -> None:
        for line in reading_lines(self.inputs) + training_lines(self.inputs):
            self.display.say(line)
        self.display.say(
            f"Cells: {len(self.plan.cells)}, on {len(self.inputs.dataset.sample):,} examples "
            f"each. Searches still to run: {searches:,}. Device: {self.manifest['device']}. "
            f"Precision: {self.inputs.config.precision}."
        )

    def _check_plugins(self, attacks: set[str], defenders: set[str]) -> dict[str, str]:
        """Why each broken defender fails. A broken attack spoils every row, and ends the run."""
        config, broken = self.inputs.config, {}
        for entry in config.plugins:
            is_attack = isinstance(entry.method, Recipe)
            if entry.name not in (attacks if is_attack else defenders):
                continue
            self.display.status(f"Checking {entry.name}")
            for message, fatal in check_entry(entry, self.inputs):
                if fatal and is_attack:
                    raise UsageError(f'attack "{entry.name}": {message}.')
                if fatal:
                    broken[entry.name] = message
                else:
                    self.display.warn(f"{entry.name}: {message}.")
        return broken

    def _replace_manifest(self, computes: bool) -> None:
        stored = self.store.read_manifest() if self.store.has_manifest() else None
        if stored and outdates(self.manifest, stored):
            kept = self.store.keep_manifest()
            self.display.say(f"For the folder's previous table, run: textsiege report {kept}")
        self.manifest = with_provenance(self.manifest, stored, computes)
        self.store.write_manifest(self.manifest)

    @contextmanager
    def _isolating(self, model: Model) -> Iterator[None]:
        try:
            yield
        except UsageError:
            raise
        except Exception as error:
            if lack_of_room(error):
                raise  # no defender's fault
            self._fail(model, located_cause(error))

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
        folder, snapshot = self.store.model(job.key), self.store.snapshot(job.key)
        if not folder.exists():
            needed = None
            if job.needs is not None:
                part = "mimic" if isinstance(job.needs.method, MimicTraining) else "base model"
                needed = self._trained(job.needs, f"the {part} of {title}")
            verb = "Resume training" if snapshot.exists() else "Train"
            with self.display.task(f"{verb} {title}") as progress, whole(folder) as partial:
                partial.mkdir()
                jobs.train_into(partial, job, needed, self.inputs, progress, Snapshots(snapshot))
                self._check_retrained(job, partial)
        for leftover in snapshot.parent.glob(f"{snapshot.name}*"):
            leftover.unlink()
        return folder

    def _check_retrained(self, job: TrainingJob, folder: Path) -> None:
        """A deleted model may not come back the same, and two models must not share a cell."""
        for model in self.plan.models:
            steady = not self.store.read_profile(model.predictions).get("unsteady")
            if not (
                model.job
                and model.job.key == job.key
                and steady
                and self.store.has_predictions(model.predictions)
            ):
                continue
            victim = self._loadable(model, folder).load(self.inputs.device)
            rows = jobs.predict(victim, self.inputs.dataset.test, lambda *_: None)
            if not self.store.predictions_agree(model.predictions, rows):
                raise RuntimeError(
                    f"models/{job.key} was deleted, and training gave other weights than those "
                    "behind its stored results. Put it back, or choose another --out"
                )

    def _loadable(self, model: Model, folder: Path | None = None) -> Loadable:
        """Always from its folder, so that what is measured is what is stored."""
        inputs, method = self.inputs, self.inputs.config.defender(model.defender).method
        if isinstance(method, Function):
            return inputs.functions[model.defender]
        if model.job is None:
            stored = inputs.checkpoints[model.defender].stored
        else:
            stored = StoredModel(folder or self._trained(model.job, self._title(model)))
        if isinstance(method, Defender) and method.changes_prediction:
            return DefendedModel(stored, method, inputs.dataset.probes)
        return stored
