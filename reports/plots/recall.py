"""A detector's recall against its false-positive rate, clean and on the texts that were found."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from textsiege.core.tasks.detection import Detection
from textsiege.reports.manifest import ModelEntry
from textsiege.reports.plot_style import looks_of
from textsiege.reports.run_data import WORST_CASE, RunData
from textsiege.reports.stats.metrics import seeds_of

RECALL_CAPTION = (
    "Recall against the false-positive rate. The texts were searched for the marked threshold "
    "alone, so elsewhere a search could do better."
)
POINTS = 200
SCORE_DIGITS = 4  # as in a record, so that equal scores still tie


def recalls_at(rates: np.ndarray, positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """The best recall of a threshold that flags at most each share of the negatives."""
    highest_passed = np.append(np.sort(negatives)[::-1], -np.inf)
    cuts = highest_passed[np.floor(rates * len(negatives) + 1e-9).astype(int)]
    return 1 - np.searchsorted(np.sort(positives), cuts, side="right") / len(positives)


def scores_of(run: RunData, model: ModelEntry) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of the negatives, the positives, and the sample's worst texts. An error is a wrong answer."""
    cells = run.manifest.cells_of(model)
    task = run.task_of(cells[0])
    assert isinstance(task, Detection)
    clean = run.predictions[model.predictions].set_index("example")
    is_positive = clean["label"] == task.positive_class
    scores = (
        clean["score"].round(SCORE_DIGITS).fillna(is_positive.map({True: -np.inf, False: np.inf}))
    )
    worst = scores.reindex(run.manifest.data.sample).to_numpy(copy=True)
    for cell in (cell for cell in cells if cell.attack in run.worst_case_attacks):
        for place, record in enumerate(run.sample_records(cell)):
            if record and record["outcome"] in ("success", "error"):
                score = record.get("score")
                worst[place] = min(worst[place], -np.inf if score is None else score)
    return scores[~is_positive].to_numpy(), scores[is_positive].to_numpy(), worst


def recall_figure(run: RunData, results: pd.DataFrame) -> Figure | None:
    if not isinstance(run.task, Detection) or results["false_positive_rate"].isna().all():
        return None
    figure = Figure((8, 4.2), layout="constrained")
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for defender, look in looks_of(run).items():
        seeds = seeds_of(results, defender, WORST_CASE)
        if seeds[["false_positive_rate", "aua"]].isna().any(axis=None):
            continue
        by_seed = [scores_of(run, model) for model in run.manifest.models_of(defender)]
        one = 1 / len(by_seed[0][0])
        rates = np.append(0, np.geomspace(one, 1, POINTS))
        for side, (axes, column) in enumerate(zip(panels, ("clean", "aua"), strict=True), 1):
            recalls = np.mean([recalls_at(rates, each[side], each[0]) for each in by_seed], axis=0)
            axes.step(100 * rates, 100 * recalls, where="post", lw=1.2, color=look["color"])
            axes.plot(
                seeds["false_positive_rate"].mean(),
                seeds[column].mean(),
                ms=7,
                clip_on=False,
                **look,
            )
            axes.set_xscale("symlog", linthresh=100 * one, linscale=0.3)
            # A tick under one negative's share would run into the 0.
            axes.set_xticks([0, *(tick for tick in (0.01, 0.1, 1, 10, 100) if tick >= 100 * one)])
    titles = "Clean", "On the texts found, which were searched\nfor the marked threshold alone"
    for axes, title in zip(panels, titles, strict=True):
        axes.set(xlabel="False-positive rate (%)", xlim=(0, 100), ylim=(-2, 102))
        axes.set_title(title, fontsize=9)
        axes.xaxis.set_major_formatter("{x:g}")
    panels[0].set_ylabel("Recall (%)")
    return figure
