"""The paired differences between a board's defenders, and the ranking that they support."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from textsiege.reports.attack_figures import survival
from textsiege.reports.breakdowns import GROUP_ACCURACY, predictions_by_set
from textsiege.reports.flags import FAILURE_FLAGS
from textsiege.reports.predictions import shares_in
from textsiege.reports.results import Measure, ResultsTable
from textsiege.reports.run_data import RunData
from textsiege.reports.significance import LEVEL, Paired, holm

COLUMNS = ["measure", "on", "defender", "against", "points", "low", "high", "p", "p_holm", "flags"]
MAX_ROWS_WITH_ALL_PAIRS = 12  # with more rows, only some of the pairs are tested


class Contrast(NamedTuple):
    defender: str
    against: str
    paired: Paired
    p_holm: float  # corrected over its family, on this measure

    @property
    def significant(self) -> bool:
        return self.p_holm <= LEVEL


Tested = tuple[str, str, list[Contrast]]  # with the measure, and its attack or test set


@dataclass(frozen=True)
class Ranking:
    ranks: dict[str, int | None]  # in the order to show; None for a figure that cannot be trusted
    contrasts: list[Contrast]
    is_at_floor: bool
    noise: dict[str, float]  # only rows with the same label noise are ranked together

    @cached_property
    def _wins(self) -> set[tuple[str, str]]:
        return {
            (each.defender, each.against)
            if each.paired.points > 0
            else (each.against, each.defender)
            for each in self.contrasts
            if each.significant
        }

    def beaten_by(self, name: str) -> list[str]:
        """The ranked rows that this one is significantly above."""
        alike = (other for other in self.ranks if self.noise[other] == self.noise[name])
        ranked = [other for other in alike if self.ranks[other]]
        return [other for other in ranked if self.ranks[name] and (name, other) in self._wins]


def rank(results: ResultsTable, measure: Measure) -> Ranking:
    run = results.run
    seeds = {name: results.seeds(name, measure.attack) for name in run.defender_titles}
    means = {
        name: (*np.nan_to_num([own.mean(measure.column), own.mean("clean")], nan=-1).round(9),)
        for name, own in seeds.items()
    }
    is_at_floor = results.is_at_floor(measure)
    order = list(means)
    if not is_at_floor:  # at the floor, even an order would suggest a ranking
        order.sort(key=means.__getitem__, reverse=True)
    noise = {name: run.manifest.defender(name).label_noise for name in order}
    order.sort(key=noise.__getitem__)
    rankable = [] if is_at_floor else results.trusted
    ranked = [name for name in order if name in rankable and means[name][0] >= 0]
    ranks: dict[str, int | None] = {
        name: 1 + sum(noise[n] == noise[name] and means[n][0] > means[name][0] for n in ranked)
        for name in ranked
    }
    ranks |= {name: None for name in order if name not in ranks}
    outcomes = {
        name: survival(run, run.manifest.models_of(name), measure.attack, measure.budget)
        for name, own in seeds.items()
        if own.has("aua") and FAILURE_FLAGS.isdisjoint(own.flags)
    }
    return Ranking(ranks, _test_pairs(run, outcomes), is_at_floor, noise)


def clean_contrasts(results: ResultsTable) -> Iterator[Tested]:
    run = results.run
    for metric in run.task.metrics.of_kind("main", "further"):
        scored = (name for name in run.defender_titles if results.seeds(name).has(metric))
        shares = {name: results.shares(name, metric) for name in scored}
        yield metric, "", _test_pairs(run, shares, Paired.of_shares)


def set_contrasts(run: RunData) -> Iterator[Tested]:
    for test_set, scored in predictions_by_set(run).items():
        groups = {name: own.right_groups for name, own in scored.items() if own.group_sizes}
        yield GROUP_ACCURACY, test_set, _test_pairs(run, groups)
        if score := run.task.metrics.score_name:
            shares = {
                name: np.array([shares_in(table, run.task)["clean"] for table in own.seeds])
                for name, own in scored.items()
            }
            yield score, test_set, _test_pairs(run, shares, Paired.of_shares)
        else:
            right = {name: own.right for name, own in scored.items()}
            yield "accuracy", test_set, _test_pairs(run, right)


def differences_table(results: ResultsTable, tested: Iterable[Tested]) -> pd.DataFrame:
    flags = {name: set(results.row_flags(name)) for name in results.run.defender_titles}
    rows = []
    for measure, on, contrasts in tested:
        for defender, against, test, p_holm in contrasts:
            pair = defender, against
            pair_flags = flags[defender] | flags[against]
            if measure.startswith("aua") and results.is_at_floor(Measure(on, measure), pair):
                pair_flags.add("floor")
            figures = test.points, *test.interval, f"{test.p_value:.3g}", f"{p_holm:.3g}"
            rows.append((measure, on, *pair, *figures, ";".join(sorted(pair_flags))))
    return pd.DataFrame(rows, columns=COLUMNS)


def _test_pairs(
    run: RunData,
    outcomes: dict[str, np.ndarray],
    paired: Callable[[np.ndarray, np.ndarray], Paired] = Paired,
) -> list[Contrast]:
    """Test those pairs of each family that both have outcomes."""
    contrasts = []
    for family in _families(run):
        pairs = [pair for pair in family if outcomes.keys() >= set(pair)]
        tests = [paired(outcomes[earlier], outcomes[later]) for earlier, later in pairs]
        adjusted = holm([test.p_value for test in tests])
        contrasts += [
            Contrast(later, earlier, test, p_holm)
            for (earlier, later), test, p_holm in zip(pairs, tests, adjusted, strict=True)
        ]
    return contrasts


def baselines_first(run: RunData) -> list[str]:
    return sorted(run.defender_titles, key=lambda name: not _is_baseline(name))


def _is_baseline(name: str) -> bool:
    return name.lower().startswith("baseline")


def _families(run: RunData) -> list[list[tuple[str, str]]]:
    """The pairs that are tested, in the families that Holm's correction covers.

    Many rows are grouped by baseline, so that a defence is tested against one trained like it.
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
