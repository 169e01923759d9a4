"""Accuracy against edits, queries, a similarity or a typo rate: a panel for each attack."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from textsiege.reports.manifest import AttackEntry
from textsiege.reports.plot_style import looks_of
from textsiege.reports.run_data import WORST_CASE, Record, RunData, successes_of, withstands
from textsiege.reports.sections.typos import typo_accuracies
from textsiege.reports.stats.task_metrics import plain_measure

MAX_EDITS = 6


def accuracy_within(records: list[Record], budgets: np.ndarray) -> np.ndarray:
    """Aua% if the searches had been stopped at each number of queries."""
    broken = [record for record in records if record["outcome"] == "success"]
    costs = sorted(record["queries_to_success"] for record in broken)
    searched = len(costs) + sum(record["outcome"] == "failed" for record in records)
    return 100 * (searched - np.searchsorted(costs, budgets, side="right")) / len(records)


def accuracy_demanding(records: list[Record], floors: np.ndarray) -> np.ndarray:
    """Aua% if a success counted only at each similarity or above."""
    broken = filter(None, map(successes_of, records))
    closest = sorted(max(success["similarity"] for success in successes) for successes in broken)
    failed = sum(record["outcome"] == "failed" for record in records)
    return 100 * (failed + np.searchsorted(closest, floors, side="left")) / len(records)


def edits_figure(run: RunData) -> Figure:
    finished = _finished(run, with_a_figure=False)  # the worst case takes every success
    attacks = [*run.attack_titles, WORST_CASE] if len(run.attack_titles) > 1 else run.attack_titles
    figure = Figure(layout="constrained")
    for attack, axes in _panels(figure, run, attacks, "Most words changed"):
        parts = run.attacks_in(attack)
        budgets = range(min(MAX_EDITS, max(map(_reach, map(run.manifest.attack, parts)))) + 1)
        for defender, look in looks_of(run).items():
            models = run.manifest.models_of(defender)
            if all(run.has_figure(model, attack) for model in models) and all(
                (part, defender) in finished for part in parts
            ):
                samples = [finished[part, defender] for part in parts]
                axes.plot(
                    budgets, [_within(samples, budget) for budget in budgets], lw=1.2, ms=3, **look
                )
        axes.set_xticks(budgets)
    return figure


def _reach(attack: AttackEntry) -> int:
    """A curve that went on past an exhaustive attack's radius would look robust there."""
    return attack.settings["radius"] if attack.is_exhaustive else MAX_EDITS


def _within(samples: list[list[Record]], budget: int) -> float:
    """Aua% in the worst case over these attacks' records."""
    standing = [[withstands(record, budget) for record in records] for records in samples]
    return 100 * float(np.all(standing, axis=0).mean())


def budget_figure(run: RunData) -> Figure:
    finished = _finished(run)
    most = max(
        (record["queries"] for records in finished.values() for record in records), default=0
    )
    budgets = np.unique(np.geomspace(1, max(10, 1.3 * most), 400).round())
    figure = _steps(run, finished, budgets, accuracy_within, "Query budget")
    for axes in figure.axes:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
    return figure


def similarity_figure(run: RunData) -> Figure:
    label = "Similarity demanded"
    finished = _finished(run)
    records = chain.from_iterable(finished.values())
    similarities = (record["similarity"] for record in records if record["outcome"] == "success")
    floors = np.linspace(min([0.5, *similarities]), 1, 101)
    return _steps(run, finished, floors, accuracy_demanding, label)


def typo_figure(run: RunData) -> Figure | None:
    accuracies = typo_accuracies(run)
    if accuracies.empty:
        return None
    column, title = plain_measure(run.task)
    means = accuracies.groupby(["attack", "defender", "rate"])[column].mean()
    figure = Figure(layout="constrained")
    looks = looks_of(run)
    for attack, axes in _panels(figure, run, accuracies["attack"].unique(), "Typo rate (%)"):
        for defender, curve in means[attack].groupby("defender"):
            rates = curve.index.get_level_values("rate")
            axes.plot(100 * rates, curve, lw=1.2, ms=4, **looks[defender])
        if run.task.plain_metric and axes.get_ylabel():
            axes.set_ylabel(title)
    return figure


def _finished(run: RunData, with_a_figure: bool = True) -> dict[tuple[str, str], list[Record]]:
    """The records of all seeds, by attack and defender, where none is missing."""
    pooled: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for cell in run.manifest.cells:
        if not (with_a_figure and run.why_no_figure(cell)):
            pooled[cell.attack, cell.defender] += filter(None, run.sample_records(cell))
    seeds = Counter(model.defender for model in run.manifest.models)
    size = len(run.manifest.data.sample)
    return {
        (attack, defender): records
        for (attack, defender), records in pooled.items()
        if len(records) == size * seeds[defender]
    }


def _steps(
    run: RunData,
    finished: dict[tuple[str, str], list[Record]],
    places: np.ndarray,
    curve: Any,
    label: str,
) -> Figure:
    figure = Figure(layout="constrained")
    for attack, axes in _panels(figure, run, run.attack_titles, label):
        for defender, look in looks_of(run).items():
            if records := finished.get((attack, defender)):
                axes.step(
                    places,
                    curve(records, places),
                    where="post",
                    lw=1.2,
                    ms=3,
                    markevery=0.2,
                    **look,
                )
        axes.set_xlim(places[0], places[-1])
    return figure


def _panels(
    figure: Figure, run: RunData, attacks: Iterable[str], label: str
) -> Iterator[tuple[str, Any]]:
    attacks = list(attacks)
    columns = 2 if len(attacks) == 4 else min(3, len(attacks))
    rows = math.ceil(len(attacks) / columns)
    figure.set_size_inches(7.5, 1.3 + 2.2 * rows)
    for number, attack in enumerate(attacks):
        axes = figure.add_subplot(rows, columns, number + 1)
        axes.set(title=run.attack_titles.get(attack, "Worst case"), ylim=(0, 100), xlabel=label)
        axes.set_ylabel("Accuracy (%)" if number % columns == 0 else "")
        yield attack, axes
