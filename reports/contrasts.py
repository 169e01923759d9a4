"""differences.csv: the paired difference between defenders, in each measure."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from .further_sets import right_by_set
from .grids import flags_of, seeds_of
from .metrics import FAILURE_FLAGS
from .paired import Paired, holm
from .run_data import WORST_CASE, RunData
from .standing import classified_right, survived

MAX_ROWS_WITH_ALL_PAIRS = 12
COLUMNS = ["measure", "on", "defender", "against", "points", "low", "high", "p", "p_holm"]

Standing = dict[str, np.ndarray]  # by defender


def contrasts(run: RunData, results: pd.DataFrame) -> pd.DataFrame:
    """Each row against every earlier one, or in a long table against the first."""
    rows = []
    for measure, on, standing in _measures(run, results):
        pairs = list(combinations(standing, 2))
        if len(standing) > MAX_ROWS_WITH_ALL_PAIRS:
            pairs = pairs[: len(standing) - 1]
        tests = [Paired(standing[earlier], standing[later]) for earlier, later in pairs]
        adjusted = holm([each.p_value for each in tests])
        rows += [
            (measure, on, later, earlier, test.points, *test.interval, test.p_value, p_holm)
            for (earlier, later), test, p_holm in zip(pairs, tests, adjusted, strict=True)
        ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _measures(run: RunData, results: pd.DataFrame) -> Iterator[tuple[str, str, Standing]]:
    def finished(attack: str) -> list[str]:
        return [
            name
            for name in run.defender_titles
            if set(FAILURE_FLAGS).isdisjoint(flags_of(seeds_of(results, name, attack)))
        ]

    tested = results.groupby("defender", sort=False)["clean"].mean(skipna=False).dropna().index
    yield "clean", "", {name: classified_right(run, name) for name in tested}
    for attack in (*run.attack_titles, WORST_CASE):
        yield "aua", attack, {name: survived(run, name, attack) for name in finished(attack)}
    for test_set, right in right_by_set(run).items():
        yield "accuracy", test_set, right
