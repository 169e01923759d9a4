"""What the stages of a run share, and how one model's failure leaves the others running."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

from msgspec.structs import replace

from textsiege.bench.describe import outdates, with_provenance
from textsiege.bench.display import Display
from textsiege.bench.executors.base import Executor
from textsiege.bench.executors.local import LocalExecutor
from textsiege.bench.inputs import Inputs
from textsiege.bench.migrate import reuse_hint
from textsiege.bench.plan import MissingWork, Model, Plan
from textsiege.bench.shards import failure_of
from textsiege.bench.store.folder import RunFolder
from textsiege.core.errors import UsageError, disk_full_reason
from textsiege.core.task import Task


class RunState:
    """On Ray, several threads use it at once, each for a model of its own."""

    def __init__(
        self,
        inputs: Inputs,
        plan: Plan,
        missing: MissingWork,
        executor: Executor,
        store: RunFolder,
        display: Display,
    ) -> None:
        self.inputs = inputs
        self.plan = plan
        self.missing = missing
        self.executor = executor
        self.store = store
        self.display = display
        self.local = (
            executor if isinstance(executor, LocalExecutor) else LocalExecutor(inputs, display)
        )
        self.manifest = replace(plan.manifest, device=executor.device_name)
        self.failed: set[Model] = set()
        self.locks = defaultdict[str, Lock](Lock)  # by key, since rows can share their work
        self._failing = Lock()
        self._for_servers = LocalExecutor(inputs, display)  # so that the others keep their workers

    def executor_for(self, model: Model) -> Executor:
        """Only this process talks to a server, so that its limits hold and its keys stay here."""
        victim = self.plan.victims[model]
        if victim.is_remote:
            return self._for_servers
        return self.executor if victim.is_portable else self.local

    def task_of(self, model: Model) -> Task:
        """With the threshold that was calibrated for this model, if one was."""
        if not model.task.answers.calibrates:
            return model.task
        return model.task.answers.with_rule(self.store.read_profile(model.predictions))

    def title(self, model: Model) -> str:
        details = [self.manifest.defender(model.defender).caveat]
        details += [f"seed {model.seed}"] * (len(self.inputs.config.seeds) > 1)
        shown = ", ".join(filter(None, details))
        return f"{model.defender} ({shown})" if shown else model.defender

    def write_manifest(self) -> None:
        stored = self.store.read_manifest() if self.store.has_manifest() else None
        if stored and outdates(self.manifest, stored):
            kept = self.store.keep_manifest()
            self.display.say(f"For the folder's previous table, run: textsiege report {kept}")
        if stored and (hint := reuse_hint(stored, self.manifest)):
            self.display.warn(hint)
        self.manifest = with_provenance(self.manifest, stored, self.missing.computes)
        self.store.write_manifest(self.manifest)

    @contextmanager
    def isolating(self, model: Model) -> Iterator[None]:
        """An error fails this model alone, unless it is the user's or the disk's."""
        try:
            yield
        except UsageError:
            raise
        except Exception as error:
            if disk_full_reason(error):
                raise
            self.fail(*failure_of(model, error))

    def fail(self, model: Model, cause: str, is_unavailable: bool = False) -> None:
        with self._failing:
            if model in self.failed:
                return
            self.failed.add(model)
            if is_unavailable:
                self.display.warn(f"{self.title(model)} stopped: {cause}.")
                return
            self.manifest.models[self.plan.models.index(model)].failure = cause
            self.store.write_manifest(self.manifest)
            self.display.warn(f"{self.title(model)} failed: {cause}")

    def discard(self, defender: str, cause: str) -> None:
        """Nothing is deleted, but a row that mixes two models' answers is not shown."""
        with self._failing:
            self.failed.update(model for model in self.plan.models if model.defender == defender)
            for entry in self.manifest.models_of(defender):
                entry.failure, entry.is_mixed = cause, True
            self.store.write_manifest(self.manifest)
        self.display.warn(f"{defender} failed: {cause}.")
