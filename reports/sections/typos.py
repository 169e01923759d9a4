"""Accuracy on the sample by typo rate."""

import pandas as pd

from textsiege.reports.grids import Grid, accuracy_grid
from textsiege.reports.run_data import RunData


def typo_accuracies(run: RunData) -> pd.DataFrame:
    """Each cell's plain accuracy by typo rate: a typo that mends a wrong answer counts too."""
    rows = []
    for cell in run.manifest.cells:
        rates = run.manifest.attack(cell.attack).typo_rates
        sampled = run.sample_records(cell)
        if rates and all(sampled):
            records = list(filter(None, sampled))
            right = dict.fromkeys([0, *rates], 0)
            for record in records:
                right[0] += record["outcome"] in ("success", "failed")
                for rate, answer in zip(rates, record["by_rate"], strict=False):
                    right[rate] += run.task_of(cell).is_right(answer, record["label"])
            rows += [
                cell.place | {"rate": rate, "accuracy": 100 * count / len(records)}
                for rate, count in right.items()
            ]
    return pd.DataFrame(rows, columns=["defender", "seed", "attack", "rate", "accuracy"])


def typo_grid(run: RunData, accuracies: pd.DataFrame) -> Grid:
    rates = sorted(set(accuracies["rate"]))
    return accuracy_grid(run, accuracies, "rate", {rate: f"{100 * rate:g}%" for rate in rates})
