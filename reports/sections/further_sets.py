"""Plain accuracy on the further test sets, such as AdvGLUE or a file with typos."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from textsiege.core.text import one_line
from textsiege.reports.grids import Grid, accuracy_grid
from textsiege.reports.plot_style import error_bars, looks_of
from textsiege.reports.run_data import RunData
from textsiege.reports.stats.intervals import rate
from textsiege.reports.stats.outcomes import predictions_by_set, right_groups
from textsiege.reports.stats.task_metrics import plain_figures, plain_measure

GROUPED = "group_accuracy"
GROUP_CAPTION = "The share of each test set's groups in which every row is right"


def caption(run: RunData) -> str:
    return (
        f"{plain_measure(run.task)[1]} on further test sets. Their texts do not adapt to the "
        "model, and are not in the worst case"
    )


def _with_interval(name: str) -> list[str]:
    return [name, f"{name}_low", f"{name}_high"]


def set_accuracies(run: RunData) -> pd.DataFrame:
    rows = [
        {"defender": defender, "seed": model.seed, "test_set": name, "n": len(table)}
        | plain_figures([*zip(table["prediction"], table["label"], strict=True)], run.task)
        | _group_figures(right_groups(run, defender, name, [table]))
        for name, by_defender in predictions_by_set(run).items()
        for defender, seeds in by_defender.items()
        for model, table in zip(run.manifest.models_of(defender), seeds, strict=True)
    ]
    measures = dict.fromkeys(["accuracy", plain_measure(run.task)[0]])
    figures = [column for measure in measures for column in _with_interval(measure)]
    if any("groups" in row for row in rows):
        figures += ["groups", *_with_interval(GROUPED)]
    return pd.DataFrame(rows, columns=["defender", "seed", "test_set", "n", *figures])


def _group_figures(right: np.ndarray | None) -> dict[str, float]:
    return (
        {}
        if right is None
        else {"groups": right.size} | rate(GROUPED, int(right.sum()), right.size)
    )


def group_grid(run: RunData, accuracies: pd.DataFrame) -> Grid:
    grouped = accuracies.dropna(subset=GROUPED)
    names = {name: one_line(name) for name in grouped["test_set"].unique()}
    return accuracy_grid(run, grouped, "test_set", names, GROUPED)


def set_grid(run: RunData, accuracies: pd.DataFrame) -> Grid:
    names = accuracies["test_set"].unique()
    return accuracy_grid(run, accuracies, "test_set", {name: one_line(name) for name in names})


def set_figure(run: RunData, accuracies: pd.DataFrame) -> Figure:
    names = list(accuracies["test_set"].unique())
    column, title = plain_measure(run.task)
    looks = looks_of(run)
    drawing = Figure((7.5, 4.2), layout="constrained")
    axes = drawing.subplots()
    for number, (defender, look) in enumerate(looks.items()):
        rows = accuracies[accuracies["defender"] == defender]
        means = rows.groupby("test_set")[_with_interval(column)].mean().reindex(names)
        places = np.arange(len(names)) + 0.6 * ((number + 0.5) / len(looks) - 0.5)
        bars = error_bars(means, column)
        axes.errorbar(places, means[column], bars, ls="none", ms=4, lw=1, capsize=2, **look)
    axes.set_xticks(range(len(names)), list(map(one_line, names)))
    if sum(map(len, names)) > 70:
        axes.set_xticklabels(map(one_line, names), rotation=30, ha="right", rotation_mode="anchor")
    axes.set(xlim=(-0.5, len(names) - 0.5), ylabel=f"{title} (%), 95% interval")
    axes.grid(visible=False, axis="x")
    return drawing
