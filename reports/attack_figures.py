"""From records to Aua%, Suc% and #Query, as docs/glossary.md defines them."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import repeat
from statistics import fmean
from typing import Any

import numpy as np

from textsiege.core.manifest import ModelEntry
from textsiege.core.records import OUTCOMES, Record
from textsiege.core.task import Task
from textsiege.reports.diagnostics import constant_would_do
from textsiege.reports.predictions import score_figures
from textsiege.reports.run_data import EDIT_BUDGETS, MAX_ERROR_SHARE, WORST_CASE, RunData
from textsiege.reports.significance import meaning_adjusted_aua, rate, validity_adjusted_aua

RATE_COLUMNS = [
    "clean", "sample_clean", "aua", "suc", "queries", "aua_low", "aua_high", "clean_low",
    "clean_high", "suc_low", "suc_high", "aua_with_errors", "words_changed", "budget_exhausted",
]  # fmt: skip
EDIT_COLUMNS = [
    "similarity", "aua_word", "aua_character", "aua_naive", "aua_valid", "aua_valid_low",
    "aua_valid_high", "meaning_kept", "aua_meaning", "aua_meaning_low", "aua_meaning_high",
]  # fmt: skip
WORST_FIRST = ("skipped", "success", "error", "failed")
MIN_IMBALANCE = 2  # the largest class over the smallest, from which the worst class is shown
MIN_CLASS_SIZE = 5  # in the sample. A smaller class would be the worst by chance

Row = dict[str, Any]  # of a table, by column


def attack_figures(
    attacks: Sequence[Sequence[Record | None]], right: Collection[str], task: Task
) -> tuple[Row, set[str]]:
    """The figures and flags of one attack's records, or of the worst case over several attacks.

    `right` has the ids of the examples whose clean text the model gets right.
    """
    size = len(attacks[0])
    by_example: list[Any] = [each for each in zip(*attacks, strict=True) if all(each)]
    worst = [min(each, key=lambda record: WORST_FIRST.index(record.outcome)) for each in by_example]
    counts = Counter(record.outcome for record in worst)
    row: Row = {"n": size} | {outcome: counts[outcome] for outcome in OUTCOMES}
    if len(worst) < size:
        return row, {"incomplete"}

    row |= rate("aua", counts["failed"], size)
    row |= rate("suc", counts["success"], counts["success"] + counts["failed"])
    row["aua_with_errors"] = 100 * (counts["failed"] + counts["error"]) / size
    # A search that raised an error may never have had an answer to the clean text.
    row["sample_clean"] = 100 * fmean(
        record.example in right if record.outcome == "error" else record.outcome != "skipped"
        for record in worst
    )
    for column, budget in EDIT_BUDGETS.items():
        row[column] = 100 * fmean(all(r.withstands(budget) for r in each) for each in by_example)
    row |= _task_figures(worst, task)

    by_outcome: dict[str, list[Sequence[Record]]] = defaultdict(list)
    for record, records in zip(worst, by_example, strict=True):
        by_outcome[record.outcome].append(records)
    if any(record.draws for records in by_example for record in records):
        row["lucky"] = sum(any(r.unconfirmed for r in each) for each in by_outcome["failed"])
        row["aua_naive"] = 100 * (counts["failed"] - row["lucky"]) / size
    validities = [
        [valid for r in records if r.outcome == "success" for valid in r.valid or [None]]
        for records in by_outcome["success"]
    ]
    row |= validity_adjusted_aua(size, counts["failed"], validities)

    chances = [
        [chance for r in records for chance in _meaning_chances(r)]
        for records in by_outcome["success"]
    ]
    if chances and not any(math.isnan(chance) for own in chances for chance in own):
        row |= meaning_adjusted_aua(size, counts["failed"], list(map(max, chances)))
    survived = [record.outcome == "failed" for record in worst]
    raised = {
        "errors": counts["error"] > 0,
        "unreliable": counts["error"] > MAX_ERROR_SHARE * size,
        "constant": constant_would_do([record.label for record in worst], survived, task),
    }
    return row, {flag for flag, is_raised in raised.items() if is_raised}


def _meaning_chances(record: Record) -> list[float]:
    """Of each success: people's verdict where there is one, or else the estimate, or else NaN."""
    verdicts = zip(record.successes, record.valid or repeat(None), strict=False)
    return [
        math.nan
        if each.meaning_kept is None
        else float(each.meaning_kept if valid is None else valid)
        for each, valid in verdicts
    ]


def _task_figures(records: list[Record], task: Task) -> dict[str, float]:
    """The task's own metrics on the sample's final texts, and some on its clean texts too."""
    metrics = task.metrics
    after = [(record.prediction, record.final_label) for record in records]
    if metrics.score_name:
        return score_figures(f"attacked_{metrics.score_name}", after, task)
    before = [(record.clean_answer, record.label) for record in records]
    return {
        f"{side}_{name}": value
        for side, answers in (("sample", before), ("attacked", after))
        for name, value in metrics.overall_figures(answers).items()
    }


def search_figures(records: list[Record]) -> dict[str, float]:
    """What one attack's searches cost and changed, and a suite's Aua% at each level."""
    searched = [record for record in records if record.outcome in ("success", "failed")]
    broken = [record for record in searched if record.outcome == "success"]
    samples: dict[str, Sequence[float]] = {
        "queries": [record.queries for record in searched],
        "budget_exhausted": [100 * record.budget_exhausted for record in searched],
        "words_changed": [100 * len(r.edits) / r.words for r in broken if r.words],
        "similarity": [record.similarity for record in broken if record.similarity is not None],
    }
    if any(record.stages for record in records):
        for level in ("word", "character"):
            samples[f"aua_{level}"] = [
                100 * ({stage.outcome for stage in r.stages if stage.level == level} == {"failed"})
                for r in records
            ]
    means = {name: fmean(values) for name, values in samples.items() if values}
    return means | {"no_candidates": sum(record.no_candidates for record in searched)}


def without_rates(row: Row) -> Row:
    """The counts of a cell that gets no figure."""
    prefixes = ("aua", "suc_", "attacked_", "meaning")
    return {name: row[name] for name in row if name != "suc" and not name.startswith(prefixes)}


def survival(
    run: RunData, models: Sequence[ModelEntry], attack: str, budget: int | None = None
) -> np.ndarray:
    """Whether each example survives: a row for each model, in order of id. Needs every record."""
    sample = sorted(run.manifest.data.sample)

    def of_model(model: ModelEntry) -> np.ndarray:
        cells = [run.records[cell.key] for cell in run.cells_in(model, attack)]
        return np.all([[cell[each].withstands(budget) for each in sample] for cell in cells], 0)

    return np.array([of_model(model) for model in models])


def imbalanced_classes(run: RunData, model: ModelEntry) -> dict[str, np.ndarray]:
    """A mask over the sorted sample for each class that is large enough. None if all are alike."""
    predictions = run.predictions[model.predictions]
    names: list[Any] = list(map(run.task_of(model).metrics.class_of, predictions["label"]))
    sizes = Counter(names)
    if not sizes or None in sizes or max(sizes.values()) < MIN_IMBALANCE * min(sizes.values()):
        return {}
    class_by_id = dict(zip(predictions["example"].tolist(), names, strict=True))
    sampled = [class_by_id[example] for example in sorted(run.manifest.data.sample)]
    sizes = Counter(sampled)
    smallest = min(MIN_CLASS_SIZE, *sorted(sizes.values())[-2:])
    column = np.array(sampled, object)
    return {name: column == name for name in sorted(sizes) if sizes[name] >= smallest}


def worst_class_figures(run: RunData, model: ModelEntry) -> Row:
    """The least robust class, which a larger one would hide. Needs every record."""
    if not (masks := imbalanced_classes(run, model)):
        return {}
    [survived] = survival(run, [model], WORST_CASE)
    worst = min(masks, key=lambda name: survived[masks[name]].mean())
    return {
        "worst_class": worst,
        "worst_class_aua": 100 * survived[masks[worst]].mean(),
        "worst_class_n": int(masks[worst].sum()),
    }
