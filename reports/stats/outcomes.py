"""Which examples stand, for one defender: a row for each seed, and a column for each example."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache

import numpy as np
import pandas as pd

from textsiege.core.task import Share, Task
from textsiege.reports.predictions import Counts, counts_in
from textsiege.reports.run_data import MAX_ERROR_SHARE, RunData, withstands


def clean_shares(run: RunData, defender: str, metric: str = "clean") -> np.ndarray:
    seeds = [
        shares_in(
            [run.predictions[model.predictions]],
            run.task_of(run.manifest.cells_of(model)[0]),
            metric,
        )
        for model in run.manifest.models_of(defender)
    ]
    return np.concatenate(seeds)


def shares_in(seeds: Iterable[pd.DataFrame], task: Task, metric: str = "clean") -> np.ndarray:
    """What each example adds to a metric's part and whole, on a third axis."""

    @cache
    def share(counts: Counts) -> Share:
        return task.shares(Counter(dict(counts)))[metric]

    return np.array([[*map(share, counts_in(each.sort_values("example"), task))] for each in seeds])


def right_in(predictions: Iterable[pd.DataFrame]) -> np.ndarray:
    return np.array([table.sort_values("example")["right"].to_numpy() for table in predictions])


def right_groups(
    run: RunData, defender: str, test_set: str, seeds: list[pd.DataFrame]
) -> np.ndarray | None:
    """Whether all the rows of each group are right, if the test set has groups."""
    scorings = run.manifest.models_of(defender)[0].test_sets
    named = (each for each in scorings if test_set in (each.name, f"{each.name} [{each.data[:6]}]"))
    if not (sizes := next(named).groups):
        return None
    return np.logical_and.reduceat(right_in(seeds), np.cumsum([0, *sizes[:-1]]), axis=1)


def survived(run: RunData, defender: str, attack: str, budget: int | None = None) -> np.ndarray:
    """Whether each sampled example survives the attack, in order of id. Needs every record."""
    attacks = run.attacks_in(attack)
    sample = sorted(run.manifest.data.sample)
    return np.array(
        [
            np.all(
                [
                    [withstands(run.records[cell.key][example], budget) for example in sample]
                    for cell in run.manifest.cells_of(model)
                    if cell.attack in attacks
                ],
                axis=0,
            )
            for model in run.manifest.models_of(defender)
        ]
    )


def predictions_by_set(run: RunData) -> dict[str, dict[str, list[pd.DataFrame]]]:
    """Each seed's predictions, by test set and then by defender.

    A defender is left out unless all its seeds were scored, with few errors.
    """
    by_set: dict[tuple[str, str], dict[str, list[pd.DataFrame]]] = {}
    for model in run.manifest.models:
        for scoring in model.test_sets:
            by_defender = by_set.setdefault((scoring.name, scoring.data), defaultdict(list))
            predictions = run.test_sets[scoring.predictions]
            if len(predictions) and predictions["error"].mean() <= MAX_ERROR_SHARE:
                by_defender[model.defender].append(predictions)
    names = Counter(name for name, _ in by_set)  # two runs may give one name to different texts
    return {
        (f"{name} [{key[:6]}]" if names[name] > 1 else name): {
            defender: seeds
            for defender, seeds in by_defender.items()
            if len(seeds) == len(run.manifest.models_of(defender))
        }
        for (name, key), by_defender in by_set.items()
    }
