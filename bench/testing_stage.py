"""Each model's clean predictions, and what it costs to train and to ask."""

import json
import time
from collections.abc import Iterator
from itertools import pairwise
from statistics import median
from typing import Any

from textsiege.defenders.scoring import FunctionVictim
from textsiege.reports.metrics import guesses

from . import jobs
from .display import Display
from .errors import plural
from .inputs import Inputs
from .plan import Model, TrainingJob
from .store import RunFolder
from .stored_model import Loadable


def needs_testing(model: Model, store: RunFolder, retry_errors: bool) -> bool:
    if not store.has_predictions(model.predictions):
        return True
    return retry_errors and store.read_predictions(model.predictions)["prediction"].min() < 0


def run_test(
    model: Model, loadable: Loadable, title: str, inputs: Inputs, store: RunFolder, display: Display
) -> None:
    victim, test = loadable.load(inputs.device), inputs.dataset.test
    profile: dict[str, Any] = {"training_seconds": _training_seconds(model.job, store)}
    profile["unsteady"] = getattr(victim, "unsteady", None)

    def passes() -> int:
        return getattr(victim, "passes", 0)

    def rows() -> Iterator[dict[str, Any]]:
        marks, passes_before = [(0, time.monotonic())], passes()

        def timed(done: int, total: int) -> None:
            marks.append((done, time.monotonic()))
            progress(done, total)

        yield from jobs.predict(victim, test, timed)
        # The median batch, since the first one also warms the libraries up.
        seconds = median((end - start) / (b - a) for (a, start), (b, end) in pairwise(marks))
        profile["milliseconds"] = round(1_000 * seconds, 3)
        if hasattr(victim, "passes"):
            profile["passes"] = round((passes() - passes_before) / len(test), 1)
        elif not isinstance(victim, FunctionVictim):
            profile["passes"] = 1
        # First, since the predictions are the sign that this stage is done.
        store.write_profile(model.predictions, profile)

    with display.task(f"Test {title}") as progress:
        store.write_predictions(model.predictions, rows())


def warn_of_guessing(
    model: Model, title: str, inputs: Inputs, store: RunFolder, display: Display
) -> None:
    predictions = store.read_predictions(model.predictions)
    if guesses(predictions, len(inputs.dataset.classes.names)):
        clean = 100 * (predictions["prediction"] == predictions["label"]).mean()
        display.warn(
            f"{title} has a Clean% of {clean:.1f} on {plural(len(predictions), 'example')}, which "
            "is not clearly above chance, or always giving the commonest class. Check the labels "
            "printed above and the training, or use a larger test split."
        )


def _training_seconds(job: TrainingJob | None, store: RunFolder) -> float | None:
    """With those of whatever it was built on."""
    if job is None or not (summary := store.model(job.key) / "training.json").exists():
        return None
    return json.loads(summary.read_bytes())["seconds"] + (_training_seconds(job.needs, store) or 0)
