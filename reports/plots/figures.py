"""Draw the plots of Aua% and Clean%, and write every figure as PNG and SVG."""

import textwrap
import warnings
from dataclasses import replace
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from textsiege.reports.captions import setting
from textsiege.reports.plot_style import STYLE, error_bars, looks_of
from textsiege.reports.plots.curves import (
    budget_figure,
    edits_figure,
    similarity_figure,
    typo_figure,
)
from textsiege.reports.plots.recall import RECALL_CAPTION, recall_figure
from textsiege.reports.plots.sweeps import sweep_figures
from textsiege.reports.run_data import WORST_CASE, RunData
from textsiege.reports.sections.certified import certified_accuracies, certified_figure
from textsiege.reports.sections.further_sets import set_accuracies, set_figure
from textsiege.reports.sections.training_curves import training_curves, training_figure
from textsiege.reports.stats.measures import Measure
from textsiege.reports.stats.metrics import RATES, unranking_flags

DPI = 200
LEGEND_INCHES = 0.5  # the height that each figure's size leaves for its legend


def write_plots(run: RunData, results: pd.DataFrame, folder: Path, prefix: str) -> dict[Path, str]:
    """Write every figure, and give the SVG files, each with what it shows."""
    unranked = frozenset(name for name in run.defender_titles if unranking_flags(results, name))
    run = replace(run, unranked=unranked)
    cells = results.groupby(["defender", "attack"])[RATES]
    means = cells.agg(lambda seeds: seeds.mean(skipna=False))  # pandas 2's groups always skip
    written = {}
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figures = {
            "aua_by_attack": ("Aua% by defender and attack.", _aua_by_attack(run, means)),
            "clean_vs_worst_case": (
                f"{run.task.clean_title} against worst-case Aua%.",
                _clean_against_worst_case(run, means),
            ),
            "accuracy_by_edits": (
                "Aua% if a success could change only this many words.",
                edits_figure(run),
            ),
            "accuracy_by_budget": (
                "Aua% if the searches had stopped at each number of queries.",
                budget_figure(run),
            ),
        }
        shows = "Aua% if a success had to be this similar to its original."
        figures["accuracy_by_similarity"] = shows, similarity_figure(run)
        if typos := typo_figure(run):
            figures["accuracy_by_typo_rate"] = (
                "Accuracy by typo rate, which is not adaptive.",
                typos,
            )
        accuracies = set_accuracies(run)
        if not accuracies.empty:
            shows = "Accuracy on further test sets, which are not adaptive."
            figures["accuracy_by_test_set"] = shows, set_figure(run, accuracies)
        if recalls := recall_figure(run, results):
            figures["recall_by_false_positives"] = RECALL_CAPTION, recalls
        curves = training_curves(run)
        if not curves.empty:
            shows = "Each training's loss, validation accuracy and recorded values."
            figures["training"] = shows, training_figure(run, curves)
        for _, figure in figures.values():
            _add_legend(figure, run)
        certified = certified_accuracies(run)
        if not certified.empty:
            shows = "Certified accuracy by the number of words replaced."
            figures["certified_accuracy"] = shows, certified_figure(run, certified)
        for number, (shows, figure) in enumerate(sweep_figures(run, means), 1):
            figures[f"sweep_{number}"] = shows, figure
        lines = [*_warnings(run, results), setting(run)]
        for name, (shows, figure) in figures.items():
            width = int(figure.get_figwidth() * 17)
            caption = "\n".join(textwrap.fill(line, width) for line in lines)
            figure.supxlabel(caption, fontsize=7, color="#555555")
            _lay_out(figure)
            figure.savefig(folder / f"{prefix}{name}.png", dpi=DPI)
            svg_path = folder / f"{prefix}{name}.svg"
            figure.savefig(svg_path, metadata={"Date": None})
            written[svg_path] = shows
    return written


def _lay_out(figure: Figure) -> None:
    """Place the parts once. Otherwise each `savefig` places them again, and draws twice."""
    figure.set_dpi(DPI)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)


def _warnings(run: RunData, results: pd.DataFrame) -> list[str]:
    """Caption lines that name the untrusted defenders, since a plot is shown without its table."""
    titles_by_flag: dict[str, list[str]] = {}
    for defender, title in run.defender_titles.items():
        for flag in unranking_flags(results, defender):
            titles_by_flag.setdefault(flag, []).append(title)
    lines = [
        f"Not a measure of robustness (flag {flag}): {', '.join(titles)}."
        for flag, titles in titles_by_flag.items()
    ]
    attacks = run.attack_titles | {WORST_CASE: "the worst case"}
    if low := [title for name, title in attacks.items() if Measure(name).is_at_floor(results)]:
        lines.append(f"Too near 0 to rank by (flag floor): {', '.join(low)}.")
    return [textwrap.shorten(line, 200) for line in lines]


def _aua_by_attack(run: RunData, means: pd.DataFrame) -> Figure:
    attacks = run.attack_titles | {WORST_CASE: "Worst case"}
    looks = looks_of(run)
    figure = Figure((max(7, 0.2 * len(attacks) * len(looks)), 3.9), layout="constrained")
    axes = figure.subplots()
    width = 0.8 / len(looks)
    for index, (defender, look) in enumerate(looks.items()):
        rows = means.loc[[(defender, attack) for attack in attacks]]
        places = np.arange(len(attacks)) + (index + 0.5) * width - 0.4
        if defender not in run.unranked:  # a model that guesses would have the tallest bar
            axes.bar(places, rows["aua"], width * 0.9, color=look["color"], alpha=0.35)
        axes.errorbar(
            places, rows["aua"], error_bars(rows, "aua"), ls="none", ms=4, lw=1, capsize=2, **look
        )
        for place in places[rows["aua"].isna()]:
            axes.annotate(" no result", (place, 0), rotation=90, ha="center", va="bottom", size=6)
    axes.set_xlim(-0.5, len(attacks) - 0.5)
    axes.set_xticks(range(len(attacks)), list(attacks.values()))
    if sum(map(len, attacks.values())) > 9 * figure.get_figwidth():
        axes.set_xticklabels(attacks.values(), rotation=30, ha="right", rotation_mode="anchor")
    axes.set_ylabel("Accuracy under attack (%), 95% interval")
    axes.set_ylim(bottom=0)
    axes.grid(visible=False, axis="x")
    return figure


def _clean_against_worst_case(run: RunData, means: pd.DataFrame) -> Figure:
    figure = Figure((6, 4.6), layout="constrained")
    axes = figure.subplots()
    for defender, look in looks_of(run).items():
        row = means.loc[[(defender, WORST_CASE)]]
        bars = error_bars(row, "aua"), error_bars(row, "clean")
        axes.errorbar(row["clean"], row["aua"], *bars, lw=1, alpha=0.4, color=look["color"])
        axes.plot(row["clean"], row["aua"], ms=7, zorder=3, **look)
        if defender in run.unranked:
            place = row["clean"].item(), row["aua"].item()
            axes.annotate("not ranked", place, (5, 5), textcoords="offset points", size=7)
    axes.set_xlabel(f"{run.task.clean_title} with no attack, 95% interval")
    axes.set_ylabel("Worst-case Aua%, 95% interval")
    return figure


def _add_legend(figure: Figure, run: RunData) -> None:
    handles = [Line2D([], [], **look) for look in looks_of(run).values()]
    # Matplotlib hides a label that starts with an underscore.
    titles = [
        " " + textwrap.fill(title + (" (not ranked)" if name in run.unranked else ""), 40)
        for name, title in run.defender_titles.items()
    ]
    legend = figure.legend(handles, titles, loc="outside upper center", ncols=3, frameon=False)
    # The figure grows with its legend, which would otherwise be cut off and crush the axes.
    width, height = (dots / figure.dpi for dots in legend.get_window_extent().size)
    figure.set_figwidth(max(figure.get_figwidth(), width + 0.3))
    figure.set_figheight(figure.get_figheight() + max(0, height - LEGEND_INCHES))
