"""Pair two runs example by example, and decide whether the new one is worse."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

from msgspec import structs

from textsiege.core.errors import UsageError, choices
from textsiege.reports.attack_figures import imbalanced_classes, survival
from textsiege.reports.boards import make_boards
from textsiege.reports.comparability import attack_identities, differences
from textsiege.reports.results import Measure, ResultsTable
from textsiege.reports.run_data import WORST_CASE, RunData
from textsiege.reports.significance import LEVEL, Paired, holm

GateVerdict = Literal["regression", "unclear", "improvement", "ok"]
SMALL_COST = 2  # in points
MASKING_FLAGS = {"coarse", "labels-win"}  # the scores mislead a search


@dataclass(frozen=True)
class Change:
    base_defender: str
    defender: str
    metric: str
    attacks: tuple[str, str] | None  # the attack's name in each run; None for a clean metric
    paired: Paired
    p_value: float = 1.0  # with Holm's correction over the whole table
    verdict: GateVerdict = "ok"
    # Then `paired` is of what avoids the cost, so that a fall is always bad.
    lower_is_better: bool = False


@dataclass(frozen=True)
class Comparison:
    base: ResultsTable
    new: ResultsTable
    changes: list[Change]
    max_drop: float
    strict: bool
    min_aua: float | None = None

    @property
    def too_low(self) -> dict[str, float]:
        """The worst case of each new defender that is under `min_aua`."""
        worst = {each.defender: self.new.seeds(each.defender).mean("aua") for each in self.changes}
        return {
            name: aua
            for name, aua in worst.items()
            if self.min_aua and round(aua, 9) < self.min_aua
        }

    def fails(self, change: Change) -> bool:
        return change.verdict == "regression" or (self.strict and change.verdict == "unclear")

    @property
    def failed(self) -> bool:
        return bool(self.too_low) or any(map(self.fails, self.changes))


def shared_board(base: list[RunData], new: list[RunData]) -> tuple[RunData, RunData]:
    """Each side as one run. Of result files, that is the one board which both sides have."""
    pairs = list(product(make_boards(base), make_boards(new)))
    shared = [
        (ours, theirs) for ours, theirs in pairs if not differences(ours.merged, theirs.merged)
    ]
    if len(shared) > 1:
        raise UsageError(
            f"they share {len(shared)} boards. Name one result file, or a folder of one board's.",
            code="several-boards",
        )
    ours, theirs = (shared or pairs)[0]
    return ours.merged, theirs.merged


def only_row(run: RunData, name: str | None) -> RunData:
    """The run with just this defender, if one is named."""
    manifest = run.manifest
    if name is None:
        return run
    if name not in run.defender_titles:
        raise UsageError(
            f'there is no row "{name}". {choices(name, run.defender_titles)}', "defender-missing"
        )
    models = manifest.models_of(name)
    cells = [cell for model in models for cell in manifest.cells_of(model)]
    own = structs.replace(manifest, defenders=[manifest.defender(name)], models=models, cells=cells)
    return replace(run, manifest=own, profiles={m.predictions: run.profile_of(m) for m in models})


def compare(
    base: RunData, new: RunData, max_drop: float, strict: bool = False, min_aua: float | None = None
) -> Comparison:
    if reasons := differences(base, new):
        raise UsageError(
            f"{'; '.join(reasons)}. Run both with the same data, sample, attacks and threat model.",
            code="runs-differ",
        )
    pairs = _defender_pairs(base, new)
    before, after = ResultsTable(base), ResultsTable(new)
    _refuse_unfinished("BASE", before, set(pairs))
    _refuse_unfinished("NEW", after, set(pairs.values()))
    changes = [
        change
        for pair in pairs.items()
        for change in (*_clean_changes(before, after, *pair), *_attack_changes(base, new, *pair))
    ]
    # Behind newly masked scores, a rise under attack proves nothing.
    masking = _masking(after) - {pairs.get(name) for name in _masking(before)}
    allowances = [_allowance(change, max_drop) for change in changes]
    for index, (p_value, verdict) in enumerate(judge([c.paired for c in changes], allowances)):
        change = changes[index]
        is_masked = verdict == "improvement" and change.attacks and change.defender in masking
        changes[index] = replace(change, p_value=p_value, verdict="ok" if is_masked else verdict)
    return Comparison(before, after, changes, max_drop, strict, min_aua)


def _masking(results: ResultsTable) -> set[str]:
    names = results.run.defender_titles
    return {name for name in names if not MASKING_FLAGS.isdisjoint(results.row_flags(name))}


def _allowance(change: Change, max_drop: float) -> float:
    """One point more would double a detector's false positives, so a small cost gets less."""
    cost = 100 * (1 - float(change.paired.before.mean()))
    return max_drop * min(1, cost / SMALL_COST) if change.lower_is_better else max_drop


def judge(table: list[Paired], max_drop: float | list[float]) -> list[tuple[float, GateVerdict]]:
    """Each row's p-value after Holm's correction, with its verdict."""
    judged: list[tuple[float, GateVerdict]] = []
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
        raise UsageError(
            f"NEW has no defender called {', '.join(absent)}; it has {', '.join(after)}. Give them "
            "the same names in both runs, or compare runs of one defender each.",
            code="defender-missing",
        )
    return {name: name for name in before}


def _refuse_unfinished(role: str, results: ResultsTable, defenders: set[str]) -> None:
    for row, flags in results.failures:
        if row["defender"] in defenders:
            raise UsageError(
                f"in {role}, {row['defender']} (seed {row['seed']}) under {row['attack']} is "
                f"{' and '.join(flags)}. Run it again, with --retry-errors.",
                code="run-unfinished",
            )
    models = [model for model in results.run.manifest.models if model.defender in defenders]
    if any(results.run.predictions[model.predictions].empty for model in models):
        raise UsageError(
            f"{role} lacks its clean predictions. Run it again.", code="run-unfinished"
        )


def _clean_changes(
    base: ResultsTable, new: ResultsTable, before: str, after: str
) -> Iterator[Change]:
    for name, metric in new.run.task.metrics.of_kind("main").items():
        sides = [base.shares(before, name), new.shares(after, name)]
        if not sides[0][..., 1].any():
            raise UsageError(
                f"the test data gives no {metric.title}. Add the examples that it lacks.",
                code="no-figure",
            )
        for side in sides if metric.lower_is_better else ():
            side[..., 0] = side[..., 1] - side[..., 0]
        paired = Paired.of_shares(*sides)
        yield Change(
            before, after, metric.title, None, paired, lower_is_better=metric.lower_is_better
        )


def _attack_changes(base: RunData, new: RunData, before: str, after: str) -> list[Change]:
    old_models, new_models = base.manifest.models_of(before), new.manifest.models_of(after)

    def paired(names: tuple[str, str]) -> Paired:
        return Paired(survival(base, old_models, names[0]), survival(new, new_models, names[1]))

    in_base = {identity: name for name, identity in attack_identities(base).items()}
    in_new = {identity: name for name, identity in attack_identities(new).items()}
    metrics = [
        (Measure(name).title(new), (in_base[identity], name)) for identity, name in in_new.items()
    ]
    worst_case = WORST_CASE, WORST_CASE
    if len(metrics) > 1:  # with one attack, the worst case would be the same test again
        metrics.append((Measure().title(new), worst_case))
    changes = []
    for metric, names in metrics:
        if not all(base.has_figure(model, names[0]) for model in old_models):
            continue
        # Its failed searches would pass for robustness in the worst case.
        if not all(new.has_figure(model, names[1]) for model in new_models):
            raise UsageError(
                f"{after} has no {metric} in NEW, and has one in BASE. NEW's report says why, and "
                "which attacks can judge it.",
                code="no-figure",
            )
        changes.append(Change(before, after, metric, names, paired(names)))
    if not changes:
        raise UsageError(
            "no attack has a figure in both runs. Their reports say why.", code="no-figure"
        )
    # Where the classes are unequal, the least robust class of each run is tested too.
    masks = imbalanced_classes(new, new_models[0])
    whole = paired(worst_case)
    sides = whole.before, whole.after
    worst = (min(masks, key=lambda name: side[:, masks[name]].mean()) for side in sides if masks)
    for name in dict.fromkeys(worst):
        of_class = Paired(*(side[:, masks[name]] for side in sides))
        changes.append(Change(before, after, f'Worst class "{name}" Aua%', worst_case, of_class))
    return changes
