"""Each model's clean predictions, and what it costs to train and to ask."""

import json
import time
from collections.abc import Iterator
from itertools import pairwise
from statistics import median
from typing import Any

from textsiege.bench.display import Display
from textsiege.bench.executors.base import Executor
from textsiege.bench.inputs import Inputs
from textsiege.bench.jobs.predict import predict
from textsiege.bench.models.drift import DriftCheck, canaries
from textsiege.bench.models.loadable import Loadable
from textsiege.bench.planning.plan import Model
from textsiege.bench.store.folder import RunFolder
from textsiege.bench.training.jobs import TrainingJob
from textsiege.bench.training.maker import SUMMARY_FILE
from textsiege.core.errors import plural
from textsiege.core.task import Task
from textsiege.core.victim import Victim
from textsiege.defenders.model.linkers.base import LinkingModel
from textsiege.reports.stats.causes import DETECTOR_REMEDY, TAGGER_REMEDY
from textsiege.reports.stats.chance import chance_flags
from textsiege.reports.stats.flags import FLAGS
from textsiege.reports.stats.metrics import OF_FILTERING, OF_TRAINING
from textsiege.reports.stats.task_metrics import clean_figures
from textsiege.tasks.tagging.task import Tagging

# Keys of a training's summary. At these values or below, its defence did nothing.
IDLE_AT = {"flooded_share": 0, "added": 0, "strength": 0.02, "suspected": 0}


def lacks_predictions(key: str, task: Task, store: RunFolder, retry_errors: bool) -> bool:
    if not store.has_predictions(key):
        return True
    return retry_errors and bool(store.read_predictions(key, task)["error"].any())


def run_test(
    model: Model,
    loadable: Loadable,
    executor: Executor,
    title: str,
    store: RunFolder,
    display: Display,
) -> None:
    def rows() -> Iterator[dict[str, Any]]:
        for result in executor.ask(tested, loadable, model.task):
            if isinstance(result, tuple):
                progress(*result)
            elif "example" in result:
                yield result
            else:  # stored first, since the predictions are the sign that this stage is done
                store.write_profile(model.predictions, _training_profile(model.job, store) | result)

    with display.task(f"Test {title}") as progress:
        store.write_predictions(model.predictions, rows())


def tested(inputs: Inputs, victim: Victim, task: Task) -> Iterator[Any]:
    """The rows of its predictions, with (done, total) now and then, and last its profile."""
    test = inputs.dataset.test
    if task.calibrates:
        rows = list(predict(victim, task, inputs.dataset.calibration, lambda *_: None))
        # A threshold set without them would move on a retry, under the stored records.
        if causes := [row["error"] for row in rows if "error" in row]:
            raise ValueError(
                f"it raised an error on {len(causes):,} of the validation texts that set its "
                f"threshold ({causes[0]}). Mend that, or remove them"
            )
        task = task.calibrated([row["score"] for row in rows])
    passes_before = victim.passes or 0
    marks = [(0, time.monotonic())]  # the examples done, and the time, after each batch
    marks_reported = 1
    values: set[tuple[float, ...]] = set()  # its different answers, while they are few
    for row in predict(victim, task, test, lambda done, _: marks.append((done, time.monotonic()))):
        if task.scores_classes and row["logits"] and len(values) <= len(task.classes):
            values.add(tuple(row["logits"]))
        if marks_reported < len(marks):
            marks_reported = len(marks)
            yield marks[-1][0], len(test)
        yield row
    # The median batch, since the first one also warms the libraries up.
    seconds = median(
        (end - start) / (done_after - done_before)
        for (done_before, start), (done_after, end) in pairwise(marks)
    )
    profile: dict[str, Any] = {"unsteady": victim.unsteady, **task.rule}
    profile["milliseconds"] = round(1_000 * seconds, 3)
    if isinstance(victim, LinkingModel):  # whose size is one of its claims
        profile["parameters"] = sum(weights.numel() for weights in victim.parameters())
    if victim.passes is not None:
        profile["passes"] = round((victim.passes - passes_before) / len(test), 1)
    # A random victim's mean over draws is a score.
    if not victim.is_random and (not victim.gives_scores or _are_all(values, victim, inputs)):
        profile["labels_only"] = True
    yield profile


def _are_all(values: set[tuple[float, ...]], victim: Victim, inputs: Inputs) -> bool:
    """Whether it has one answer for each class, such as 0.01 and 0.99, for edited texts too."""
    task = inputs.dataset.task
    if not 1 < len(values) <= len(task.classes):
        return False
    edited = DriftCheck.of(victim, task).observe(canaries(inputs.dataset.probes))
    return len(values | {tuple(logits) for _, logits in edited.values()}) <= len(task.classes)


def scored_on(
    inputs: Inputs, victim: Victim, test_set: str, task: Task
) -> Iterator[dict[str, Any]]:
    return predict(victim, task, inputs.dataset.test_sets[test_set], lambda *_: None)


def warn_of_guessing(
    model: Model, title: str, inputs: Inputs, store: RunFolder, display: Display
) -> None:
    predictions = store.read_predictions(model.predictions, inputs.dataset.task)
    flags = chance_flags(predictions, inputs.dataset.task)
    if "guessing" not in flags:
        return
    task = inputs.dataset.task
    figures = clean_figures(predictions, task)
    shown = [
        f"{metric.title} of {figures[name]:.1f}"
        for name, metric in task.shown.items()
        if name in figures
    ]
    has = "has an" if isinstance(task, Tagging) else "has a"
    found = f"{title} {has} {' and '.join(shown)} on {plural(len(predictions), 'example')}"
    if task.rule:
        display.warn(f"{found}, which is no better than chance. {DETECTOR_REMEDY}")
    elif isinstance(task, Tagging):
        display.warn(f"{found}, so it finds next to nothing. {TAGGER_REMEDY}")
    elif "below-chance" in flags:
        display.warn(f"{found}, which is below chance. {FLAGS['below-chance'].remedy}")
    else:
        display.warn(
            f"{found}, which is not clearly above chance, or always giving the commonest class. "
            "Check the data's labels and the training, or use a larger test split."
        )


def _training_profile(job: TrainingJob | None, store: RunFolder) -> dict[str, Any]:
    """The time, losses and curves of a model's training. The time includes its prerequisites."""
    keys = [step.key for step in job.with_prerequisites()] if job else []
    files = {key: store.model(key) / SUMMARY_FILE for key in keys}
    by_key = {key: json.loads(file.read_bytes()) for key, file in files.items() if file.exists()}
    summaries = by_key.values()
    model_summary = by_key.get(job.key, {}) if job else {}
    seconds = [summary["seconds"] + summary.get("borrowed_seconds", 0) for summary in summaries]
    return {
        "training_seconds": sum(seconds) if seconds and len(by_key) == len(files) else None,
        "idle": any(
            summary[key] <= IDLE_AT[key]
            for summary in summaries
            for key in summary.keys() & IDLE_AT
        ),
    } | {
        name: model_summary[name]
        for name in (*OF_TRAINING, *OF_FILTERING, "suspects", "curves")
        if name in model_summary
    }
