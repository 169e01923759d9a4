"""A detector's clean recall against its false-positive rate, and what an attack leaves of it."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from textsiege.reports.manifest import ModelEntry
from textsiege.reports.plot_style import looks_of
from textsiege.reports.run_data import WORST_CASE, RunData
from textsiege.reports.stats.metrics import seeds_of
from textsiege.tasks.detection.task import Detection

RECALL_CAPTION = (
    "Clean recall against the false-positive rate. The arrow falls to the recall under attack, at "
    "the one threshold that was searched."
)
POINTS = 200
SCORE_DIGITS = 4  # as in a record, so that equal scores still tie


def recalls_at(rates: np.ndarray, positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """The best recall of a threshold that flags at most each share of the negatives."""
    highest_passed = np.append(np.sort(negatives)[::-1], -np.inf)
    cuts = highest_passed[np.floor(rates * len(negatives) + 1e-9).astype(int)]
    return 1 - np.searchsorted(np.sort(positives), cuts, side="right") / len(positives)


def scores_of(run: RunData, model: ModelEntry) -> tuple[np.ndarray, np.ndarray]:
    """Of the clean positives and negatives. An error is a wrong answer."""
    task = run.task_of(run.manifest.cells_of(model)[0])
    assert isinstance(task, Detection)
    clean = run.predictions[model.predictions]
    is_positive = clean["label"] == task.positive_class
    scores = (
        clean["score"].round(SCORE_DIGITS).fillna(is_positive.map({True: -np.inf, False: np.inf}))
    )
    return scores[is_positive].to_numpy(), scores[~is_positive].to_numpy()


def recall_figure(run: RunData, results: pd.DataFrame) -> Figure | None:
    """The attacked texts get no curve: at another threshold, a new search would find others."""
    if not isinstance(run.task, Detection) or results["false_positive_rate"].isna().all():
        return None
    figure = Figure((7, 4.6), layout="constrained")
    axes = figure.subplots()
    for defender, look in looks_of(run).items():
        seeds = seeds_of(results, defender, WORST_CASE)
        if seeds["false_positive_rate"].isna().any():
            continue
        by_seed = [scores_of(run, model) for model in run.manifest.models_of(defender)]
        one = 1 / len(by_seed[0][1])
        rates = np.append(0, np.geomspace(one, 1, POINTS))
        recalls = np.mean([recalls_at(rates, *each) for each in by_seed], axis=0)
        axes.step(100 * rates, 100 * recalls, where="post", lw=1.2, color=look["color"])
        rate, clean, attacked = seeds[["false_positive_rate", "clean", "aua"]].mean(skipna=False)
        axes.plot(rate, clean, ms=7, clip_on=False, **look)
        if not np.isnan(attacked):
            hollow: dict[str, Any] = look | {"markerfacecolor": "white"}
            axes.plot(rate, attacked, ms=7, clip_on=False, **hollow)
            arrow = {
                "arrowstyle": "->",
                "color": look["color"],
                "ls": ":",
                "shrinkA": 5,
                "shrinkB": 5,
            }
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
