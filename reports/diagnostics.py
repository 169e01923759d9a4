"""The checks that raise flags: signs that a good figure does not come from robustness."""

from collections import Counter
from collections.abc import Sequence
from itertools import permutations

import numpy as np
import pandas as pd

from textsiege.core.errors import plural
from textsiege.core.examples import Answer
from textsiege.core.manifest import Manifest, ModelEntry
from textsiege.core.metrics import Figures
from textsiege.core.records import Record
from textsiege.core.task import Task
from textsiege.reports.predictions import answers_in, clean_figures
from textsiege.reports.run_data import MAX_ERROR_SHARE, RunData
from textsiege.reports.significance import LEVEL, mcnemar, rate

SATURATED = 0.999
FLAT = 0.05
ONE_IN_FLOAT32 = 1 - 1e-7
# Chosen on SST-2's validation split: docs/standard-suite.md has the figures.
LABELS_SHARE = 0.2
MIN_LABEL_WINS = 5
MIN_CANDIDATES_PER_WORD = 0.5
MIN_EXAMPLES = 5  # to judge rounding, or the number of candidates


def defender_flags(run: RunData, model: ModelEntry, clean: Figures) -> set[str]:
    """The flags that hold for a model under every attack. `clean` has its clean figures."""
    predictions = run.predictions[model.predictions]
    profile = run.profile_of(model)
    flags = {run.manifest.defender(model.defender).caveat, "crashed" if model.failure else ""}
    # The scores of one random vote say nothing about the mean that a search follows.
    if "randomised" not in flags and not profile.get("labels_only"):
        flags.add(profile.get("unsteady") or "")
        # A result file has these flags in place of the scores.
        flags.update(profile.get("score_flags", score_flags(predictions, len(run.task.classes))))
    if profile.get("idle"):
        flags.add("idle")
    if len(predictions):
        flags |= run.task_of(model).metrics.model_flags(answers_in(predictions), clean)
    if predictions["error"].any():
        flags.add("unscored")
        if predictions["error"].mean() > MAX_ERROR_SHARE:
            flags.add("unreliable")
    return flags - {""}


def chance_warning(title: str, predictions: pd.DataFrame, task: Task) -> str | None:
    """What to tell the user, before the attacks start, about a model that only guesses."""
    metrics = task.metrics
    figures = clean_figures(predictions, task)
    flags = metrics.model_flags(answers_in(predictions), figures) if len(predictions) else set()
    if "guessing" not in flags:
        return None
    shown = " and ".join(
        f"{metric.title} {figures[name]:.1f}"
        for name, metric in metrics.of_kind("main").items()
        if name in figures
    )
    found = f"{title} has {shown or 'no score'} on {plural(len(predictions), 'example')}"
    if "below-chance" in flags:
        return f"{found}, which is below chance. {metrics.flags['below-chance'].fix}"
    return f"{found}: {metrics.flags['guessing'].text}"


def score_flags(predictions: pd.DataFrame, classes: int) -> set[str]:
    """Flags for scores that hide the small changes which a search follows."""
    confidence = predictions["confidence"].dropna()
    if confidence.empty:
        return set()
    if confidence.mean() > SATURATED or confidence.median() > ONE_IN_FLOAT32:
        return {"saturated"}
    if confidence.mean() < 1 / max(2, classes) + FLAT:
        return {"flat"}
    thousandths = 1_000 * confidence[confidence < SATURATED]
    rounded = len(thousandths) >= MIN_EXAMPLES and np.allclose(
        thousandths, thousandths.round(), rtol=0, atol=0.02
    )
    few_values = confidence.nunique() < 0.1 * len(confidence)
    return {"coarse"} if rounded or few_values else set()


def search_flags(records: list[Record]) -> set[str]:
    """Flags for the limits that one attack ran into on one model."""
    is_random = any(record.draws for record in records)
    failed = [r for r in records if r.outcome == "failed" and r.candidates is not None]
    words = sum(record.words for record in failed)
    candidates = sum(record.candidates or 0 for record in failed)
    staged = [record.stages for record in records if record.stages]
    label_wins = sum(
        any(stage.outcome == "success" and stage.search == "labels" for stage in stages)
        for stages in staged
    )
    raised = {
        "lucky" if is_random else "unconfirmed": any(record.unconfirmed for record in records),
        "budget": any(record.budget_exhausted for record in records),
        "uneditable": any(record.no_candidates for record in records),
        "long": any(record.window for record in records),
        "few-candidates": (
            len(failed) >= MIN_EXAMPLES and candidates < MIN_CANDIDATES_PER_WORD * words
        ),
        "labels-win": label_wins >= max(MIN_LABEL_WINS, LABELS_SHARE * len(staged)),
    }
    return {flag for flag, is_raised in raised.items() if is_raised}


def masking_flags(manifest: Manifest, finished: dict[str, list[Record]]) -> dict[str, str]:
    """A flag, by attack, where the margin score or a transfer breaks significantly more."""
    broken = {
        attack: np.array([record.outcome == "success" for record in records])
        for attack, records in finished.items()
    }

    def beats(first: np.ndarray, second: np.ndarray) -> bool:
        first_only = int((first & ~second).sum())
        second_only = int((second & ~first).sum())
        return first_only > second_only and mcnemar(first_only, second_only) <= LEVEL

    flags = {
        direct: "margin-wins"
        for margin, direct in permutations(broken, 2)
        if manifest.attack(margin).settings
        == manifest.attack(direct).settings | {"score": "margin"}
        and beats(broken[margin], broken[direct])
    }
    direct_attacks = [broken[name] for name in broken if manifest.attack(name).is_adaptive]
    for name, successes in broken.items():
        is_transfer = manifest.attack(name).is_transfer
        if is_transfer and direct_attacks and beats(successes, np.any(direct_attacks, axis=0)):
            flags[name] = "transfer-wins"
    return flags


def constant_would_do(labels: Sequence[Answer], survived: Sequence[bool], task: Task) -> bool:
    """Whether an Aua% looks good, though one fixed answer would do about as well."""
    classes = list(map(task.metrics.class_of, labels))
    if not classes or None in classes:
        return False
    sizes = Counter(classes)
    survivors = Counter(name for name, is_safe in zip(classes, survived, strict=True) if is_safe)
    robust_classes = {name for name in survivors if survivors[name] > sizes[name] / 2}
    if not robust_classes or survivors.total() < len(classes) / len(task.classes):
        return False  # a low figure misleads nobody
    largest = max(sizes.values())
    low = rate("aua", survivors.total(), len(classes))["aua_low"]
    is_within_chance = low <= 100 * largest / len(classes)
    return survivors.total() <= largest or (is_within_chance and len(robust_classes) == 1)
