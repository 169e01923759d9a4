"""Accuracy on the sample by typo rate."""

import pandas as pd

from textsiege.core.examples import Answer
from textsiege.reports.grids import Grid, accuracy_grid
from textsiege.reports.run_data import Record, RunData, clean_answer
from textsiege.reports.stats.task_metrics import plain_figures, plain_measure


def typo_accuracies(run: RunData) -> pd.DataFrame:
    """Each cell's plain accuracy by typo rate: a typo that mends a wrong answer counts too."""
    rows = []
    for cell in run.manifest.cells:
        rates = run.manifest.attack(cell.attack).typo_rates
        sampled = run.sample_records(cell)
        if rates and all(sampled):
            records = list(filter(None, sampled))
            task = run.task_of(cell)
            for number, rate in enumerate([0, *rates]):
                answers = [(_answer(record, number), record["label"]) for record in records]
                rows.append(cell.place | {"rate": rate} | plain_figures(answers, task))
    measures = dict.fromkeys(["accuracy", plain_measure(run.task)[0]])
    return pd.DataFrame(rows, columns=["defender", "seed", "attack", "rate", *measures])


def _answer(record: Record, number: int) -> Answer | None:
    """At the rate of this number, where 0 is the clean text."""
    answers = [clean_answer(record), *record["by_rate"]]
    return answers[number] if number < len(answers) and record["outcome"] != "error" else None


def typo_grid(run: RunData, accuracies: pd.DataFrame) -> Grid:
    rates = sorted(set(accuracies["rate"]))
    return accuracy_grid(run, accuracies, "rate", {rate: f"{100 * rate:g}%" for rate in rates})
