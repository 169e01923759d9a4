"""differences.csv: the paired difference between defenders, in each measure."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from textsiege.reports.run_data import WORST_CASE, RunData

from .metrics import FAILURE_FLAGS, flags_of, seeds_of
from .outcomes import clean_shares, right_by_set, survived
from .paired import MAX_ROWS_WITH_ALL_PAIRS, Paired, holm

COLUMNS = ["measure", "on", "defender", "against", "points", "low", "high", "p", "p_holm", "flags"]

Outcomes = dict[str, np.ndarray]  # by defender


def contrasts(run: RunData, results: pd.DataFrame) -> pd.DataFrame:
    """Each defender against every earlier one, or only the first if there are many.

    Baselines come first.
    """
    order = sorted(run.defender_titles, key=lambda name: not name.lower().startswith("baseline"))
    flags = {name: flags_of(seeds_of(results, name, WORST_CASE)) for name in order}
    wanted = [(order[0], name) for name in order[1:]]
    if len(order) <= MAX_ROWS_WITH_ALL_PAIRS:
        wanted = list(combinations(order, 2))
    rows = []
    for measure, on, outcomes in _measures(run, results):
        pairs = [pair for pair in wanted if outcomes.keys() >= set(pair)]
        paired = Paired.of_shares if measure == "clean" else Paired
        tests = [paired(outcomes[earlier], outcomes[later]) for earlier, later in pairs]
        adjusted = holm([test.p_value for test in tests])
        for (earlier, later), test, p_holm in zip(pairs, tests, adjusted, strict=True):
            figures = test.points, *test.interval, f"{test.p_value:.3g}", f"{p_holm:.3g}"
            pair_flags = ";".join(sorted({*flags[earlier], *flags[later]}))
            rows.append((measure, on, later, earlier, *figures, pair_flags))
    return pd.DataFrame(rows, columns=COLUMNS)


def _measures(run: RunData, results: pd.DataFrame) -> Iterator[tuple[str, str, Outcomes]]:
    """Each measure, the attack or test set that it is on, and the defenders' outcomes."""

    def finished(attack: str) -> list[str]:
        return [
            name
            for name in run.defender_titles
            if set(FAILURE_FLAGS).isdisjoint(flags_of(seeds_of(results, name, attack)))
        ]

    has_clean = results["clean"].notna().groupby(results["defender"], sort=False).all()
    tested = has_clean.index[has_clean]
    yield "clean", "", {name: clean_shares(run, name) for name in tested}
    for attack in (*run.attack_titles, WORST_CASE):
        yield "aua", attack, {name: survived(run, name, attack) for name in finished(attack)}
    for test_set, right in right_by_set(run).items():
        yield "accuracy", test_set, right
