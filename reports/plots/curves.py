"""Line plots: accuracy as the attack's limits change, ROC curves, and the course of training."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from textsiege.core.manifest import ModelEntry
from textsiege.core.records import Record
from textsiege.core.text import one_line
from textsiege.reports.attack_figures import survival
from textsiege.reports.plots.style import plot_styles
from textsiege.reports.predictions import accuracy_column
from textsiege.reports.results import ResultsTable
from textsiege.reports.run_data import RunData

MAX_EDITS = 6
ROC_POINTS = 200
SCORE_DIGITS = 4  # as in a record, so that equal scores still tie
ARROW = {"arrowstyle": "->", "ls": ":", "shrinkA": 5, "shrinkB": 5}
MAX_TRAINING_PANELS = 12
TRAINING_POINTS = 100  # a batch's loss is noisy, so neighbours are averaged down to this many
MARKED_BELOW = 30  # points; a longer curve has only a few markers

Pooled = dict[tuple[str, str], list[Record]]  # the records of all seeds, by attack and defender


def accuracy_within(records: list[Record], budgets: np.ndarray) -> np.ndarray:
    """Aua% if the searches had been stopped at each number of queries."""
    costs = sorted(r.queries_to_success or 0 for r in records if r.outcome == "success")
    searched = len(costs) + sum(record.outcome == "failed" for record in records)
    return 100 * (searched - np.searchsorted(costs, budgets, side="right")) / len(records)


def accuracy_demanding(records: list[Record], floors: np.ndarray) -> np.ndarray:
    """Aua% if a success counted only at each similarity or above."""
    broken = filter(None, (record.successes for record in records))
    closest = sorted(max(success.similarity or 0 for success in each) for each in broken)
    failed = sum(record.outcome == "failed" for record in records)
    return 100 * (failed + np.searchsorted(closest, floors, side="left")) / len(records)


def edits_figure(results: ResultsTable) -> Figure:
    run = results.run
    attacks = run.distinct_attack_titles()
    figure = Figure(layout="constrained")
    for attack, axes in _attack_panels(figure, run, attacks, "Most words changed"):
        # A curve that went on past an exhaustive attack's radius would look robust there.
        parts = map(run.manifest.attack, run.attacks_in(attack))
        most = max(part.settings["radius"] if part.is_exhaustive else MAX_EDITS for part in parts)
        budgets = range(min(MAX_EDITS, most) + 1)
        for defender, look in plot_styles(results).items():
            if results.seeds(defender, attack).has("aua"):
                models = run.manifest.models_of(defender)
                curve = [100 * survival(run, models, attack, budget).mean() for budget in budgets]
                axes.plot(budgets, curve, lw=1.2, ms=3, **look)
        axes.set_xticks(budgets)
    return figure


def budget_figure(results: ResultsTable) -> Figure:
    pooled = _pool_seeds(results)
    most = max((record.queries for records in pooled.values() for record in records), default=0)
    budgets = np.unique(np.geomspace(1, max(10, 1.3 * most), 400).round())
    figure = _step_figure(results, pooled, budgets, accuracy_within, "Query budget")
    for axes in figure.axes:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
    return figure


def similarity_figure(results: ResultsTable) -> Figure:
    pooled = _pool_seeds(results)
    successes = (r for records in pooled.values() for r in records if r.outcome == "success")
    floors = np.linspace(min([0.5, *(record.similarity or 0 for record in successes)]), 1, 101)
    return _step_figure(results, pooled, floors, accuracy_demanding, "Similarity demanded")


def _pool_seeds(results: ResultsTable) -> Pooled:
    """Only of the attacks and defenders that have an Aua%."""
    pooled: Pooled = {}
    for cell in results.run.manifest.cells:
        if results.seeds(cell.defender, cell.attack).has("aua"):
            records = results.run.stored_records(cell)
            pooled.setdefault((cell.attack, cell.defender), []).extend(records)
    return pooled


def _step_figure(
    results: ResultsTable,
    pooled: Pooled,
    places: np.ndarray,
    curve: Callable[[list[Record], np.ndarray], np.ndarray],
    label: str,
) -> Figure:
    figure = Figure(layout="constrained")
    for attack, axes in _attack_panels(figure, results.run, results.run.attack_titles, label):
        for defender, look in plot_styles(results).items():
            if records := pooled.get((attack, defender)):
                values = curve(records, places)
                axes.step(places, values, where="post", lw=1.2, ms=3, markevery=0.2, **look)
        axes.set_xlim(places[0], places[-1])
    return figure


def typo_figure(results: ResultsTable, accuracies: pd.DataFrame) -> Figure:
    run = results.run
    column, title = accuracy_column(run.task)
    means = accuracies.groupby(["attack", "defender", "rate"])[column].mean()
    figure = Figure(layout="constrained")
    looks = plot_styles(results)
    for attack, axes in _attack_panels(figure, run, accuracies["attack"].unique(), "Typo rate (%)"):
        for defender, curve in means[attack].groupby("defender"):
            rates = curve.index.get_level_values("rate")
            axes.plot(100 * rates, curve, lw=1.2, ms=4, **looks[defender])
        if run.task.metrics.score_name and axes.get_ylabel():
            axes.set_ylabel(title)
    return figure


def _attack_panels(
    figure: Figure, run: RunData, attacks: Iterable[str], label: str
) -> Iterator[tuple[str, Axes]]:
    titles = run.titles_with_worst_case()
    for attack, axes, is_leftmost in _panels(figure, list(attacks)):
        axes.set(title=titles[attack], ylim=(0, 100), xlabel=label)
        axes.set_ylabel(f"{run.task.metrics.measure} (%)" if is_leftmost else "")
        yield attack, axes


def _panels(figure: Figure, names: list[str]) -> Iterator[tuple[str, Axes, bool]]:
    columns = 2 if len(names) == 4 else min(3, len(names))
    rows = math.ceil(len(names) / columns)
    figure.set_size_inches(7.5, 1.3 + 2.2 * rows)
    for number, name in enumerate(names):
        yield name, figure.add_subplot(rows, columns, number + 1), number % columns == 0


def training_figure(results: ResultsTable, curves: pd.DataFrame) -> Figure:
    """A panel for each curve, with each defender's mean over its seeds."""
    names = list(dict.fromkeys(["loss", "validation accuracy", *curves["name"]]))
    figure = Figure(layout="constrained")
    looks = plot_styles(results)
    for name, axes, _ in _panels(figure, names[:MAX_TRAINING_PANELS]):
        axes.set(title=one_line(name)[:40], xlabel="Update")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        for defender, points in curves[curves["name"] == name].groupby("defender", sort=False):
            means = points.groupby("update", as_index=False)["value"].mean()
            line = means.groupby(means.index * TRAINING_POINTS // len(means)).mean()
            marked = None if len(line) < MARKED_BELOW else 0.2
            axes.plot(
                line["update"], line["value"], lw=1.2, ms=3, markevery=marked, **looks[defender]
            )
    return figure


def certified_figure(results: ResultsTable, accuracies: pd.DataFrame) -> Figure:
    figure = Figure((6, 4), layout="constrained")
    looks = plot_styles(results)
    axes = figure.subplots()
    for name, rows in accuracies.groupby("defender", sort=False):
        means = rows.groupby("radius")["accuracy"].mean()
        label = f" {results.run.defender_titles[name]}"
        axes.plot(means, lw=1.2, ms=4, label=label, **looks[name])
    axes.set(xlabel="Words replaced", ylabel="Certified accuracy (%)", ylim=(0, 100))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)
    return figure


def recalls_at(rates: np.ndarray, positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """The best recall of a threshold that flags at most each share of the negatives."""
    highest_passed = np.append(np.sort(negatives)[::-1], -np.inf)
    cuts = highest_passed[np.floor(rates * len(negatives) + 1e-9).astype(int)]
    return 1 - np.searchsorted(np.sort(positives), cuts, side="right") / len(positives)


def _clean_scores(run: RunData, model: ModelEntry) -> tuple[np.ndarray, np.ndarray]:
    """Of the positives and of the negatives. An error is a wrong answer at every threshold."""
    clean = run.predictions[model.predictions]
    is_positive = clean["label"] == run.task_of(model).metrics.positive_label
    after_error = is_positive.map({True: -np.inf, False: np.inf})
    scores = clean["score"].round(SCORE_DIGITS).fillna(after_error)
    return scores[is_positive].to_numpy(), scores[~is_positive].to_numpy()


def roc_figure(results: ResultsTable) -> Figure | None:
    """The attacked texts get no curve: at another threshold, a new search would find others."""
    run = results.run
    costs = [name for name, metric in run.task.metrics.columns.items() if metric.lower_is_better]
    if run.task.metrics.positive_label is None or not any(map(results.has, costs)):
        return None
    figure = Figure((7, 4.6), layout="constrained")
    axes = figure.subplots()
    for defender, look in plot_styles(results).items():
        rate, clean, attacked = map(results.seeds(defender).mean, (costs[0], "clean", "aua"))
        if math.isnan(rate):
            continue
        by_seed = [_clean_scores(run, model) for model in run.manifest.models_of(defender)]
        one = 1 / len(by_seed[0][1])
        rates = np.append(0, np.geomspace(one, 1, ROC_POINTS))
        recalls = np.mean([recalls_at(rates, *each) for each in by_seed], axis=0)
        axes.step(100 * rates, 100 * recalls, where="post", lw=1.2, color=look["color"])
        axes.plot(rate, clean, ms=7, clip_on=False, **look)
        if not math.isnan(attacked):
            hollow: dict[str, Any] = look | {"markerfacecolor": "white"}
            axes.plot(rate, attacked, ms=7, clip_on=False, **hollow)
            arrow = ARROW | {"color": look["color"]}
            axes.annotate("", (rate, attacked), (rate, clean), arrowprops=arrow)
        axes.set_xscale("symlog", linthresh=100 * one, linscale=0.3)
        # A tick under one negative's share would run into the 0.
        axes.set_xticks([0, *(tick for tick in (0.01, 0.1, 1, 10, 100) if tick >= 100 * one)])
    axes.set(xlabel="False-positive rate (%)", ylabel="Recall (%)", xlim=(0, 100), ylim=(-2, 102))
    axes.set_title(
        "Lines are clean. A hollow mark is under attack, at its own threshold", fontsize=9
    )
    axes.xaxis.set_major_formatter("{x:g}")
    return figure
