"""Build each folder of `models/` once, after those that it needs."""

import shutil
from pathlib import Path

from textsiege.bench.pipeline.predict import predict_and_profile
from textsiege.bench.pipeline.state import RunState
from textsiege.bench.plan import Model
from textsiege.bench.training.jobs import TrainingJob
from textsiege.core.files import atomic_write
from textsiege.core.records import Prediction


def train(state: RunState, model: Model) -> None:
    if model.job:
        _build(state, model.job, state.title(model), is_prerequisite=False)


def _build(state: RunState, job: TrainingJob, title: str, is_prerequisite: bool) -> Path:
    folder, snapshot = state.store.model(job.key), state.store.snapshot(job.key)
    with state.locks[f"models/{job.key}"]:
        if not folder.exists():
            needed = [_build(state, need, title, True) if need else None for need in job.needs]
            verb = job.builder.verb
            if snapshot.exists():
                verb = "Resume training" if verb == "Train" else "Resume"
            noun = f"the {job.builder.noun} of " if is_prerequisite else ""
            with atomic_write(folder) as partial:
                _fill(state, job, needed, partial, f"{verb} {noun}{title}")
                _check_retrained(state, job, partial)
        for leftover in snapshot.parent.glob(f"{snapshot.name}*"):
            leftover.unlink()
        job.builder.cache(job.key, folder)
    return folder


def _fill(
    state: RunState, job: TrainingJob, needed: list[Path | None], folder: Path, title: str
) -> None:
    if cached := job.builder.cached(job.key):
        state.display.say(f"{title}: not needed, as an earlier run left one in {cached}")
        shutil.copytree(cached, folder)
        return
    folder.mkdir()
    with state.display.task(title) as progress:
        work = job, needed, folder, state.store.snapshot(job.key), progress
        if job.runs_here:
            with state.locks["WordNet"]:  # whose reader is not made for threads
                state.local.train(*work)
        else:
            state.executor.train(*work)


def _check_retrained(state: RunState, job: TrainingJob, folder: Path) -> None:
    """Refuse a retrained model that differs from the deleted one, whose results are stored."""
    store = state.store
    for model in state.plan.models:
        if not (
            model.job and model.job.key == job.key and store.has_predictions(model.predictions)
        ):
            continue
        if store.read_profile(model.predictions).get("unsteady"):
            continue
        victim = state.plan.victims[model].in_folders([folder])
        results = state.executor.ask(predict_and_profile, victim, model.task)
        rows = [result for result in results if isinstance(result, Prediction)]
        if not store.predictions_agree(model.predictions, rows):
            raise RuntimeError(
                f"models/{job.key} was deleted, and training gave other weights than those "
                "behind its stored results. Put it back, or choose another --out"
            )
