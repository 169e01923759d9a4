"""How each training went: its loss, its validation accuracy and what its defender recorded."""

import math

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from textsiege.core.text import one_line
from textsiege.reports.plot_style import looks_of
from textsiege.reports.run_data import RunData

COLUMNS = ["defender", "seed", "name", "update", "epoch", "value"]
FIRST = ["loss", "validation accuracy"]
MAX_PANELS = 12
MARKED_BELOW = 30  # points; a longer curve is a plain line
DRAWN_POINTS = 100  # a batch's loss is noisy, so neighbours are averaged down to this many


def training_curves(run: RunData) -> pd.DataFrame:
    rows = [
        (model.defender, model.seed, name, *point)
        for model in run.manifest.models
        for name, points in run.profiles.get(model.predictions, {}).get("curves", {}).items()
        for point in points
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def training_figure(run: RunData, curves: pd.DataFrame) -> Figure:
    """A panel for each curve, with each defender's mean over its seeds."""
    names = list(dict.fromkeys([*FIRST, *curves["name"]]))[:MAX_PANELS]
    columns = 2 if len(names) in (2, 4) else 3
    rows = math.ceil(len(names) / columns)
    figure = Figure((7.5, 1.3 + 2.2 * rows), layout="constrained")
    looks = looks_of(run)
    for number, name in enumerate(names, 1):
        axes = figure.add_subplot(rows, columns, number)
        axes.set(title=one_line(name)[:40], xlabel="Update")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        for defender, points in curves[curves["name"] == name].groupby("defender", sort=False):
            means = points.groupby("update", as_index=False)["value"].mean()
            line = means.groupby(means.index * DRAWN_POINTS // len(means)).mean()
            marked = None if len(line) < MARKED_BELOW else 0.2
            axes.plot(
                line["update"], line["value"], lw=1.2, ms=3, markevery=marked, **looks[defender]
            )
    return figure
