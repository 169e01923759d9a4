"""Plain accuracy on the further test sets, such as AdvGLUE or a file with typos."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from textsiege.core.text import one_line
from textsiege.reports.grids import Grid, accuracy_grid
from textsiege.reports.plot_style import error_bars, looks_of
from textsiege.reports.run_data import RunData
from textsiege.reports.stats.intervals import rate
from textsiege.reports.stats.outcomes import right_by_set

CAPTION = (
    "Accuracy on further test sets. Their texts do not adapt to the model, and are not in the "
    "worst case"
)
FIGURES = ["accuracy", "accuracy_low", "accuracy_high"]


def set_accuracies(run: RunData) -> pd.DataFrame:
    rows = [
        {"defender": defender, "seed": model.seed, "test_set": name, "n": len(right)}
        | rate("accuracy", int(right.sum()), len(right))
        for name, by_defender in right_by_set(run).items()
        for defender, seeds in by_defender.items()
        for model, right in zip(run.manifest.models_of(defender), seeds, strict=True)
    ]
    return pd.DataFrame(rows, columns=["defender", "seed", "test_set", "n", *FIGURES])


def set_grid(run: RunData, accuracies: pd.DataFrame) -> Grid:
    names = accuracies["test_set"].unique()
    return accuracy_grid(run, accuracies, "test_set", {name: one_line(name) for name in names})


def set_figure(run: RunData, accuracies: pd.DataFrame) -> Figure:
    names = list(accuracies["test_set"].unique())
    looks = looks_of(run)
    drawing = Figure((7.5, 4.2), layout="constrained")
    axes = drawing.subplots()
    for number, (defender, look) in enumerate(looks.items()):
        rows = accuracies[accuracies["defender"] == defender]
        means = rows.groupby("test_set")[FIGURES].mean().reindex(names)
        places = np.arange(len(names)) + 0.6 * ((number + 0.5) / len(looks) - 0.5)
        bars = error_bars(means, "accuracy")
        axes.errorbar(places, means["accuracy"], bars, ls="none", ms=4, lw=1, capsize=2, **look)
    axes.set_xticks(range(len(names)), list(map(one_line, names)))
    if sum(map(len, names)) > 70:
        axes.set_xticklabels(map(one_line, names), rotation=30, ha="right", rotation_mode="anchor")
    axes.set(xlim=(-0.5, len(names) - 0.5), ylabel="Accuracy (%), 95% interval")
    axes.grid(visible=False, axis="x")
    return drawing
