"""The paired differences between defenders. The CSV files and the page show the same tests."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from textsiege.reports.run_data import WORST_CASE, RunData
from textsiege.reports.stats.floor import is_at_floor
from textsiege.reports.stats.measures import Measure, measures_of
from textsiege.reports.stats.metrics import FAILURE_FLAGS, flags_of, seeds_of
from textsiege.reports.stats.outcomes import (
    clean_shares,
    predictions_by_set,
    right_groups,
    right_in,
    shares_in,
    survived,
)
from textsiege.reports.stats.paired import LEVEL, MAX_ROWS_WITH_ALL_PAIRS, Paired, holm

COLUMNS = ["measure", "on", "defender", "against", "points", "low", "high", "p", "p_holm", "flags"]

Outcomes = dict[str, np.ndarray]  # by defender


class Contrast(NamedTuple):
    defender: str
    against: str
    paired: Paired
    p_holm: float  # corrected over its family, on this measure

    @property
    def significant(self) -> bool:
        return self.p_holm <= LEVEL


def contrasts(run: RunData, results: pd.DataFrame) -> pd.DataFrame:
    return _table(results, _main_families(run, results))


def contrasts_by_edits(run: RunData, results: pd.DataFrame) -> pd.DataFrame:
    budgeted = (measure for measure in measures_of(run, results) if measure.budget)
    families = ((each.column, each.attack, contrasts_in(run, results, each)) for each in budgeted)
    return _table(results, families)


def contrasts_in(run: RunData, results: pd.DataFrame, measure: Measure) -> list[Contrast]:
    outcomes = {
        name: survived(run, name, measure.attack, measure.budget)
        for name in run.defender_titles
        if set(FAILURE_FLAGS).isdisjoint(flags_of(seeds := seeds_of(results, name, measure.attack)))
        and seeds["aua"].notna().all()
    }
    return _family(run, outcomes)


def baselines_first(run: RunData) -> list[str]:
    return sorted(run.defender_titles, key=lambda name: not _is_baseline(name))


def _is_baseline(name: str) -> bool:
    return name.lower().startswith("baseline")


def families_of(run: RunData) -> list[list[tuple[str, str]]]:
    """The pairs that are tested, in the families that Holm's correction covers.

    Many rows are parted by their baselines, so that a defence meets one that was trained like it.
    """
    order = baselines_first(run)
    if len(order) <= MAX_ROWS_WITH_ALL_PAIRS:
        return [list(combinations(order, 2))]

    def setup(name: str) -> tuple[object, ...]:
        return run.setups.get(name), run.manifest.defender(name).label_noise

    groups: dict[tuple[object, ...], list[str]] = {setup(order[0]): []}
    groups |= {setup(name): [] for name in filter(_is_baseline, order)}
    for name in order:
        groups.get(setup(name), groups[setup(order[0])]).append(name)
    return [_pairs(names) for names in (*groups.values(), [each[0] for each in groups.values()])]


def _pairs(names: list[str]) -> list[tuple[str, str]]:
    """Each against every earlier one, or only against the first if there are many."""
    if len(names) <= MAX_ROWS_WITH_ALL_PAIRS:
        return list(combinations(names, 2))
    return [(names[0], name) for name in names[1:]]


def _family(
    run: RunData, outcomes: Outcomes, paired: Callable[[np.ndarray, np.ndarray], Paired] = Paired
) -> list[Contrast]:
    found = []
    for wanted in families_of(run):
        pairs = [pair for pair in wanted if outcomes.keys() >= set(pair)]
        tests = [paired(outcomes[earlier], outcomes[later]) for earlier, later in pairs]
        adjusted = holm([test.p_value for test in tests])
        found += [
            Contrast(later, earlier, test, p_holm)
            for (earlier, later), test, p_holm in zip(pairs, tests, adjusted, strict=True)
        ]
    return found


Families = Iterator[tuple[str, str, list[Contrast]]]  # each with its measure, and what that is on


def _main_families(run: RunData, results: pd.DataFrame) -> Families:
    task = run.task
    for metric in task.shown | task.further:
        has_figure = results[metric].notna().groupby(results["defender"], sort=False).all()
        shares = {name: clean_shares(run, name, metric) for name in has_figure.index[has_figure]}
        yield metric, "", _family(run, shares, Paired.of_shares)
    for attack in (*run.attack_titles, WORST_CASE):
        yield "aua", attack, contrasts_in(run, results, Measure(attack))
    for test_set, scored in predictions_by_set(run).items():
        groups = {name: right_groups(run, name, test_set, seeds) for name, seeds in scored.items()}
        if grouped := {name: right for name, right in groups.items() if right is not None}:
            yield "group_accuracy", test_set, _family(run, grouped)
        if task.plain_metric:
            shares = {name: shares_in(seeds, task) for name, seeds in scored.items()}
            yield task.plain_metric, test_set, _family(run, shares, Paired.of_shares)
        else:
            yield (
                "accuracy",
                test_set,
                _family(run, {name: right_in(scored[name]) for name in scored}),
            )


def _table(results: pd.DataFrame, families: Families) -> pd.DataFrame:
    # The flag `floor` is about one measure, and not about a defender.
    flags = {
        name: {*flags_of(seeds_of(results, name, WORST_CASE))} - {"floor"}
        for name in results["defender"].unique()
    }
    rows = []
    for measure, on, family in families:
        for defender, against, test, p_holm in family:
            pair = results[
                results["defender"].isin((defender, against)) & (results["attack"] == on)
            ]
            is_floor = measure.startswith("aua") and is_at_floor(pair, measure)
            figures = test.points, *test.interval, f"{test.p_value:.3g}", f"{p_holm:.3g}"
            pair_flags = flags[defender] | flags[against] | ({"floor"} if is_floor else set())
            rows.append((measure, on, defender, against, *figures, ";".join(sorted(pair_flags))))
    return pd.DataFrame(rows, columns=COLUMNS)
