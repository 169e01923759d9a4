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
    """Of each defender whose seeds all have a certificate for the whole sample."""
    radii, unfinished = {}, set()
    for model in run.manifest.models:
        stored = run.certificates.get(model.certificates or "", {})
        if all(found := [stored.get(example) for example in run.manifest.data.sample]):
            own = [-1 if each["radius"] is None else each["radius"] for each in filter(None, found)]
            radii[model.defender, model.seed] = np.array(own)
        else:
            unfinished.add(model.defender)
    largest = max((own.max() for own in radii.values()), default=0)
    rows = [
        (defender, seed, radius, 100 * np.mean(own >= radius))
        for (defender, seed), own in radii.items()
        if defender not in unfinished
        for radius in range(largest + 2)
    ]
    return pd.DataFrame(rows, columns=["defender", "seed", "radius", "accuracy"])


def certified_grid(run: RunData, accuracies: pd.DataFrame) -> Grid:
    radii = np.unique(np.linspace(0, accuracies["radius"].max(), MAX_COLUMNS).round()).astype(int)
    return accuracy_grid(run, accuracies, "radius", {n: f"Radius {n}" for n in radii})


def certified_figure(run: RunData, accuracies: pd.DataFrame) -> Figure:
    drawing, looks = Figure((6, 4), layout="constrained"), looks_of(run)
    axes = drawing.subplots()
    for name, own in accuracies.groupby("defender", sort=False):
        means = own.groupby("radius")["accuracy"].mean()
        axes.plot(means, lw=1.2, ms=4, label=f" {run.defender_titles[name]}", **looks[name])
    axes.set(xlabel="Words replaced", ylabel="Certified accuracy (%)", ylim=(0, 100))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)
    return drawing
