"""Write every plot as PNG, SVG and PDF. The plots of single figures are drawn here."""

import json
import textwrap
import warnings
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from textsiege.core.manifest import LABEL_NOISE
from textsiege.core.text import one_line
from textsiege.reports.board_report import Report
from textsiege.reports.plots import curves
from textsiege.reports.plots.style import (
    COLOURS,
    MARKERS,
    STYLE,
    UNRANKED_LOOK,
    error_bars,
    means,
    plot_styles,
)
from textsiege.reports.predictions import accuracy_column
from textsiege.reports.results import Measure, ResultsTable, SeedGroup, group_seeds

DPI = 200
LEGEND_INCHES = 0.5  # the height that each figure's size leaves for its legend
LOG_SCALE_FROM = 20  # the ratio of a sweep's largest value to its smallest
POINTS: dict[str, Any] = {"ls": "none", "ms": 4, "lw": 1, "capsize": 2}

Plot = tuple[str, str, Figure]  # the name of its files, what it shows, and the figure


def write_plots(report: Report, folder: Path, prefix: str, main_only: bool) -> dict[Path, str]:
    """Returns the SVG files, each with what it shows."""
    lines = [*_warnings(report.results), report.setting]
    written = {}
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for name, shows, figure in islice(_plots(report), 1 if main_only else None):
            # A paper has a caption of its own.
            figure.savefig(folder / f"{prefix}{name}.pdf", metadata={"CreationDate": None})
            width = int(figure.get_figwidth() * 17)
            caption = "\n".join(textwrap.fill(line, width) for line in lines)
            figure.supxlabel(caption, fontsize=7, color="#555555")
            _lay_out(figure)
            figure.savefig(folder / f"{prefix}{name}.png", dpi=DPI)
            svg_path = folder / f"{prefix}{name}.svg"
            figure.savefig(svg_path, metadata={"Date": None})
            written[svg_path] = shows
    return written


def _plots(report: Report) -> Iterator[Plot]:
    results = report.results
    for name, shows, figure in _plots_by_defender(results, report.tables):
        _add_legend(figure, results)
        yield name, shows, figure
    if len(certified := report.tables["certified"]):
        shows = "Certified accuracy by the number of words replaced."
        yield "certified_accuracy", shows, curves.certified_figure(results, certified)
    yield from _sweep_plots(results)


def _plots_by_defender(results: ResultsTable, tables: dict[str, pd.DataFrame]) -> Iterator[Plot]:
    measure = f"{results.run.task.metrics.measure} under attack"
    yield "aua_by_attack", f"{measure}, by defender and attack.", _aua_by_attack(results)
    shows = f"{results.run.task.metrics.title} against the worst case."
    yield "clean_vs_worst_case", shows, _clean_against_worst_case(results)
    shows = f"{measure} if a success could change only this many words."
    yield "accuracy_by_edits", shows, curves.edits_figure(results)
    shows = f"{measure} if the searches had stopped at each number of queries."
    yield "accuracy_by_budget", shows, curves.budget_figure(results)
    shows = f"{measure} if a success had to be this similar to its original."
    yield "accuracy_by_similarity", shows, curves.similarity_figure(results)
    if len(tables["typos"]):
        shows = "Accuracy by typo rate, which is not adaptive."
        yield "accuracy_by_typo_rate", shows, curves.typo_figure(results, tables["typos"])
    if len(tables["test_sets"]):
        shows = "Accuracy on further test sets, which are not adaptive."
        yield "accuracy_by_test_set", shows, _set_figure(results, tables["test_sets"])
    if roc := curves.roc_figure(results):
        shows = (
            "Clean recall against the false-positive rate. The arrow falls to the recall under "
            "attack, at the one threshold that was searched."
        )
        yield "recall_by_false_positives", shows, roc
    if len(tables["training"]):
        shows = "Each training's loss, validation accuracy and recorded values."
        yield "training", shows, curves.training_figure(results, tables["training"])


def _lay_out(figure: Figure) -> None:
    """Place the parts once. Otherwise each `savefig` places them again, and draws twice."""
    figure.set_dpi(DPI)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)


def _warnings(results: ResultsTable) -> list[str]:
    """Caption lines that name the untrusted defenders, since a plot is shown without its table."""
    titles_by_flag: dict[str, list[str]] = {}
    for defender, title in results.run.defender_titles.items():
        for flag in filter(results.excludes_from_ranking, results.row_flags(defender)):
            titles_by_flag.setdefault(flag, []).append(title)
    lines = [
        f"Not a measure of robustness (flag {flag}): {', '.join(titles)}."
        for flag, titles in titles_by_flag.items()
    ]
    attacks = results.run.titles_with_worst_case("the worst case")
    if low := [title for name, title in attacks.items() if results.is_at_floor(Measure(name))]:
        lines.append(f"Too near 0 to rank by (flag floor): {', '.join(low)}.")
    return [textwrap.shorten(line, 200) for line in lines]


def _add_legend(figure: Figure, results: ResultsTable) -> None:
    handles = [Line2D([], [], **look) for look in plot_styles(results).values()]
    # Matplotlib hides a label that starts with an underscore.
    titles = [
        " " + textwrap.fill(title + ("" if name in results.trusted else " (not ranked)"), 40)
        for name, title in results.run.defender_titles.items()
    ]
    legend = figure.legend(handles, titles, loc="outside upper center", ncols=3, frameon=False)
    # The figure grows with its legend, which would otherwise be cut off and crush the axes.
    width, height = (dots / figure.dpi for dots in legend.get_window_extent().size)
    figure.set_figwidth(max(figure.get_figwidth(), width + 0.3))
    figure.set_figheight(figure.get_figheight() + max(0, height - LEGEND_INCHES))


def _aua_by_attack(results: ResultsTable) -> Figure:
    run = results.run
    attacks = run.distinct_attack_titles()
    looks = plot_styles(results)
    figure = Figure((max(7, 0.2 * len(attacks) * len(looks)), 3.9), layout="constrained")
    axes = figure.subplots()
    width = 0.8 / len(looks)
    for index, (defender, look) in enumerate(looks.items()):
        points = [results.seeds(defender, attack) for attack in attacks]
        aua = means(points, "aua")
        places = np.arange(len(attacks)) + (index + 0.5) * width - 0.4
        if defender in results.trusted:  # a model that guesses would have the tallest bar
            axes.bar(places, aua, width * 0.9, color=look["color"], alpha=0.35)
        axes.errorbar(places, aua, error_bars(points, "aua"), **POINTS, **look)
        for place in places[np.isnan(aua)]:
            axes.annotate(" no result", (place, 0), rotation=90, ha="center", va="bottom", size=6)
    _label_categories(axes, list(attacks.values()), room=9 * figure.get_figwidth())
    axes.set_ylabel(f"{results.run.task.metrics.measure} under attack (%), 95% interval")
    axes.set_ylim(bottom=0)
    return figure


def _set_figure(results: ResultsTable, accuracies: pd.DataFrame) -> Figure:
    names = list(accuracies["test_set"].unique())
    column, title = accuracy_column(results.run.task)
    seeds = group_seeds(accuracies, "defender", "test_set")
    looks = plot_styles(results)
    figure = Figure((7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for index, (defender, look) in enumerate(looks.items()):
        points = [seeds.get((defender, name), SeedGroup()) for name in names]
        places = np.arange(len(names)) + 0.6 * ((index + 0.5) / len(looks) - 0.5)
        axes.errorbar(places, means(points, column), error_bars(points, column), **POINTS, **look)
    _label_categories(axes, list(map(one_line, names)), room=70)
    axes.set_ylabel(f"{title} (%), 95% interval")
    return figure


def _label_categories(axes: Axes, labels: list[str], room: float) -> None:
    """Label the x axis, at a slant if the labels have more than `room` characters in all."""
    axes.set_xlim(-0.5, len(labels) - 0.5)
    axes.set_xticks(range(len(labels)), labels)
    if sum(map(len, labels)) > room:
        axes.set_xticklabels(labels, rotation=30, ha="right", rotation_mode="anchor")
    axes.grid(visible=False, axis="x")


def _clean_against_worst_case(results: ResultsTable) -> Figure:
    figure = Figure((6, 4.6), layout="constrained")
    axes = figure.subplots()
    for defender, look in plot_styles(results).items():
        seeds = results.seeds(defender)
        place = seeds.mean("clean"), seeds.mean("aua")
        bars = error_bars([seeds], "aua"), error_bars([seeds], "clean")
        axes.errorbar(*place, *bars, lw=1, alpha=0.4, color=look["color"])
        axes.plot(*place, ms=7, zorder=3, **look)
        if defender not in results.trusted:
            axes.annotate("not ranked", place, (5, 5), textcoords="offset points", size=7)
    axes.set_xlabel(f"{results.run.task.metrics.title} with no attack, 95% interval")
    axes.set_ylabel(f"{Measure().title(results.run)}, 95% interval")
    return figure


def _sweep_plots(results: ResultsTable) -> Iterator[Plot]:
    """For each sweep, accuracy against the first of its settings."""
    groups: dict[tuple[Any, ...], dict[str, dict[str, Any]]] = {}
    for defender in results.run.manifest.defenders:
        if not (sweep := defender.sweep):
            continue
        title, values, shared = one_line(sweep.name), sweep.values, ""
        if list(values) == [LABEL_NOISE] and not sweep.origin:  # a run's defenders share its noise
            title, values = "each defender", values | {"defender": title}
        else:
            fixed = {name: value for name, value in defender.settings.items() if name not in values}
            shared = json.dumps([fixed, sweep.origin], sort_keys=True)
        groups.setdefault((title, tuple(sweep.values), shared), {})[defender.name] = values
    metric = results.run.task.metrics.title
    for number, ((name, settings, _), rows) in enumerate(groups.items(), 1):
        shows = f"{metric} and worst-case Aua% of {name} by {settings[0]}."
        yield f"sweep_{number}", shows, _sweep_figure(results, name, rows)


def _sweep_figure(results: ResultsTable, name: str, rows: dict[str, dict[str, Any]]) -> Figure:
    swept, *others = next(iter(rows.values()))
    values = [settings[swept] for settings in rows.values()]
    numeric = all(type(value) in (int, float) for value in values)
    lines: dict[str, list[tuple[Any, str]]] = {}
    for (defender, settings), value in zip(rows.items(), values, strict=True):
        label = ", ".join(f"{key}={json.dumps(settings[key])}" for key in others)
        lines.setdefault(label, []).append((value if numeric else one_line(str(value)), defender))
    figure = Figure((7.5, 3.6), layout="constrained")
    figure.suptitle(name)
    titles = {"clean": results.run.task.metrics.title, "aua": Measure().title(results.run)}
    for axes, (metric, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for (label, points), colour, marker in zip(
            lines.items(), cycle(COLOURS[1:]), cycle(MARKERS)
        ):
            places, defenders = zip(*(sorted(points) if numeric else points), strict=True)
            worst = list(map(results.seeds, defenders))
            figures = means(worst, metric)
            look = {"color": colour, "marker": marker, "label": f" {label}", "capsize": 2, "lw": 1}
            is_ranked = [defender in results.trusted for defender in defenders]
            axes.errorbar(
                places, np.where(is_ranked, figures, np.nan), error_bars(worst, metric), **look
            )
            for place, value, defender in zip(places, figures, defenders, strict=True):
                if defender not in results.trusted:
                    axes.plot(place, value, marker=marker, **UNRANKED_LOOK)
                    axes.annotate(" not ranked", (place, value), size=7)
        if numeric and 0 < LOG_SCALE_FROM * min(values) <= max(values):
            axes.set_xscale("log")
            axes.minorticks_off()
        if numeric and len(set(values)) <= 8:
            ticks = sorted(set(values))
            axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        elif numeric:
            axes.xaxis.set_major_formatter("{x:g}")
        axes.set(title=title, xlabel=swept, ylabel="%, 95% interval")
    if others:
        figure.axes[-1].legend(frameon=False)
    return figure
