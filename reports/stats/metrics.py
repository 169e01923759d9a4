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
    """An example is robust only if every attack ran to its end and failed. None is not yet run."""
    return next(
        each for each in (None, "skipped", "success", "error", "failed") if each in outcomes
    )


def guesses(predictions: pd.DataFrame, task: Task) -> bool:
    """A model that always gives one class survives every attack on that class's examples."""
    if predictions.empty:
        return False
    accuracy = rate("right", int(predictions["right"].sum()), len(predictions))
    return accuracy["right_low"] <= 100 * task.chance_level(predictions["label"])


def results_table(run: RunData) -> pd.DataFrame:
    """A row for each defender, seed and attack, and one more for the worst case."""
    rows = [row for model in run.manifest.models for row in _model_rows(run, model)]
    types = dict.fromkeys(RATES + LATER_RATES + LOSSES, "float")
    types |= dict.fromkeys(("no_candidates", "lucky", "labelled"), "Int64")
    of_task = dict.fromkeys(name for row in rows for name in row if name not in COLUMNS)
    return pd.DataFrame(rows, columns=[*COLUMNS, *of_task]).astype(types)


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
    done = {name: list(filter(None, own)) for name, own in records.items() if all(own)}
    broken = {n: np.array([r["outcome"] == "success" for r in own]) for n, own in done.items()}
    own_flags = _defender_flags(run, model)
    rivalries, all_flags = rivalry_flags(run.manifest, broken), set(own_flags)
    for attack, own in records.items():
        row, flags = _figures([own])
        if attack in done:
            row |= _search_figures(done[attack])
            flags |= _record_flags(done[attack]) | {rivalries.get(attack, "")} - {""}
        flags.update(seen[attack])
        all_flags |= flags
        flags |= own_flags | (
            set() if run.manifest.attack(attack).is_adaptive else {"not-adaptive"}
        )
        yield shared | row | {"attack": attack, "flags": ";".join(sorted(flags))}
    row, flags = _figures([records[attack] for attack in run.worst_case_attacks])
    flags |= all_flags | (
        set() if any(attack.is_adaptive for attack in run.manifest.attacks) else {"not-adaptive"}
    )
    yield shared | row | {"attack": WORST_CASE, "flags": ";".join(sorted(flags))}


def _defender_flags(run: RunData, model: ModelEntry) -> set[str]:
    predictions, classes = (
        run.predictions[model.predictions],
        len(run.manifest.data.classes),
    )
    flags = {run.manifest.defender(model.defender).caveat, "crashed" if model.failure else ""}
    if "randomised" not in flags:  # whose votes are no guide to the mean that a search follows
        flags |= {run.profiles.get(model.predictions, {}).get("unsteady") or ""}
        flags |= score_flags(predictions, classes)
    if run.profiles.get(model.predictions, {}).get("idle"):
        flags.add("idle")
    if guesses(predictions, run.task):
        flags.add("guessing")
    if (unscored := predictions["error"]).any():
        flags |= {"unscored", *["unreliable"] * int(unscored.mean() > MAX_ERROR_SHARE)}
    return flags - {""}


def _record_flags(records: list[Record]) -> set[str]:
    flags = {flag for flag, field in FLAGGED_FIELDS.items() if any(r.get(field) for r in records)}
    if "unconfirmed" in flags and any(each.get("draws") for each in records):
        flags = flags - {"unconfirmed"} | {"lucky"}
    return flags | search_flags(records)


def _figures(attacks: list[list[Record | None]]) -> tuple[dict[str, Any], set[str]]:
    """Of one attack, or of the worst case over several."""
    examples = list(zip(*attacks, strict=True))
    outcomes = [worst_outcome([each and each["outcome"] for each in own]) for own in examples]
    row, flags = _outcome_figures(outcomes)
    if "incomplete" in flags:
        return row, flags
    by_outcome: dict[Any, list[Any]] = defaultdict(list)
    for outcome, own in zip(outcomes, examples, strict=True):
        by_outcome[outcome].append(own)
    if any(each and each.get("draws") for own in examples for each in own):
        row["lucky"] = sum(any(each["unconfirmed"] for each in own) for own in by_outcome["failed"])
        row["aua_naive"] = 100 * (row["failed"] - row["lucky"]) / row["n"]
    validities = [
        [v for each in own if each["outcome"] == "success" for v in each.get("valid", [None])]
        for own in by_outcome["success"]
    ]
    return row | adjusted(row["n"], row["failed"], validities), flags


def _outcome_figures(outcomes: list[str | None]) -> tuple[dict[str, Any], set[str]]:
    n, counts = len(outcomes), Counter(outcomes)
    row: dict[str, Any] = {"n": n} | {outcome: counts[outcome] for outcome in OUTCOMES}
    if counts[None]:
        # Quick searches end first, so a part of the sample would give a biased rate.
        return row, {"incomplete"}
    row |= rate("aua", counts["failed"], n)
    row |= rate("suc", counts["success"], counts["success"] + counts["failed"])
    row["sample_clean"] = 100 * (n - counts["skipped"]) / n
    row["aua_with_errors"] = 100 * (counts["failed"] + counts["error"]) / n
    if counts["error"] > MAX_ERROR_SHARE * n:
        return row, {"errors", "unreliable"}
    return row, {"errors"} if counts["error"] else set()


def _search_figures(records: list[Record]) -> dict[str, float]:
    searched = [each for each in records if each["outcome"] in ("success", "failed")]
    broken = [each for each in searched if each["outcome"] == "success"]
    samples = {
        "queries": [each["queries"] for each in searched],
        "budget_exhausted": [100 * each["budget_exhausted"] for each in searched],
        "words_changed": [
            100 * len(each["edits"]) / each["words"] for each in broken if each["words"]
        ],
        "similarity": [each["similarity"] for each in broken],
    }
    for level in ("word", "character") if any(r.get("stages") for r in records) else ():
        trails = ({s["outcome"] for s in r["stages"] if s["level"] == level} for r in records)
        samples[f"aua_{level}"] = [100 * (outcomes == {"failed"}) for outcomes in trails]
    means = {name: fmean(values) for name, values in samples.items() if values}
    return means | {"no_candidates": sum(each.get("no_candidates", False) for each in searched)}


def flags_of(rows: pd.DataFrame) -> list[str]:
    return sorted({flag for flags in rows["flags"] for flag in flags.split(";") if flag})


def seeds_of(results: pd.DataFrame, defender: str, attack: str) -> pd.DataFrame:
    return results[(results["defender"] == defender) & (results["attack"] == attack)]
