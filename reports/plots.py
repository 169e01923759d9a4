"""The three figures, each as PNG and SVG."""

import math
import textwrap
import warnings
from collections import defaultdict
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .captions import setting
from .metrics import RATES, Record, sample_records
from .run_data import WORST_CASE, RunData

# The palette of Okabe and Ito, which colour-blind readers can tell apart.
COLOURS = ("#4d4d4d", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
MARKERS = "osD^vPX*<>h"
STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,  # a name with dollar signs stays text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "svg.hashsalt": "textsiege",  # the same run gives the same file
}


def write_plots(run: RunData, results: pd.DataFrame, folder: Path) -> None:
    means = results.groupby(["defender", "attack"])[RATES].mean(skipna=False)
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figures = {
            "aua_by_attack": _aua_by_attack(run, means),
            "clean_vs_worst_case": _clean_against_worst_case(run, means),
            "accuracy_by_budget": _accuracy_by_budget(run),
        }
        for name, figure in figures.items():
            _add_legend_and_caption(figure, run)
            figure.savefig(folder / f"{name}.png", dpi=200)
            figure.savefig(folder / f"{name}.svg", metadata={"Date": None})


def accuracy_within(records: list[Record], budgets: np.ndarray) -> np.ndarray:
    """Aua% if the searches had been stopped at each number of queries."""
    costs = sorted(each["queries_to_success"] for each in records if each["outcome"] == "success")
    standing = len(costs) + sum(each["outcome"] == "failed" for each in records)
    return 100 * (standing - np.searchsorted(costs, budgets, side="right")) / len(records)


def _looks(run: RunData) -> dict[str, dict[str, Any]]:
    return {
        name: {"color": colour, "marker": marker}
        for name, colour, marker in zip(run.defender_titles, cycle(COLOURS), cycle(MARKERS))
    }


def _error_bars(rows: pd.DataFrame, name: str) -> np.ndarray:
    return np.abs(np.array([rows[name] - rows[f"{name}_low"], rows[f"{name}_high"] - rows[name]]))


def _aua_by_attack(run: RunData, means: pd.DataFrame) -> Figure:
    attacks, looks = run.attack_titles | {WORST_CASE: "Worst case"}, _looks(run)
    figure = Figure((max(7, 0.2 * len(attacks) * len(looks)), 3.9), layout="constrained")
    axes = figure.subplots()
    width = 0.8 / len(looks)
    for index, (defender, look) in enumerate(looks.items()):
        rows = means.loc[[(defender, attack) for attack in attacks]]
        places = np.arange(len(attacks)) + (index + 0.5) * width - 0.4
        axes.bar(places, rows["aua"], width * 0.9, color=look["color"], alpha=0.35)
        axes.errorbar(
            places, rows["aua"], _error_bars(rows, "aua"), ls="none", ms=4, lw=1, capsize=2, **look
        )
        for place in places[rows["aua"].isna()]:
            axes.annotate(" no result", (place, 0), rotation=90, ha="center", va="bottom", size=6)
    axes.set_xlim(-0.5, len(attacks) - 0.5)
    axes.set_xticks(range(len(attacks)), list(attacks.values()))
    axes.set_ylabel("Accuracy under attack (%), 95% interval")
    axes.set_ylim(bottom=0)
    axes.grid(visible=False, axis="x")
    return figure


def _clean_against_worst_case(run: RunData, means: pd.DataFrame) -> Figure:
    figure = Figure((6, 4.6), layout="constrained")
    axes = figure.subplots()
    for defender, look in _looks(run).items():
        row = means.loc[[(defender, WORST_CASE)]]
        bars = _error_bars(row, "aua"), _error_bars(row, "clean")
        axes.errorbar(row["clean"], row["aua"], *bars, lw=1, alpha=0.4, color=look["color"])
        axes.plot(row["clean"], row["aua"], ms=7, zorder=3, **look)
    axes.set_xlabel("Clean accuracy (%), 95% interval")
    axes.set_ylabel("Worst-case accuracy under attack (%), 95% interval")
    return figure


def _accuracy_by_budget(run: RunData) -> Figure:
    finished: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for cell in run.manifest["cells"]:
        finished[cell["attack"], cell["defender"]] += filter(None, sample_records(run, cell))
    expected = len(run.manifest["data"]["sample"]) * len(run.manifest["config"]["seeds"])
    most = max((each["queries"] for cell in finished.values() for each in cell), default=0)
    budgets = np.unique(np.geomspace(1, max(10, 1.3 * most), 400).round())
    attacks = run.attack_titles
    columns = 2 if len(attacks) == 4 else min(3, len(attacks))
    rows = math.ceil(len(attacks) / columns)
    figure = Figure((7.5, 1.3 + 2.2 * rows), layout="constrained")
    for number, (attack, title) in enumerate(attacks.items()):
        axes = figure.add_subplot(rows, columns, number + 1)
        for defender, look in _looks(run).items():
            if len(records := finished[attack, defender]) == expected:
                curve = accuracy_within(records, budgets)
                axes.step(budgets, curve, where="post", lw=1.2, ms=3, markevery=0.2, **look)
        axes.set(title=title, xscale="log", xlim=(1, budgets[-1]), ylim=(0, 100))
        axes.set_xlabel("Query budget")
        axes.set_ylabel("Accuracy (%)" if number % columns == 0 else "")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
    return figure


def _add_legend_and_caption(figure: Figure, run: RunData) -> None:
    handles = [Line2D([], [], **look) for look in _looks(run).values()]
    # Matplotlib hides a label that starts with an underscore.
    titles = [f" {textwrap.fill(title, 40)}" for title in run.defender_titles.values()]
    figure.legend(handles, titles, loc="outside upper center", ncols=3, frameon=False)
    caption = textwrap.fill(setting(run), int(figure.get_figwidth() * 17))
    figure.supxlabel(caption, fontsize=7, color="#555555")
