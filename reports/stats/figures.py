"""Records to Clean%, Aua%, Suc% and #Query, as docs/glossary.md defines them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from statistics import fmean
from typing import Any

from textsiege.core.task import Task
from textsiege.reports.run_data import (
    EDIT_BUDGETS,
    MAX_ERROR_SHARE,
    OUTCOMES,
    Record,
    clean_answer,
    final_label,
    withstands,
)
from textsiege.reports.stats.chance import constant_would_do
from textsiege.reports.stats.intervals import rate
from textsiege.reports.stats.task_metrics import main_figures
from textsiege.reports.stats.validity import adjusted


def worst_outcome(outcomes: Sequence[str | None]) -> str | None:
    """An example's outcome over several attacks: "failed" only if all failed. None is not run."""
    worst_first = (None, "skipped", "success", "error", "failed")
    return next(outcome for outcome in worst_first if outcome in outcomes)


def attack_figures(
    attacks: list[list[Record | None]], right: Collection[str], task: Task
) -> tuple[dict[str, Any], set[str]]:
    """The figures and flags of one attack's records, or of the worst case over several attacks.

    `right` has the ids of the examples whose clean text is answered rightly.
    """
    by_example = list(zip(*attacks, strict=True))
    outcomes = [
        worst_outcome([record["outcome"] if record else None for record in records])
        for records in by_example
    ]
    row, flags = _outcome_figures(outcomes)
    if "incomplete" in flags:
        return row, flags
    examples = [record for record, *_ in by_example if record]
    # A search that raised an error may never have had an answer to the clean text.
    row["sample_clean"] = 100 * fmean(
        record["example"] in right if outcome == "error" else outcome != "skipped"
        for record, outcome in zip(examples, outcomes, strict=True)
    )
    for name, budget in EDIT_BUDGETS.items():
        row[name] = 100 * fmean(
            all(record and withstands(record, budget) for record in records)
            for records in by_example
        )
    if task.plain_metric or task.overall:
        finals = (
            next(record for record in records if record["outcome"] == outcome)
            for outcome, records in zip(outcomes, by_example, strict=True)
        )
        row |= _final_figures(list(finals), task)
    survived = [outcome == "failed" for outcome in outcomes]
    if constant_would_do([record["label"] for record in examples], survived, task):
        flags.add("constant")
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


def without_rates(row: dict[str, Any]) -> dict[str, Any]:
    """The counts of a cell that gets no figure."""
    rates = ("aua", "suc_", "attacked_")
    return {
        name: each for name, each in row.items() if not (name == "suc" or name.startswith(rates))
    }


def _final_figures(records: list[Record], task: Task) -> dict[str, float]:
    """The task's own figures on the sample's final texts, and some on its clean ones too."""
    after = [(record["prediction"], final_label(record)) for record in records]
    if task.plain_metric:
        return main_figures(f"attacked_{task.plain_metric}", after, task)
    before = [(clean_answer(record), record["label"]) for record in records]
    return {
        f"{side}_{name}": value
        for side, answers in (("sample", before), ("attacked", after))
        for name, value in task.overall_figures(answers).items()
    }


def _outcome_figures(outcomes: list[str | None]) -> tuple[dict[str, Any], set[str]]:
    size = len(outcomes)
    counts = Counter(outcomes)
    row: dict[str, Any] = {"n": size} | {outcome: counts[outcome] for outcome in OUTCOMES}
    if counts[None]:
        # Quick searches end first, so a part of the sample would give a biased rate.
        return row, {"incomplete"}
    row |= rate("aua", counts["failed"], size)
    row |= rate("suc", counts["success"], counts["success"] + counts["failed"])
    row["aua_with_errors"] = 100 * (counts["failed"] + counts["error"]) / size
    if counts["error"] > MAX_ERROR_SHARE * size:
        return row, {"errors", "unreliable"}
    return row, {"errors"} if counts["error"] else set()


def search_figures(records: list[Record]) -> dict[str, float]:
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
