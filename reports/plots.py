"""The figures, each as PNG and SVG."""

import math
import textwrap
import warnings
from collections import Counter, defaultdict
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
from .plot_style import COLOURS, MARKERS, STYLE, error_bars
from .run_data import WORST_CASE, RunData
from .sweeps import sweep_figures


def write_plots(run: RunData, results: pd.DataFrame, folder: Path, prefix: str) -> dict[Path, str]:
    """The SVG files, each with what it shows."""
    means, written = results.groupby(["defender", "attack"])[RATES].mean(skipna=False), {}
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figures = {
            "aua_by_attack": ("Aua% by defender and attack.", _aua_by_attack(run, means)),
            "clean_vs_worst_case": (
                "Clean% against worst-case Aua%.",
                _clean_against_worst_case(run, means),
            ),
            "accuracy_by_budget": (
                "Aua% if the searches had stopped at each number of queries.",
                _accuracy_by_budget(run),
            ),
        }
        for _, figure in figures.values():
            _add_legend(figure, run)
        figures |= {f"sweep_{n}": each for n, each in enumerate(sweep_figures(run, means), 1)}
        for name, (shows, figure) in figures.items():
            caption = textwrap.fill(setting(run), int(figure.get_figwidth() * 17))
            figure.supxlabel(caption, fontsize=7, color="#555555")
            figure.savefig(folder / f"{prefix}{name}.png", dpi=200)
            figure.savefig(path := folder / f"{prefix}{name}.svg", metadata={"Date": None})
            written[path] = shows
    return written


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
            places, rows["aua"], error_bars(rows, "aua"), ls="none", ms=4, lw=1, capsize=2, **look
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
        bars = error_bars(row, "aua"), error_bars(row, "clean")
        axes.errorbar(row["clean"], row["aua"], *bars, lw=1, alpha=0.4, color=look["color"])
        axes.plot(row["clean"], row["aua"], ms=7, zorder=3, **look)
    axes.set_xlabel("Clean accuracy (%), 95% interval")
    axes.set_ylabel("Worst-case accuracy under attack (%), 95% interval")
    return figure


def _accuracy_by_budget(run: RunData) -> Figure:
    finished: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for cell in run.manifest["cells"]:
        finished[cell["attack"], cell["defender"]] += filter(None, sample_records(run, cell))
    seeds = Counter(model["defender"] for model in run.manifest["models"])
    size = len(run.manifest["data"]["sample"])
    most = max((each["queries"] for cell in finished.values() for each in cell), default=0)
    budgets = np.unique(np.geomspace(1, max(10, 1.3 * most), 400).round())
    attacks = run.attack_titles
    columns = 2 if len(attacks) == 4 else min(3, len(attacks))
    rows = math.ceil(len(attacks) / columns)
    figure = Figure((7.5, 1.3 + 2.2 * rows), layout="constrained")
    for number, (attack, title) in enumerate(attacks.items()):
        axes = figure.add_subplot(rows, columns, number + 1)
        for defender, look in _looks(run).items():
            if len(records := finished[attack, defender]) == size * seeds[defender]:
                curve = accuracy_within(records, budgets)
                axes.step(budgets, curve, where="post", lw=1.2, ms=3, markevery=0.2, **look)
        axes.set(title=title, xscale="log", xlim=(1, budgets[-1]), ylim=(0, 100))
        axes.set_xlabel("Query budget")
        axes.set_ylabel("Accuracy (%)" if number % columns == 0 else "")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
    return figure


def _add_legend(figure: Figure, run: RunData) -> None:
    handles = [Line2D([], [], **look) for look in _looks(run).values()]
    # Matplotlib hides a label that starts with an underscore.
    titles = [f" {textwrap.fill(title, 40)}" for title in run.defender_titles.values()]
    figure.legend(handles, titles, loc="outside upper center", ncols=3, frameon=False)
