"""Make each folder of `models/` once, with whatever it needs first."""

import shutil
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from threading import Lock

from textsiege.bench.display import Display
from textsiege.bench.executors.base import Executor
from textsiege.bench.models.mimic_cache import cache_mimic, cached_mimic
from textsiege.bench.store.folder import RunFolder
from textsiege.bench.training.job import TrainingJob
from textsiege.core.files import atomic_write
from textsiege.defenders.needs import AdversarialTexts, SynonymTable
from textsiege.defenders.training.mimic_training import MimicTraining

# What a prerequisite is called, and what is done to it.
WORDS = {
    MimicTraining: ("mimic", "Train"),
    SynonymTable: ("synonyms", "List"),
    AdversarialTexts: ("adversarial training texts", "Find"),
}
OF_A_MODEL = ("base model", "Train")


class Trainer:
    """Threads may share it. `check` may refuse a new folder before it takes its name."""

    def __init__(
        self,
        executor: Executor,
        here: Executor,
        store: RunFolder,
        display: Display,
        check: Callable[[TrainingJob, Path], None],
    ) -> None:
        self._executor, self._here, self._check = executor, here, check
        self._store, self._display = store, display
        self._locks, self._copying = defaultdict[str, Lock](Lock), Lock()

    def folder(self, job: TrainingJob, title: str, is_prerequisite: bool = False) -> Path:
        folder, snapshot = self._store.model(job.key), self._store.snapshot(job.key)
        with self._locks[job.key]:
            if not folder.exists():
                needed = [self.folder(each, title, True) if each else None for each in job.needs]
                noun, verb = WORDS.get(type(job.method), OF_A_MODEL)
                title = f"the {noun} of {title}" if is_prerequisite else title
                if snapshot.exists():
                    verb = "Resume training" if verb == "Train" else "Resume"
                with atomic_write(folder) as partial:
                    self._make(job, needed, partial, f"{verb} {title}")
                    self._check(job, partial)
            for leftover in snapshot.parent.glob(f"{snapshot.name}*"):
                leftover.unlink()
            if isinstance(job.method, MimicTraining):
                cache_mimic(job.key, folder)
        return folder

    def _make(self, job: TrainingJob, needed: list[Path | None], folder: Path, title: str) -> None:
        if isinstance(job.method, MimicTraining) and (cached := cached_mimic(job.key)):
            self._display.say(f"{title}: not needed, as an earlier run left one in {cached}")
            shutil.copytree(cached, folder)
            return
        folder.mkdir()
        with self._display.task(title) as progress:
            work = job, needed, folder, self._store.snapshot(job.key), progress
            if not job.only_copies:
                self._executor.train(*work)
                return
            with self._copying:  # WordNet's reader is not made for threads
                self._here.train(*work)
