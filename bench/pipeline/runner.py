"""Do the work that a run folder lacks, and keep going when one defender fails."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

from msgspec import structs

from textsiege.attackers.recipes.base import Recipe
from textsiege.bench.config.schema import Config
from textsiege.bench.devices import check_precision, choose_device
from textsiege.bench.display import Display
from textsiege.bench.executors.base import Executor
from textsiege.bench.executors.local import LocalExecutor
from textsiege.bench.inputs import Inputs
from textsiege.bench.jobs.attack import Missing, TransferTexts, failure_of
from textsiege.bench.models.deployed import ServedModel
from textsiege.bench.models.loadable import DefendedModel, Loadable, StoredModel
from textsiege.bench.pipeline.attack_stage import Keep, keeping_records, unattacked
from textsiege.bench.pipeline.certificates import certify, uncertified
from textsiege.bench.pipeline.drift_stage import (
    MIXED,
    UNLISTED_FILE,
    canary_answers,
    changed_victims,
    plugin_drift,
)
from textsiege.bench.pipeline.plugin_check import check_entry
from textsiege.bench.pipeline.summary import reading_lines, training_lines
from textsiege.bench.pipeline.testing_stage import (
    lacks_predictions,
    run_test,
    scored_on,
    tested,
    warn_of_guessing,
)
from textsiege.bench.pipeline.training_stage import Trainer
from textsiege.bench.pipeline.transfer import with_transfer_texts
from textsiege.bench.planning.gathering import gather_inputs
from textsiege.bench.planning.manifest import outdates, with_provenance
from textsiege.bench.planning.plan import Model, make_plan
from textsiege.bench.planning.stored_answers import StoredAnswers
from textsiege.bench.store.folder import RunFolder
from textsiege.bench.training.jobs import TrainingJob
from textsiege.bench.training.suspects import with_places
from textsiege.core.errors import UsageError, disk_full_reason
from textsiege.core.task import Task
from textsiege.defenders.composition import builder_of, predictor_of
from textsiege.victims.external import Function


def complete_run(
    config: Config,
    store: RunFolder,
    device: str,
    display: Display,
    workers: int | None = None,
    retry_errors: bool = False,
    on_ray: bool = False,
    worker_template: Any = None,
) -> None:
    """Do the work that the folder lacks. The caller holds its lock, and any connection to Ray."""
    answers = StoredAnswers.of(store, config, retry_errors, asks=True)
    executor: Executor
    if on_ray:
        from textsiege.bench.executors.ray.executor import RayExecutor
        from textsiege.bench.executors.ray.nodes import checked_nodes

        nodes = checked_nodes(device)
        check_precision(config.precision, nodes.device)
        inputs = gather_inputs(config, "cpu", display, answers)  # this may have no GPU
        executor = RayExecutor(inputs, nodes, display)
    else:
        check_precision(config.precision, choose_device(device))
        inputs = gather_inputs(config, device, display, answers)
        executor = LocalExecutor(inputs, display, workers, worker_template)
    Runner(inputs, executor, store, display, retry_errors).run()


class Runner:
    """Trains, tests and attacks the plan's models.

    An executor may have several threads in `_complete` at once, each with models of its own.
    """

    def __init__(
        self,
        inputs: Inputs,
        executor: Executor,
        store: RunFolder,
        display: Display,
        retry_errors: bool,
    ) -> None:
        self.inputs = inputs
        self.executor = executor
        self.store = store
        self.display = display
        self.retry_errors = retry_errors
        self.plan = make_plan(inputs, store)
        self.manifest = structs.replace(self.plan.manifest, device=executor.device_name)
        self.failed: set[Model] = set()
        self._here = LocalExecutor(inputs, display)
        self._trainer = Trainer(executor, self._here, store, display, self._check_retrained)
        self._failing = Lock()
        self._testing = defaultdict[str, Lock](Lock)

    def run(self) -> None:
        sample = self.inputs.dataset.sample
        missing = unattacked(self.plan.cells, sample, self.store, self.retry_errors)
        self._announce(sum(map(len, missing.values())))
        broken = self._check_plugins(
            {cell.attack for cell in missing}, {cell.model.defender for cell in missing}
        )
        computes = bool(missing) or self._lacks_predictions()
        self._replace_manifest(computes)
        for model in self.plan.models:
            if model.defender in broken:
                self._fail(model, broken[model.defender])
        searches = {cell: examples for cell, examples in missing.items() if not cell.sources}
        with self._keeping("Attack", searches) as keep:
            self.executor.complete(partial(self._complete, searches, keep), self.plan.models)
        transfers = {cell: examples for cell, examples in missing.items() if cell.sources}
        ready, transfer_texts = with_transfer_texts(transfers, self.store)
        with self._keeping("Transfer", ready) as keep:
            self.executor.complete(
                partial(self._attack, ready, keep, transfer_texts), self.plan.models
            )
        for name in changed_victims(self.inputs, self.store, self.display) if computes else ():
            self._discard(name, MIXED)

    def _discard(self, defender: str, cause: str) -> None:
        """Nothing is deleted, but a row of two models' answers is not shown."""
        with self._failing:
            self.failed.update(model for model in self.plan.models if model.defender == defender)
            for entry in self.manifest.models_of(defender):
                entry.failure, entry.is_mixed = cause, True
            self.store.write_manifest(self.manifest)
        self.display.warn(f"{defender} failed: {cause}.")

    def _check_plugin_answers(self, model: Model) -> None:
        """Its `predict` may read a file that is in no fingerprint."""
        entry = self.inputs.config.defender(model.defender)
        if not (entry.plugin and predictor_of(entry.own_method)):
            return
        if model.job and not self.store.model(model.job.key).exists():
            return  # its results stand without it
        profile = self.store.read_profile(model.predictions)
        if "canaries" not in profile:
            [answers] = self.executor.ask(canary_answers, self._loadable(model))
            self.store.write_profile(model.predictions, profile | {"canaries": answers})
        elif "changed" in [
            *self.executor.ask(plugin_drift, self._loadable(model), profile["canaries"])
        ]:
            self._discard(model.defender, UNLISTED_FILE)

    def _lacks_predictions(self) -> bool:
        keys = (key for model in self.plan.models for key in model.all_predictions)
        return any(
            lacks_predictions(key, self.inputs.dataset.task, self.store, self.retry_errors)
            for key in keys
        )

    def _complete(self, searches: Missing, keep: Keep, models: list[Model]) -> None:
        for model in models:
            if model not in self.failed:
                with self._isolating(model), self._testing[model.predictions]:
                    self._test(model)
        self._attack(searches, keep, {}, models)

    def _test(self, model: Model) -> None:
        title = self._title(model)
        store = self.store
        display = self.display
        executor = self._executor_of(model)
        lacks_rule = model.task.calibrates and not store.read_profile(model.predictions)
        if lacks_rule or lacks_predictions(model.predictions, model.task, store, self.retry_errors):
            run_test(model, self._loadable(model), executor, title, store, display)
        if suspects := (profile := store.read_profile(model.predictions)).get("suspects"):
            placed = {"suspects": with_places(suspects, self.inputs)}
            store.write_profile(model.predictions, profile | placed)
        self._check_plugin_answers(model)
        warn_of_guessing(model, title, self.inputs, store, display)
        for scoring in model.test_sets:
            name = scoring.name
            key = scoring.predictions
            if lacks_predictions(key, self.inputs.dataset.task, store, self.retry_errors):
                display.status(f"Test {title} on {name}")
                store.write_predictions(
                    key, executor.ask(scored_on, self._loadable(model), name, self._task_of(model))
                )
        if examples := uncertified(model, self.inputs.dataset.sample, store):
            certify(model, examples, self._loadable(model), self.executor, title, store, display)

    def _attack(
        self, missing: Missing, keep: Keep, transfer_texts: TransferTexts, models: list[Model]
    ) -> None:
        wanted = {cell.model for cell in missing}
        loadables = {}
        for model in models:
            if model in wanted and model not in self.failed:
                with self._isolating(model):
                    loadables[model] = self._loadable(model)
        for executor in dict.fromkeys(map(self._executor_of, loadables)):
            own = {m: loadables[m] for m in loadables if self._executor_of(m) is executor}
            calibrated = {model: replace(model, task=self._task_of(model)) for model in own}
            searches = {
                replace(cell, model=calibrated[cell.model]): examples
                for cell, examples in missing.items()
                if cell.model in own
            }
            keep(searches, executor.attack(searches, own, transfer_texts))

    def _executor_of(self, model: Model) -> Executor:
        """Only this process talks to a server, so that its limits hold and its keys stay here."""
        deployed = self.inputs.deployed.get(model.defender)
        can_go_anywhere = deployed is None  # Ray is sent no language model
        is_local = isinstance(self.executor, LocalExecutor) and not isinstance(
            deployed, ServedModel
        )
        return self.executor if can_go_anywhere or is_local else self._here

    def _task_of(self, model: Model) -> Task:
        if not model.task.calibrates:
            return model.task
        return model.task.with_rule(self.store.read_profile(model.predictions))

    def _keeping(self, title: str, missing: Missing) -> AbstractContextManager[Keep]:
        def total() -> int:
            return sum(
                len(examples) for cell, examples in missing.items() if cell.model not in self.failed
            )

        return keeping_records(title, total, self.store, self.display, self._fail)

    def _announce(self, searches: int) -> None:
        for line in reading_lines(self.inputs) + training_lines(self.inputs):
            self.display.say(line)
        self.display.say(
            f"Cells: {len(self.plan.cells)}, on {len(self.inputs.dataset.sample):,} examples "
            f"each. Searches still to run: {searches:,}. Device: {self.manifest.device}. "
            f"Precision: {self.inputs.config.precision}."
        )

    def _check_plugins(self, attacks: set[str], defenders: set[str]) -> dict[str, str]:
        """Why each broken defender fails. A broken attack spoils every row, and ends the run."""
        broken = {}
        for entry in self.inputs.config.plugins:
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
            if disk_full_reason(error):
                raise  # no defender's fault
            self._fail(*failure_of(model, error))

    def _fail(self, model: Model, cause: str, is_halt: bool = False) -> None:
        with self._failing:
            if model in self.failed:
                return
            self.failed.add(model)
            if is_halt:
                self.display.warn(f"{self._title(model)} stopped: {cause}.")
                return
            self.manifest.models[self.plan.models.index(model)].failure = cause
            self.store.write_manifest(self.manifest)
            self.display.warn(f"{self._title(model)} failed: {cause}")

    def _title(self, model: Model) -> str:
        caveat = self.manifest.defender(model.defender).caveat
        details = [caveat] if caveat else []
        if len(self.inputs.config.seeds) > 1:
            details.append(f"seed {model.seed}")
        return model.defender + (f" ({', '.join(details)})" if details else "")

    def _check_retrained(self, job: TrainingJob, folder: Path) -> None:
        """Refuse a retrained model that differs from the deleted one, whose results are stored."""
        for model in self.plan.models:
            steady = not self.store.read_profile(model.predictions).get("unsteady")
            if not (
                model.job
                and model.job.key == job.key
                and steady
                and self.store.has_predictions(model.predictions)
            ):
                continue
            results = self.executor.ask(tested, self._loadable(model, folder), model.task)
            rows = [result for result in results if "example" in result]
            if not self.store.predictions_agree(model.predictions, rows):
                raise RuntimeError(
                    f"models/{job.key} was deleted, and training gave other weights than those "
                    "behind its stored results. Put it back, or choose another --out"
                )

    def _loadable(self, model: Model, folder: Path | None = None) -> Loadable:
        """How to load a model: always from its folder, so that what is measured is stored."""
        inputs = self.inputs
        method = inputs.config.defender(model.defender).method
        if model.defender in inputs.deployed:
            return inputs.deployed[model.defender]
        if isinstance(method, Function):
            return inputs.functions[model.defender]
        if model.job is None:
            stored = inputs.checkpoints[model.defender].stored
        else:
            stored = StoredModel(
                folder or self._trainer.folder(model.job, self._title(model)),
                head=inputs.head,
                builder=builder_of(method),
            )
        if predictor := predictor_of(method):
            return DefendedModel(stored, predictor, inputs.dataset.probes)
        return stored
