"""Make each folder of `models/` once, with whatever it needs first."""

import shutil
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from threading import Lock

from textsiege.bench.display import Display
from textsiege.bench.executors.base import Executor
from textsiege.bench.store.folder import RunFolder
from textsiege.bench.training.jobs import TrainingJob
from textsiege.core.files import atomic_write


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
                noun, verb = job.maker.noun, job.maker.verb
                title = f"the {noun} of {title}" if is_prerequisite else title
                if snapshot.exists():
                    verb = "Resume training" if verb == "Train" else "Resume"
                with atomic_write(folder) as partial:
                    self._make(job, needed, partial, f"{verb} {title}")
                    self._check(job, partial)
            for leftover in snapshot.parent.glob(f"{snapshot.name}*"):
                leftover.unlink()
            job.maker.cache(job.key, folder)
        return folder

    def _make(self, job: TrainingJob, needed: list[Path | None], folder: Path, title: str) -> None:
        if cached := job.maker.cached(job.key):
            self._display.say(f"{title}: not needed, as an earlier run left one in {cached}")
            shutil.copytree(cached, folder)
            return
        folder.mkdir()
        with self._display.task(title) as progress:
            work = job, needed, folder, self._store.snapshot(job.key), progress
            if not job.maker.runs_here:
                self._executor.train(*work)
                return
            with self._copying:  # WordNet's reader is not made for threads
                self._here.train(*work)
