"""Pair two runs example by example, and decide whether the new one is worse."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

import numpy as np

from textsiege.reports.boards import make_boards
from textsiege.reports.comparability import attack_identities, differences
from textsiege.reports.run_data import WORST_CASE, RunData
from textsiege.reports.stats.metrics import FAILURE_FLAGS, results_table
from textsiege.reports.stats.outcomes import clean_shares, survived
from textsiege.reports.stats.paired import LEVEL, Paired, holm
from textsiege.reports.stats.worst_class import classes_in_sample

Verdict = Literal["regression", "unclear", "improvement", "ok"]
SMALL_COST = 2  # in points


class NotComparable(ValueError):
    """Two runs cannot be compared. The message says why, and what to do."""


@dataclass(frozen=True)
class Change:
    base_defender: str
    defender: str
    metric: str
    attacks: tuple[str, str] | None  # the attack's name in each run; None for a clean metric
    paired: Paired
    p_value: float = 1.0  # with Holm's correction over the whole table
    verdict: Verdict = "ok"
    is_cost: bool = False  # then `paired` is of what avoids the cost, so that a fall is always bad


@dataclass(frozen=True)
class Comparison:
    base: RunData
    new: RunData
    changes: list[Change]
    max_drop: float
    strict: bool

    def fails(self, change: Change) -> bool:
        return change.verdict == "regression" or (self.strict and change.verdict == "unclear")

    @property
    def failed(self) -> bool:
        return any(map(self.fails, self.changes))


def shared_board(base: list[RunData], new: list[RunData]) -> tuple[RunData, RunData]:
    """Each side as one run. Of result files, that is the one board which both sides have."""
    pairs = list(product(make_boards(base), make_boards(new)))
    shared = [
        (ours, theirs) for ours, theirs in pairs if not differences(ours.merged, theirs.merged)
    ]
    if len(shared) > 1:
        raise NotComparable(
            f"they share {len(shared)} boards. Name one result file, or a folder of one board's."
        )
    ours, theirs = (shared or pairs)[0]
    return ours.merged, theirs.merged


def compare(base: RunData, new: RunData, max_drop: float, strict: bool = False) -> Comparison:
    if reasons := differences(base, new):
        raise NotComparable(
            f"{'; '.join(reasons)}. Run both with the same data, sample, attacks and threat model."
        )
    pairs = _defender_pairs(base, new)
    for role, run, names in (("BASE", base, pairs.keys()), ("NEW", new, pairs.values())):
        _refuse_unfinished(role, run, set(names))
    changes = [change for pair in pairs.items() for change in _changes(base, new, *pair)]
    allowances = [_allowance(change, max_drop) for change in changes]
    judged = judge([change.paired for change in changes], allowances)
    changes = [
        replace(change, p_value=p_value, verdict=verdict)
        for change, (p_value, verdict) in zip(changes, judged, strict=True)
    ]
    hiding = _hiding(new) - {pairs.get(name) for name in _hiding(base)}
    changes = [
        replace(change, verdict="ok")
        if change.verdict == "improvement" and change.attacks and change.defender in hiding
        else change
        for change in changes
    ]
    return Comparison(base, new, changes, max_drop, strict)


def _hiding(run: RunData) -> set[str]:
    """The defenders whose scores mislead a search, so that a rise under attack proves nothing."""
    table = results_table(run)
    return set(table["defender"][table["flags"].str.contains("coarse|labels-win")])


def _allowance(change: Change, max_drop: float) -> float:
    """One point more would double a detector's false positives, so a small cost gets less."""
    cost = 100 * (1 - float(change.paired.before.mean()))
    return max_drop * min(1, cost / SMALL_COST) if change.is_cost else max_drop


def judge(table: list[Paired], max_drop: float | list[float]) -> list[tuple[float, Verdict]]:
    """Each row's p-value after Holm's correction, with its verdict."""
    judged: list[tuple[float, Verdict]] = []
    allowances = max_drop if isinstance(max_drop, list) else [max_drop] * len(table)
    p_values = holm([row.p_value for row in table])
    for paired, p_value, allowance in zip(table, p_values, allowances, strict=True):
        if paired.points < -allowance:
            judged.append((p_value, "regression" if p_value <= LEVEL else "unclear"))
        else:
            better = paired.points > 0 and p_value <= LEVEL
            judged.append((p_value, "improvement" if better else "ok"))
    return judged


def _defender_pairs(base: RunData, new: RunData) -> dict[str, str]:
    before, after = list(base.defender_titles), list(new.defender_titles)
    if len(before) == len(after) == 1:
        return {before[0]: after[0]}
    if absent := [name for name in before if name not in after]:
        raise NotComparable(
            f"NEW has no defender called {', '.join(absent)}; it has {', '.join(after)}. Give them "
            "the same names in both runs, or compare runs of one defender each."
        )
    return {name: name for name in before}


def _refuse_unfinished(role: str, run: RunData, defenders: set[str]) -> None:
    for row in results_table(run).itertuples():
        flags = [flag for flag in row.flags.split(";") if flag in FAILURE_FLAGS]
        if flags and row.defender in defenders:
            raise NotComparable(
                f"in {role}, {row.defender} (seed {row.seed}) under {row.attack} is "
                f"{' and '.join(flags)}. Run it again, with --retry-errors."
            )
    models = [model for model in run.manifest.models if model.defender in defenders]
    if any(run.predictions[model.predictions].empty for model in models):
        raise NotComparable(f"{role} lacks its clean predictions. Run it again.")


def _changes(base: RunData, new: RunData, before: str, after: str) -> list[Change]:
    in_base = {identity: name for name, identity in attack_identities(base).items()}
    in_new = {identity: name for name, identity in attack_identities(new).items()}
    metrics = [
        (f"{new.attack_titles[name]} Aua%", (in_base[identity], name))
        for identity, name in in_new.items()
    ]
    if len(metrics) > 1:  # with one attack, the worst case would be the same test again
        metrics.append(("Worst-case Aua%", (WORST_CASE, WORST_CASE)))
    changes = []
    for name, (title, is_cost) in new.task.shown.items():
        sides = [clean_shares(base, before, name), clean_shares(new, after, name)]
        if not sides[0][..., 1].any():
            raise NotComparable(f"the test data gives no {title}. Add the examples that it lacks.")
        for side in sides if is_cost else ():
            side[..., 0] = side[..., 1] - side[..., 0]
        changes.append(
            Change(before, after, title, None, Paired.of_shares(*sides), is_cost=is_cost)
        )
    rows = (base, before), (new, after)
    for metric, names in metrics:
        had, has = (_has_figure(*row, name) for row, name in zip(rows, names, strict=True))
        if had and not has:  # its failures would count as standing in the worst case
            raise NotComparable(
                f"{after} has no {metric} in NEW, and has one in BASE. NEW's report says why, and "
                "which attacks can judge it."
            )
        if had:
            paired = Paired(survived(base, before, names[0]), survived(new, after, names[1]))
            changes.append(Change(before, after, metric, names, paired))
    if not any(change.attacks for change in changes):
        raise NotComparable("no attack has a figure in both runs. Their reports say why.")
    return changes + _worst_class_changes(base, new, before, after)


def _has_figure(run: RunData, defender: str, attack: str) -> bool:
    return all(run.has_figure(model, attack) for model in run.manifest.models_of(defender))


def _worst_class_changes(base: RunData, new: RunData, before: str, after: str) -> list[Change]:
    """Where the classes are unequal, the one that stands least in either run."""
    sample = np.array(sorted(new.manifest.data.sample))
    members = classes_in_sample(new, new.manifest.models_of(after)[0])
    own = {name: np.isin(sample, examples) for name, examples in sorted(members.items())}
    sides = survived(base, before, WORST_CASE), survived(new, after, WORST_CASE)
    worst = (min(own, key=lambda name: side[:, own[name]].mean()) for side in sides if own)
    return [
        Change(
            before,
            after,
            f'Worst class "{name}" Aua%',
            (WORST_CASE, WORST_CASE),
            Paired(*(side[:, own[name]] for side in sides)),
        )
        for name in dict.fromkeys(worst)
    ]
