"""The paired differences between a board's defenders, and the ranking that they support."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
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

COLUMNS = [
    "measure",
    "on",
    "defender",
    "against",
    "points",
    "low",
    "high",
    "p",
    "p_holm",
    "flags",
    "planned",
]
MAX_ROWS_WITH_ALL_PAIRS = 12  # with more rows, only some of the pairs are tested

Pair = tuple[str, str]  # a defender, after the one that it is compared with


class Contrast(NamedTuple):
    defender: str
    against: str
    paired: Paired
    p_holm: float  # on this measure: over its family's planned pairs if it is one, or else over all
    is_planned: bool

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
        for defender, against, test, p_holm, is_planned in contrasts:
            pair = defender, against
            pair_flags = flags[defender] | flags[against]
            if measure.startswith("aua") and results.is_at_floor(Measure(on, measure), pair):
                pair_flags.add("floor")
            figures = test.points, *test.interval, f"{test.p_value:.3g}", f"{p_holm:.3g}"
            rows.append((measure, on, *pair, *figures, ";".join(sorted(pair_flags)), is_planned))
    return pd.DataFrame(rows, columns=COLUMNS)


def _test_pairs(
    run: RunData,
    outcomes: dict[str, np.ndarray],
    paired: Callable[[np.ndarray, np.ndarray], Paired] = Paired,
) -> list[Contrast]:
    """Test those pairs of each family that both have outcomes."""
    setups = {name: _setup(run, name) for name in outcomes if run.manifest.is_trained(name)}
    seeds_by_setup: dict[Hashable, np.ndarray] = {}
    for name in baselines_first(setups):
        if len(own := outcomes[name]) > 1:
            seeds_by_setup.setdefault(setups[name], paired(own, own).before.mean(axis=1))

    def test(first: str, second: str) -> Paired:
        """Two rows must not differ more surely for having fewer seeds than the others."""
        found = paired(outcomes[first], outcomes[second])
        if len(found.before) == len(found.after) > 1:
            return replace(found, shares_weights=_share_weights(run, first, second))
        if len(found.before) == len(found.after) == 1 and setups.get(first) == setups.get(second):
            return replace(found, usual_seeds=seeds_by_setup.get(setups.get(first)))
        return found

    contrasts = []
    for family in _families(run):
        tests = {pair: test(*pair) for pair in family if outcomes.keys() >= set(pair)}
        planned = [pair for pair in tests if family[pair]]
        adjusted: dict[Pair, float] = {}
        for pairs in (tests, planned):
            adjusted |= zip(pairs, holm([tests[pair].p_value for pair in pairs]), strict=True)
        contrasts += [
            Contrast(*pair[::-1], tests[pair], adjusted[pair], family[pair]) for pair in tests
        ]
    return contrasts


def baselines_first(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: not is_baseline(name))


def is_baseline(name: str) -> bool:
    return name.lower().startswith("baseline")


def _setup(run: RunData, name: str) -> Hashable:
    return run.setups.get(name), run.manifest.defender(name).label_noise


def _share_weights(run: RunData, first: str, second: str) -> bool:
    """Whether, in each seed, the second is a filter or a prefix on the first's trained model."""
    seeds, weights, kinds = [], [], []
    for name in (first, second):
        models = run.manifest.models_of(name)
        seeds.append([model.seed for model in models])
        weights.append([model.weights_key for model in models])
        kinds.append(run.manifest.defender_table(name)["kind"])
    is_prefix = kinds[0] == "baseline" and kinds[1] in ("stabilizer", "stabilizer-transfer")
    is_alike = _setup(run, first) == _setup(run, second)
    return seeds[0] == seeds[1] and (weights[0] == weights[1] or (is_prefix and is_alike))


def _families(run: RunData) -> list[dict[Pair, bool]]:
    """The pairs that are tested, in the families that Holm's correction covers."""
    setups = {name: _setup(run, name) for name in run.defender_titles}
    return comparisons(setups, {each.name: each.against for each in run.manifest.defenders})


def comparisons(
    setups: Mapping[str, Hashable], against: Mapping[str, Sequence[str]]
) -> list[dict[Pair, bool]]:
    """Families of pairs, each with whether it is planned. `setups` tells which are trained alike.

    A defender's planned pairs are with those that it names, or else with its own baseline.
    """
    order = baselines_first(setups)
    groups: dict[Hashable, list[str]] = {setups[order[0]]: []}
    groups |= {setups[name]: [] for name in filter(is_baseline, order)}
    for name in order:
        groups.get(setups[name], groups[setups[order[0]]]).append(name)
    planned: dict[Pair, None] = {}
    for first, *others in groups.values():
        for name in (first, *others):
            default = [first] if name != first and is_baseline(first) else []
            for other in [each for each in against.get(name, ()) if each in setups] or default:
                earlier, later = sorted((name, other), key=order.index)
                planned[earlier, later] = None

    def family(names: list[str], further: Iterable[Pair] = ()) -> dict[Pair, bool]:
        has_few = len(names) <= MAX_ROWS_WITH_ALL_PAIRS
        pairs = [*(combinations(names, 2) if has_few else product(names[:1], names[1:])), *further]
        has_none = planned.keys().isdisjoint(pairs)  # then no pair has a better claim than another
        return {pair: has_none or pair in planned for pair in pairs}

    # Each baseline's rows are a study, whose verdicts must not depend on the board's other rows.
    parts = [family(names, (p for p in planned if {*p} <= {*names})) for names in groups.values()]
    firsts = [names[0] for names in groups.values()]
    across = family(order if len(order) <= MAX_ROWS_WITH_ALL_PAIRS else firsts, planned)
    within = {pair for part in parts for pair in part}
    return [*parts, {pair: across[pair] for pair in across if pair not in within}]
