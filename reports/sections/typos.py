"""Accuracy on the sample by typo rate."""

import pandas as pd

from textsiege.reports.grids import Grid, accuracy_grid
from textsiege.reports.run_data import RunData
from textsiege.reports.stats.metrics import sample_records


def typo_accuracies(run: RunData) -> pd.DataFrame:
    """Plain accuracy, so a typo that mends a wrong answer counts too."""
    rows = []
    for cell in run.manifest["cells"]:
        typos, found = run.attack_settings[cell["attack"]].get("typos"), sample_records(run, cell)
        if typos and all(found):
            records, place = (
                list(filter(None, found)),
                {k: cell[k] for k in ("defender", "seed", "attack")},
            )
            right = [sum(each["outcome"] in ("success", "failed") for each in records)]
            right += [
                sum(list(each["by_rate"][n : n + 1]) == [each["label"]] for each in records)
                for n in range(len(typos[0]))
            ]
            rows += [
                place | {"rate": rate, "accuracy": 100 * count / len(records)}
                for rate, count in zip([0, *typos[0]], right, strict=True)
            ]
    return pd.DataFrame(rows, columns=["defender", "seed", "attack", "rate", "accuracy"])


def typo_grid(run: RunData, accuracies: pd.DataFrame) -> Grid:
    rates = sorted(set(accuracies["rate"]))
    return accuracy_grid(run, accuracies, "rate", {rate: f"{100 * rate:g}%" for rate in rates})
