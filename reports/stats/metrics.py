"""Records to Clean%, Aua%, Suc% and #Query, as docs/protocol.md defines them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from textsiege.reports.run_data import OUTCOMES, WORST_CASE, Record, RunData

from .suspicion import is_adaptive, rivalry_flags, score_flags, search_flags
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


def guesses(predictions: pd.DataFrame, classes: int) -> bool:
    """A model that always gives one class survives every attack on that class's examples."""
    if predictions.empty:
        return False
    commonest = predictions["label"].value_counts(normalize=True).max()
    return _clean(predictions)["clean_low"] <= 100 * (commonest if commonest < 1 else 1 / classes)


def results_table(run: RunData) -> pd.DataFrame:
    """A row for each defender, seed and attack, and one more for the worst case."""
    rows = [row for model in run.manifest["models"] for row in _model_rows(run, model)]
    types = dict.fromkeys(RATES + LATER_RATES + LOSSES, "float")
    types |= dict.fromkeys(("no_candidates", "lucky", "labelled"), "Int64")
    return pd.DataFrame(rows, columns=COLUMNS).astype(types)


def sample_records(run: RunData, cell: dict[str, Any]) -> list[Record | None]:
    stored = run.records.get(cell["key"], {})
    return [stored.get(example) for example in run.manifest["data"]["sample"]]


def cells_of(run: RunData, model: dict[str, Any]) -> list[dict[str, Any]]:
    owner = model["defender"], model["seed"]
    return [cell for cell in run.manifest["cells"] if (cell["defender"], cell["seed"]) == owner]


def _clean(predictions: pd.DataFrame) -> dict[str, float]:
    correct = int((predictions["prediction"] == predictions["label"]).sum())
    return rate("clean", correct, len(predictions))


def _model_rows(run: RunData, model: dict[str, Any]) -> Iterator[dict[str, Any]]:
    shared = {"dataset": run.manifest["data"]["name"], "defender": model["defender"]}
    shared |= {"seed": model["seed"], "precision": run.precision}
    shared |= _clean(run.predictions[model["predictions"]])
    shared |= {name: run.profiles.get(model["predictions"], {}).get(name) for name in LOSSES}
    records = {cell["attack"]: sample_records(run, cell) for cell in cells_of(run, model)}
    seen = {cell["attack"]: cell.get("seen", ()) for cell in cells_of(run, model)}
    done = {name: list(filter(None, own)) for name, own in records.items() if all(own)}
    broken = {n: np.array([r["outcome"] == "success" for r in own]) for n, own in done.items()}
    settings, own_flags = run.attack_settings, _defender_flags(run, model)
    rivalries, all_flags = rivalry_flags(settings, broken), set(own_flags)
    for attack, own in records.items():
        row, flags = _figures([own])
        if attack in done:
            row |= _search_figures(done[attack])
            flags |= _record_flags(done[attack]) | {rivalries.get(attack, "")} - {""}
        flags.update(seen[attack])
        all_flags |= flags
        flags |= own_flags | (set() if is_adaptive(settings[attack]) else {"not-adaptive"})
        yield shared | row | {"attack": attack, "flags": ";".join(sorted(flags))}
    row, flags = _figures([records[attack] for attack in run.worst_case_attacks])
    flags |= all_flags | (set() if any(map(is_adaptive, settings.values())) else {"not-adaptive"})
    yield shared | row | {"attack": WORST_CASE, "flags": ";".join(sorted(flags))}


def _defender_flags(run: RunData, model: dict[str, Any]) -> set[str]:
    predictions, classes = (
        run.predictions[model["predictions"]],
        len(run.manifest["data"]["classes"]),
    )
    caveats = {each["name"]: each["caveat"] for each in run.manifest["defenders"]}
    flags = {caveats[model["defender"]], "crashed" if model.get("failure") else ""}
    if "randomised" not in flags:  # whose votes are no guide to the mean that a search follows
        flags |= {run.profiles.get(model["predictions"], {}).get("unsteady") or ""}
        flags |= score_flags(predictions, classes)
    if run.profiles.get(model["predictions"], {}).get("idle"):
        flags.add("idle")
    if guesses(predictions, classes):
        flags.add("guessing")
    if (unscored := predictions["prediction"] < 0).any():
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
