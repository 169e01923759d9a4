"""The rows of results.csv, with their flags."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from textsiege.reports.manifest import ModelEntry
from textsiege.reports.run_data import (
    EDIT_BUDGETS,
    MAX_ERROR_SHARE,
    OUTCOMES,
    WORST_CASE,
    Record,
    RunData,
)
from textsiege.reports.stats.chance import chance_flags
from textsiege.reports.stats.false_alarms import too_alarmed
from textsiege.reports.stats.figures import attack_figures, search_figures, without_rates
from textsiege.reports.stats.floor import is_at_floor
from textsiege.reports.stats.suspicion import rivalry_flags, score_flags, search_flags
from textsiege.reports.stats.task_metrics import clean_figures
from textsiege.reports.stats.worst_class import worst_class_figures
from textsiege.tasks.detection.task import Detection

FAILURE_FLAGS = ("crashed", "incomplete", "unreliable")
UNRANKED_FLAGS = (
    *FAILURE_FLAGS,
    "guessing",
    "false-alarms",
    "no-negatives",
    "random",
    "batch",
    "not-adaptive",
    "control",
)
UNSTEADY = ("randomised", "random", "batch")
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
OF_EDITS = [
    "similarity", "aua_word", "aua_character", "aua_naive", "aua_valid", "aua_valid_low",
    "aua_valid_high",
]  # fmt: skip
OF_TRAINING = ["validation_loss", "perturbed_loss", "strength"]
OF_FILTERING = ["suspected", "filter_precision", "filter_recall"]  # where a defender filters rows
COLUMNS = ["dataset", "defender", "seed", "attack", "n", *OUTCOMES, *RATES]
COLUMNS += ["flags", "precision", "no_candidates", *OF_EDITS, "lucky", "labelled"]
COLUMNS += [*OF_TRAINING, *EDIT_BUDGETS]


def results_table(run: RunData) -> pd.DataFrame:
    """A row for each defender, seed and attack, and one more for the worst case."""
    rows = [row for model in run.manifest.models for row in _model_rows(run, model)]
    types = dict.fromkeys([*RATES, *OF_EDITS, *OF_TRAINING, *EDIT_BUDGETS], "float")
    types |= dict.fromkeys(("no_candidates", "lucky", "labelled"), "Int64")
    shown = [
        name + end for name in run.task.shown | run.task.further for end in ("", "_low", "_high")
    ]
    types |= dict.fromkeys(shown, "float")
    names = dict.fromkeys([*COLUMNS, *shown, *(name for row in rows for name in row)])
    table = pd.DataFrame(rows, columns=list(names)).astype(types)
    if isinstance(run.task, Detection):
        alarmed = too_alarmed(trusted_rows(table), run.task)
        _add_flag("false-alarms", table, table["defender"].isin(alarmed))
    for attack, of_attack in trusted_rows(table).groupby("attack"):
        if is_at_floor(of_attack):
            _add_flag("floor", table, table["attack"] == attack)
    return table


def _add_flag(flag: str, table: pd.DataFrame, chosen: pd.Series) -> None:
    table.loc[chosen, "flags"] = [
        _joined({*each.split(";"), flag}) for each in table["flags"][chosen]
    ]


def _joined(flags: set[str]) -> str:
    return ";".join(sorted(flags - {""}))


def _model_rows(run: RunData, model: ModelEntry) -> Iterator[dict[str, Any]]:
    task = run.task_of(run.manifest.cells_of(model)[0])
    shared: dict[str, Any] = {"dataset": run.manifest.data.name, "defender": model.defender}
    shared |= {"seed": model.seed, "precision": run.manifest.precision_of(model.defender)}
    shared |= clean_figures(run.predictions[model.predictions], task)
    right = run.right_in_sample(model)
    profile = run.profiles.get(model.predictions, {})
    shared |= {name: profile.get(name) for name in OF_TRAINING}
    shared |= {
        name: profile[name]
        for name in (*OF_FILTERING, "parameters")
        if profile.get(name) is not None
    }
    if task.rule:
        shared["threshold"] = profile.get("threshold")
    records = {cell.attack: run.sample_records(cell) for cell in run.manifest.cells_of(model)}
    cells = {cell.attack: cell for cell in run.manifest.cells_of(model)}
    done = {attack: list(filter(None, sample)) for attack, sample in records.items() if all(sample)}
    broken = {
        attack: np.array([record["outcome"] == "success" for record in sample])
        for attack, sample in done.items()
    }
    defender_flags = _defender_flags(run, model)
    rivalries = rivalry_flags(run.manifest, broken)
    all_flags = set(defender_flags)
    for attack, sample in records.items():
        row, flags = attack_figures([sample], right, task)
        if attack in done:
            row |= search_figures(done[attack])
            flags |= _record_flags(done[attack])
        if attack in rivalries:
            flags.add(rivalries[attack])
        flags.update(cells[attack].seen)
        if run.manifest.attack(attack).misses_most_words:
            row.pop("aua_word", None)
            flags.add("no-edits")
        if why := run.why_no_figure(cells[attack]):
            row = without_rates(row)
            flags = flags - {"constant", "uneditable", "few-candidates"} | {why}
        if run.manifest.attack(attack).is_exhaustive and not defender_flags.isdisjoint(UNSTEADY):
            flags.add("inexact")
        all_flags |= flags - {"constant"}  # which is about one row's own figure
        flags |= defender_flags
        if not run.manifest.attack(attack).is_adaptive:
            flags.add("not-adaptive")
        yield shared | row | {"attack": attack, "flags": _joined(flags)}
    row, flags = attack_figures([records[attack] for attack in run.worst_case_attacks], right, task)
    if not run.has_figure(model, WORST_CASE):
        row, flags = without_rates(row), flags - {"constant"}
    elif "aua" in row:
        row |= worst_class_figures(run, model)
    flags |= all_flags
    if not any(attack.is_adaptive for attack in run.manifest.attacks):
        flags.add("not-adaptive")
    yield shared | row | {"attack": WORST_CASE, "flags": _joined(flags)}


def _defender_flags(run: RunData, model: ModelEntry) -> set[str]:
    predictions = run.predictions[model.predictions]
    profile = run.profiles.get(model.predictions, {})
    flags = {run.manifest.defender(model.defender).caveat, "crashed" if model.failure else ""}
    # Random votes are no guide to the mean that a search follows.
    if "randomised" not in flags and not profile.get("labels_only"):
        flags.add(profile.get("unsteady") or "")
        # A result file has these flags in place of the scores.
        flags.update(profile.get("score_flags", score_flags(predictions, len(run.task.classes))))
    if profile.get("idle"):
        flags.add("idle")
    flags |= chance_flags(predictions, run.task_of(run.manifest.cells_of(model)[0]))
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


def flags_of(rows: pd.DataFrame) -> list[str]:
    return sorted({flag for flags in rows["flags"] for flag in flags.split(";") if flag})


def seeds_of(results: pd.DataFrame, defender: str, attack: str) -> pd.DataFrame:
    return results[(results["defender"] == defender) & (results["attack"] == attack)]


def unranking_flags(results: pd.DataFrame, defender: str) -> list[str]:
    """Why a defender's figures cannot be trusted. Empty if they can."""
    flags = flags_of(seeds_of(results, defender, WORST_CASE))
    return [flag for flag in flags if flag in UNRANKED_FLAGS]


def trusted_rows(results: pd.DataFrame) -> pd.DataFrame:
    worst = results[results["attack"] == WORST_CASE]
    is_trusted = worst["flags"].str.split(";").map(set(UNRANKED_FLAGS).isdisjoint).astype(bool)
    return results[~results["defender"].isin(worst.loc[~is_trusted, "defender"])]
