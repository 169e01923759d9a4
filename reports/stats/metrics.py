"""Records to Clean%, Aua%, Suc% and #Query, as docs/protocol.md defines them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from textsiege.core.tasks.base import Task
from textsiege.reports.manifest import ModelEntry
from textsiege.reports.predictions import totals_of
from textsiege.reports.run_data import OUTCOMES, WORST_CASE, Record, RunData

from .suspicion import rivalry_flags, score_flags, search_flags
from .validity import adjusted

MAX_ERROR_SHARE = 0.01
FAILURE_FLAGS = ("crashed", "incomplete", "unreliable")
FLAGGED_FIELDS = {
    "unconfirmed": "unconfirmed",
    "budget": "budget_exhausted",
    "uneditable": "no_candidates",
    "long": "window",
}
RATES = [
    "clean", "sample_clean", "aua", "suc", "queries", "aua_low", "aua_high", "clean_low",
    "clean_high", "suc_low", "suc_high", "aua_with_errors", "words_changed", "budget_exhausted",
]  # fmt: skip
LATER_RATES = [
    "similarity", "aua_word", "aua_character", "aua_naive", "aua_valid", "aua_valid_low",
    "aua_valid_high",
]  # fmt: skip
LOSSES = ["validation_loss", "perturbed_loss"]
COLUMNS = ["dataset", "defender", "seed", "attack", "n", *OUTCOMES, *RATES]
COLUMNS += ["flags", "precision", "no_candidates", *LATER_RATES, "lucky", "labelled", *LOSSES]


def rate(name: str, count: int, total: int) -> dict[str, float]:
    """A percentage with its 95% Wilson interval, or nothing when the total is 0."""
    if total == 0:
        return {}
    low, high = binomtest(count, total).proportion_ci(0.95, method="wilson")
    return {name: 100 * count / total, f"{name}_low": 100 * low, f"{name}_high": 100 * high}


def worst_outcome(outcomes: Sequence[str | None]) -> str | None:
    """An example's outcome over several attacks: "failed" only if all failed. None is not run."""
    worst_first = (None, "skipped", "success", "error", "failed")
    return next(outcome for outcome in worst_first if outcome in outcomes)


def guesses(predictions: pd.DataFrame, task: Task) -> bool:
    """Whether the accuracy is not clearly above chance.

    A model that always gives one class survives every attack on that class's examples.
    """
    if predictions.empty:
        return False
    accuracy = rate("right", int(predictions["right"].sum()), len(predictions))
    return accuracy["right_low"] <= 100 * task.chance_level(predictions["label"])


def results_table(run: RunData) -> pd.DataFrame:
    """A row for each defender, seed and attack, and one more for the worst case."""
    rows = [row for model in run.manifest.models for row in _model_rows(run, model)]
    types = dict.fromkeys(RATES + LATER_RATES + LOSSES, "float")
    types |= dict.fromkeys(("no_candidates", "lucky", "labelled"), "Int64")
    task_columns = dict.fromkeys(name for row in rows for name in row if name not in COLUMNS)
    return pd.DataFrame(rows, columns=[*COLUMNS, *task_columns]).astype(types)


def _clean(predictions: pd.DataFrame, task: Task) -> dict[str, float]:
    """The task's metrics on the whole test split."""
    figures: dict[str, float] = {}
    for name, share in task.metrics(totals_of(predictions, task)).items():
        figures |= rate(name, *share)
    return figures


def _model_rows(run: RunData, model: ModelEntry) -> Iterator[dict[str, Any]]:
    task = run.task_of(run.manifest.cells_of(model)[0])
    shared: dict[str, Any] = {"dataset": run.manifest.data.name, "defender": model.defender}
    shared |= {"seed": model.seed, "precision": run.manifest.precision}
    shared |= _clean(run.predictions[model.predictions], task)
    shared |= {name: run.profiles.get(model.predictions, {}).get(name) for name in LOSSES}
    records = {cell.attack: run.sample_records(cell) for cell in run.manifest.cells_of(model)}
    seen = {cell.attack: cell.seen for cell in run.manifest.cells_of(model)}
    done = {attack: list(filter(None, sample)) for attack, sample in records.items() if all(sample)}
    broken = {
        attack: np.array([record["outcome"] == "success" for record in sample])
        for attack, sample in done.items()
    }
    defender_flags = _defender_flags(run, model)
    rivalries = rivalry_flags(run.manifest, broken)
    all_flags = set(defender_flags)
    for attack, sample in records.items():
        row, flags = _figures([sample])
        if attack in done:
            row |= _search_figures(done[attack])
            flags |= _record_flags(done[attack])
        if attack in rivalries:
            flags.add(rivalries[attack])
        flags.update(seen[attack])
        all_flags |= flags
        flags |= defender_flags
        if not run.manifest.attack(attack).is_adaptive:
            flags.add("not-adaptive")
        yield shared | row | {"attack": attack, "flags": ";".join(sorted(flags))}
    row, flags = _figures([records[attack] for attack in run.worst_case_attacks])
    flags |= all_flags
    if not any(attack.is_adaptive for attack in run.manifest.attacks):
        flags.add("not-adaptive")
    yield shared | row | {"attack": WORST_CASE, "flags": ";".join(sorted(flags))}


def _defender_flags(run: RunData, model: ModelEntry) -> set[str]:
    predictions = run.predictions[model.predictions]
    profile = run.profiles.get(model.predictions, {})
    flags = {run.manifest.defender(model.defender).caveat, "crashed" if model.failure else ""}
    if "randomised" not in flags:  # random votes are no guide to the mean that a search follows
        flags.add(profile.get("unsteady") or "")
        flags |= score_flags(predictions, len(run.manifest.data.classes))
    if profile.get("idle"):
        flags.add("idle")
    if guesses(predictions, run.task):
        flags.add("guessing")
    if predictions["error"].any():
        flags.add("unscored")
        if predictions["error"].mean() > MAX_ERROR_SHARE:
            flags.add("unreliable")
    return flags - {""}


def _record_flags(records: list[Record]) -> set[str]:
    flags = {
        flag for flag, field in FLAGGED_FIELDS.items() for record in records if record.get(field)
    }
    if "unconfirmed" in flags and any(record.get("draws") for record in records):
        flags = flags - {"unconfirmed"} | {"lucky"}
    return flags | search_flags(records)


def _figures(attacks: list[list[Record | None]]) -> tuple[dict[str, Any], set[str]]:
    """The figures and flags of one attack's records, or of the worst case over several attacks."""
    by_example = list(zip(*attacks, strict=True))
    outcomes = [
        worst_outcome([record["outcome"] if record else None for record in records])
        for records in by_example
    ]
    row, flags = _outcome_figures(outcomes)
    if "incomplete" in flags:
        return row, flags
    by_outcome: dict[Any, list[Any]] = defaultdict(list)
    for outcome, records in zip(outcomes, by_example, strict=True):
        by_outcome[outcome].append(records)
    if any(record.get("draws") for records in by_example for record in records if record):
        row["lucky"] = sum(
            any(record["unconfirmed"] for record in records) for records in by_outcome["failed"]
        )
        row["aua_naive"] = 100 * (row["failed"] - row["lucky"]) / row["n"]
    validities = []
    for records in by_outcome["success"]:
        successes = [record for record in records if record["outcome"] == "success"]
        validities.append([valid for record in successes for valid in record.get("valid", [None])])
    return row | adjusted(row["n"], row["failed"], validities), flags


def _outcome_figures(outcomes: list[str | None]) -> tuple[dict[str, Any], set[str]]:
    size = len(outcomes)
    counts = Counter(outcomes)
    row: dict[str, Any] = {"n": size} | {outcome: counts[outcome] for outcome in OUTCOMES}
    if counts[None]:
        # Quick searches end first, so a part of the sample would give a biased rate.
        return row, {"incomplete"}
    row |= rate("aua", counts["failed"], size)
    row |= rate("suc", counts["success"], counts["success"] + counts["failed"])
    row["sample_clean"] = 100 * (size - counts["skipped"]) / size
    row["aua_with_errors"] = 100 * (counts["failed"] + counts["error"]) / size
    if counts["error"] > MAX_ERROR_SHARE * size:
        return row, {"errors", "unreliable"}
    return row, {"errors"} if counts["error"] else set()


def _search_figures(records: list[Record]) -> dict[str, float]:
    searched = [record for record in records if record["outcome"] in ("success", "failed")]
    broken = [record for record in searched if record["outcome"] == "success"]
    samples = {
        "queries": [record["queries"] for record in searched],
        "budget_exhausted": [100 * record["budget_exhausted"] for record in searched],
        "words_changed": [
            100 * len(record["edits"]) / record["words"] for record in broken if record["words"]
        ],
        "similarity": [record["similarity"] for record in broken],
    }
    if any(record.get("stages") for record in records):
        for level in ("word", "character"):
            outcome_sets = (
                {stage["outcome"] for stage in record["stages"] if stage["level"] == level}
                for record in records
            )
            samples[f"aua_{level}"] = [
                100 if outcomes == {"failed"} else 0 for outcomes in outcome_sets
            ]
    means = {name: fmean(values) for name, values in samples.items() if values}
    return means | {"no_candidates": sum(record.get("no_candidates", False) for record in searched)}


def flags_of(rows: pd.DataFrame) -> list[str]:
    return sorted({flag for flags in rows["flags"] for flag in flags.split(";") if flag})


def seeds_of(results: pd.DataFrame, defender: str, attack: str) -> pd.DataFrame:
    return results[(results["defender"] == defender) & (results["attack"] == attack)]
