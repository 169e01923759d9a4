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
    """Makes model folders, from any thread. `check` may refuse one before it takes its name."""

    def __init__(
        self,
        executor: Executor,
        here: Executor,
        store: RunFolder,
        display: Display,
        check: Callable[[TrainingJob, Path], None],
    ) -> None:
        self._executor = executor
        self._here = here
        self._check = check
        self._store = store
        self._display = display
        self._locks = defaultdict[str, Lock](Lock)
        self._copying = Lock()

    def folder(self, job: TrainingJob, title: str, is_prerequisite: bool = False) -> Path:
        folder = self._store.model(job.key)
        snapshot = self._store.snapshot(job.key)
        with self._locks[job.key]:
            if not folder.exists():
                needed = [self.folder(need, title, True) if need else None for need in job.needs]
                if is_prerequisite:
                    title = f"the {job.maker.noun} of {title}"
                verb = job.maker.verb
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
