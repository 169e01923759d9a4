"""Records to Clean%, Aua%, Suc% and #Query, as docs/protocol.md defines them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

import pandas as pd
from scipy.stats import binomtest

from .run_data import WORST_CASE, RunData

OUTCOMES = ("skipped", "success", "failed", "error")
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
COLUMNS = ["dataset", "defender", "seed", "attack", "n", *OUTCOMES, *RATES]
COLUMNS += ["flags", "precision", "no_candidates"]

Record = dict[str, Any]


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
    types = dict.fromkeys(RATES, "float") | {"no_candidates": "Int64"}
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
    predictions = run.predictions[model["predictions"]]
    shared = {"dataset": run.manifest["data"]["name"], "defender": model["defender"]}
    shared |= {"seed": model["seed"], **_clean(predictions)}
    shared["precision"] = run.precision
    caveats = {each["name"]: each["caveat"] for each in run.manifest["defenders"]}
    own_flags = {caveats[model["defender"]], "crashed" if model.get("failure") else ""} - {""}
    unsteady = run.profiles.get(model["predictions"], {}).get("unsteady")
    if unsteady and "randomised" not in own_flags:
        own_flags.add(unsteady)
    if guesses(predictions, len(run.manifest["data"]["classes"])):
        own_flags.add("guessing")
    if (unscored := predictions["prediction"] < 0).any():
        own_flags |= {"unscored", *["unreliable"] * int(unscored.mean() > MAX_ERROR_SHARE)}
    all_flags, by_attack = set(own_flags), []
    for cell in cells_of(run, model):
        records = sample_records(run, cell)
        by_attack.append([record["outcome"] if record else None for record in records])
        row, flags = _outcome_figures(by_attack[-1])
        if "incomplete" not in flags:
            done = [record for record in records if record is not None]
            row |= _search_figures(done)
            flags |= {
                flag for flag, field in FLAGGED_FIELDS.items() if any(r.get(field) for r in done)
            }
        all_flags |= flags
        yield (
            shared | row | {"attack": cell["attack"], "flags": ";".join(sorted(flags | own_flags))}
        )
    row, flags = _outcome_figures([worst_outcome(each) for each in zip(*by_attack, strict=True)])
    yield shared | row | {"attack": WORST_CASE, "flags": ";".join(sorted(flags | all_flags))}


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
        "words_changed": [100 * len(each["edits"]) / each["words"] for each in broken],
    }
    means = {name: fmean(values) for name, values in samples.items() if values}
    return means | {"no_candidates": sum(each.get("no_candidates", False) for each in searched)}
