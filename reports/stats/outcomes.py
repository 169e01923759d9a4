"""Which examples stand, for one defender: a row for each seed, and a column for each example."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from textsiege.reports.run_data import WORST_CASE, RunData

from .metrics import MAX_ERROR_SHARE


def classified_right(run: RunData, defender: str) -> np.ndarray:
    """On the whole test split, in order of id."""
    return right_in(run.predictions[each.predictions] for each in run.manifest.models_of(defender))


def right_in(predictions: Iterable[pd.DataFrame]) -> np.ndarray:
    tables = (each.sort_values("example") for each in predictions)
    return np.array([each["right"].to_numpy() for each in tables])


def survived(run: RunData, defender: str, attack: str) -> np.ndarray:
    """On the sample, in order of id. Every record must be there."""
    attacks = run.worst_case_attacks if attack == WORST_CASE else [attack]
    sample = sorted(run.manifest.data.sample)
    return np.array(
        [
            np.all(
                [
                    [run.records[cell.key][example]["outcome"] == "failed" for example in sample]
                    for cell in run.manifest.cells_of(model)
                    if cell.attack in attacks
                ],
                axis=0,
            )
            for model in run.manifest.models_of(defender)
        ]
    )


def right_by_set(run: RunData) -> dict[str, dict[str, np.ndarray]]:
    """By test set, then by each defender whose seeds were all scored, with few errors."""
    found: dict[tuple[str, str], dict[str, list[pd.DataFrame]]] = {}
    for model in run.manifest.models:
        for each in model.test_sets:
            own = found.setdefault((each.name, each.data), defaultdict(list))
            predictions = run.test_sets[each.predictions]
            if len(predictions) and predictions["error"].mean() <= MAX_ERROR_SHARE:
                own[model.defender].append(predictions)
    names = Counter(name for name, _ in found)  # two runs may give one name to different texts
    return {
        name + f" [{key[:6]}]" * (names[name] > 1): {
            defender: right_in(seeds)
            for defender, seeds in own.items()
            if len(seeds) == len(run.manifest.models_of(defender))
        }
        for (name, key), own in found.items()
    }
