"""Certified accuracy by radius, from RanMASK's certificates."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from textsiege.reports.grids import Grid, accuracy_grid
from textsiege.reports.plot_style import looks_of
from textsiege.reports.run_data import RunData

CAPTION = (
    "Certified accuracy on the sample, by the number of words replaced with any others. Each "
    "example's certificate holds with 95% confidence, for the vote over all masks and for edits "
    "that keep the number of words. A radius above 0 needs over half the words masked"
)
MAX_COLUMNS = 11


def certified_accuracies(run: RunData) -> pd.DataFrame:
    """Accuracy by radius, for each defender whose seeds all certified the whole sample."""
    radii_by_model = {}
    unfinished = set()
    for model in run.manifest.models:
        stored = run.certificates.get(model.certificates or "", {})
        if all(stored.get(example) for example in run.manifest.data.sample):
            stored_radii = (stored[example]["radius"] for example in run.manifest.data.sample)
            radii = np.array([-1 if radius is None else radius for radius in stored_radii])
            radii_by_model[model.defender, model.seed] = radii
        else:
            unfinished.add(model.defender)
    largest = max((radii.max() for radii in radii_by_model.values()), default=0)
    rows = [
        (defender, seed, radius, 100 * np.mean(radii >= radius))
        for (defender, seed), radii in radii_by_model.items()
        if defender not in unfinished
        for radius in range(largest + 2)
    ]
    return pd.DataFrame(rows, columns=["defender", "seed", "radius", "accuracy"])


def certified_grid(run: RunData, accuracies: pd.DataFrame) -> Grid:
    radii = np.unique(np.linspace(0, accuracies["radius"].max(), MAX_COLUMNS).round()).astype(int)
    labels = {radius: f"Radius {radius}" for radius in radii}
    return accuracy_grid(run, accuracies, "radius", labels)


def certified_figure(run: RunData, accuracies: pd.DataFrame) -> Figure:
    drawing = Figure((6, 4), layout="constrained")
    looks = looks_of(run)
    axes = drawing.subplots()
    for name, rows in accuracies.groupby("defender", sort=False):
        means = rows.groupby("radius")["accuracy"].mean()
        axes.plot(means, lw=1.2, ms=4, label=f" {run.defender_titles[name]}", **looks[name])
    axes.set(xlabel="Words replaced", ylabel="Certified accuracy (%)", ylim=(0, 100))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)
    return drawing
