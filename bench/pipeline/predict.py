"""Each model's answers to clean texts, its costs, and RanMASK's certificates."""

import json
import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median
from typing import Any

from textsiege.attackers.queries import seed_from
from textsiege.bench.inputs import Inputs
from textsiege.bench.pipeline.state import RunState
from textsiege.bench.plan import Model
from textsiege.bench.plugins.loading import format_plugin_error
from textsiege.bench.store.folder import RunFolder
from textsiege.bench.training.builder import SUMMARY_FILE
from textsiege.bench.training.jobs import TrainingJob
from textsiege.bench.training.models import with_row_numbers
from textsiege.core.errors import is_system_error
from textsiege.core.examples import Example
from textsiege.core.records import Prediction
from textsiege.core.task import Scores, Task
from textsiege.core.text import field_of
from textsiege.core.victim import Victim
from textsiege.reports.diagnostics import chance_warning
from textsiege.reports.results import FILTERING_COLUMNS, TRAINING_COLUMNS
from textsiege.victims.drift import DriftCheck, canaries

BATCH = 512
SECONDS_BETWEEN_WRITES = 10
# Keys of a training's summary. At these values or below, its defence did nothing.
IDLE_AT = {"flooded_share": 0, "added": 0, "strength": 0.02, "suspected": 0}


def predict_test_split(state: RunState, model: Model) -> None:
    store, title, key = state.store, state.title(model), model.predictions

    def predictions() -> Iterator[Prediction]:
        victim = state.plan.victims[model]
        for result in state.executor_for(model).ask(predict_and_profile, victim, model.task):
            if isinstance(result, Prediction):
                yield result
            elif isinstance(result, tuple):
                progress(*result)
            else:  # stored first, since the predictions are the sign that this stage is done
                store.write_profile(key, _training_profile(model.job, store) | result)

    if key in state.missing.predictions:
        with state.display.task(f"Test {title}") as progress:
            store.write_predictions(key, predictions())
        state.missing.predictions.remove(key)
    if suspects := (profile := store.read_profile(key)).get("suspects"):
        store.write_profile(key, profile | {"suspects": with_row_numbers(suspects, state.inputs)})
    task = state.inputs.dataset.task
    if warning := chance_warning(title, store.read_predictions(key, task), task):
        state.display.warn(warning)


def predict_further_sets(state: RunState, model: Model) -> None:
    for each in model.test_sets:
        if each.predictions in state.missing.predictions:
            state.display.status(f"Test {state.title(model)} on {each.name}")
            job = _predict_set, state.plan.victims[model], each.name, state.task_of(model)
            state.store.write_predictions(each.predictions, state.executor_for(model).ask(*job))
            state.missing.predictions.remove(each.predictions)


def certify(state: RunState, model: Model) -> None:
    key = model.certificates
    if not (key and (examples := state.missing.certificates.pop(key, None))):
        return
    rows = list(state.store.read_certificates(key).values())
    results = state.executor.ask(_certificates, state.plan.victims[model], examples)
    written_at = time.monotonic()
    with state.display.task(f"Certify {state.title(model)}") as progress:
        for done, row in enumerate(results, 1):
            rows.append(row)
            if done == len(examples) or time.monotonic() - written_at > SECONDS_BETWEEN_WRITES:
                state.store.write_certificates(key, rows)
                written_at = time.monotonic()
            progress(done, len(examples))


def _training_profile(job: TrainingJob | None, store: RunFolder) -> dict[str, Any]:
    """The time, losses and curves of a model's training. The time includes its prerequisites."""
    keys = [step.key for step in job.with_prerequisites()] if job else []
    files = {key: store.model(key) / SUMMARY_FILE for key in keys}
    summaries = {key: json.loads(file.read_bytes()) for key, file in files.items() if file.exists()}
    own = summaries.get(job.key, {}) if job else {}
    seconds = [each["seconds"] + each.get("borrowed_seconds", 0) for each in summaries.values()]
    idle = (
        each[key] <= IDLE_AT[key] for each in summaries.values() for key in each.keys() & IDLE_AT
    )
    shown = (*TRAINING_COLUMNS, *FILTERING_COLUMNS, "suspects", "curves")
    return {
        "training_seconds": sum(seconds) if seconds and len(summaries) == len(files) else None,
        "idle": any(idle),
    } | {name: own[name] for name in shown if name in own}


# An executor runs the rest wherever the victim is loaded.


def predict_and_profile(inputs: Inputs, victim: Victim, task: Task) -> Iterator[Any]:
    """Yield the test split's predictions, (done, total) after each batch, and last a profile."""
    test = inputs.dataset.test
    if task.answers.calibrates:
        task = _calibrate(task, victim, inputs.dataset.calibration)
    passes_before = victim.passes or 0
    marks = [(0, time.monotonic())]  # the examples done, and the time, after each batch
    values: set[tuple[float, ...]] = set()  # its different answers, while they are few
    for batch in _predict(victim, task, test):
        for row in batch:
            if task.answers.scores_classes and row.logits and len(values) <= len(task.classes):
                values.add(tuple(row.logits))
            yield row
        marks.append((marks[-1][0] + len(batch), time.monotonic()))
        yield marks[-1][0], len(test)
    # The median batch, since the first one also warms the libraries up.
    seconds = median((end - start) / (n - m) for (m, start), (n, end) in pairwise(marks))
    profile: dict[str, Any] = {"unsteady": victim.nondeterministic, **task.answers.rule}
    profile |= {"milliseconds": round(1_000 * seconds, 3), **getattr(victim, "profile", {})}
    if victim.passes is not None:
        profile["passes"] = round((victim.passes - passes_before) / len(test), 1)
    # A random victim's mean over draws is a score.
    if not victim.is_random and (not victim.gives_scores or _are_labels(values, victim, inputs)):
        profile["labels_only"] = True
    yield profile


def _calibrate(task: Task, victim: Victim, examples: Sequence[Example]) -> Task:
    rows = [row for batch in _predict(victim, task, examples) for row in batch]
    # A threshold set without them would move on a retry, under the stored records.
    if causes := [row.error for row in rows if row.error]:
        raise ValueError(
            f"it raised an error on {len(causes):,} of the validation texts that set its "
            f"threshold ({causes[0]}). Fix that, or remove them"
        )
    return task.answers.calibrated([row.score for row in rows if row.score is not None])


def _are_labels(values: set[tuple[float, ...]], victim: Victim, inputs: Inputs) -> bool:
    """Whether it has one answer for each class, such as 0.01 and 0.99, for edited texts too."""
    task = inputs.dataset.task
    if not 1 < len(values) <= len(task.classes):
        return False
    edited = DriftCheck.of(victim, task).observe(canaries(inputs.dataset.probes))
    return len(values | {tuple(logits) for _, logits in edited.values()}) <= len(task.classes)


def _predict_set(inputs: Inputs, victim: Victim, name: str, task: Task) -> Iterator[Prediction]:
    for batch in _predict(victim, task, inputs.dataset.test_sets[name]):
        yield from batch


def _predict(victim: Victim, task: Task, examples: Sequence[Example]) -> Iterator[list[Prediction]]:
    """In batches. A text that raises an error costs only its own row."""

    def row(example: Example, scores: Scores) -> Prediction:
        counts = task.metrics.text_counts(example, scores) or None
        answer, logits = task.answers.decide(scores), task.answers.stored_logits(scores)
        return Prediction(
            example.id, example.label, answer, logits, task.answers.score(scores), counts
        )

    def alone(example: Example) -> Prediction:
        try:
            return row(example, victim.logits([example.text])[0])
        except Exception as error:
            if is_system_error(error):
                raise
            counts = task.metrics.text_counts(example, None) or None
            cause = format_plugin_error(error)
            return Prediction(example.id, example.label, None, counts=counts, error=cause)

    for start in range(0, len(examples), BATCH):
        batch = examples[start : start + BATCH]
        try:
            all_scores = victim.logits([example.text for example in batch])
            rows = [row(*pair) for pair in zip(batch, all_scores, strict=True)]
        except Exception:
            rows = list(map(alone, batch))
            if start == 0 and all(each.error for each in rows):
                raise  # the fault is the model's, and no example's
        yield rows


def _certificates(inputs: Inputs, victim: Any, examples: list[Example]) -> Iterator[dict[str, Any]]:
    for example in examples:
        attacked = field_of(example.text, inputs.dataset.attack_field)
        seed = seed_from("certificate", example.id)
        yield {"example": example.id} | victim.defender.certificate(
            victim.classifier, example.text, example.label, attacked, seed
        )
