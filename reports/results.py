"""The table of results.csv, with its flags and each figure's summary over the seeds."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from textsiege.core.errors import plural
from textsiege.core.manifest import ModelEntry
from textsiege.core.records import OUTCOMES
from textsiege.core.text import one_line
from textsiege.reports.attack_figures import (
    EDIT_COLUMNS,
    RATE_COLUMNS,
    Row,
    attack_figures,
    search_figures,
    without_rates,
    worst_class_figures,
)
from textsiege.reports.diagnostics import defender_flags, masking_flags, search_flags
from textsiege.reports.flags import FAILURE_FLAGS, explain_flag, flags_for
from textsiege.reports.predictions import Shares, clean_figures, shares_in
from textsiege.reports.run_data import EDIT_BUDGETS, WORST_CASE, RunData

MISSING = "-"
# From a model's profile. The first are always columns, and the others only where a model has them.
TRAINING_COLUMNS = ["validation_loss", "perturbed_loss", "strength"]
FILTERING_COLUMNS = ["suspected", "filter_precision", "filter_recall"]
PROFILE_COLUMNS = [*TRAINING_COLUMNS, *FILTERING_COLUMNS, "parameters", "threshold"]
COLUMNS = [
    "dataset", "defender", "seed", "attack", "n", *OUTCOMES, *RATE_COLUMNS, "flags", "precision",
    "no_candidates", *EDIT_COLUMNS, "lucky", "labelled", *TRAINING_COLUMNS, *EDIT_BUDGETS,
]  # fmt: skip
NONDETERMINISTIC = ("randomised", "random", "batch")

FLOOR = 5.0  # in points. A measure is too near 0 to rank by if the best row is under it
SMALL_SAMPLE_FLOOR = 10.0  # applies where the best row has fewer than `MIN_SURVIVORS`
MIN_SURVIVORS = 20


class Measure(NamedTuple):
    """An Aua% that rows can be ranked by."""

    attack: str = WORST_CASE
    column: str = "aua"  # or one of `EDIT_BUDGETS`

    @property
    def budget(self) -> int | None:
        return EDIT_BUDGETS.get(self.column)

    def title(self, run: RunData) -> str:
        name = run.titles_with_worst_case("Worst-case")[self.attack]
        return run.task.metrics.under(name) + (
            f" within {plural(self.budget, 'word')}" if self.budget else ""
        )


@dataclass(frozen=True)
class SeedGroup:
    """The rows of a table that differ only in their seed."""

    rows: list[Row] = field(default_factory=list)

    def values(self, column: str) -> np.ndarray:
        return np.array([row.get(column) for row in self.rows], float)

    def mean(self, column: str) -> float:
        """NaN unless every seed has a value."""
        return float(self.values(column).mean()) if self.rows else math.nan

    def has(self, column: str) -> bool:
        return not math.isnan(self.mean(column))

    @property
    def flags(self) -> list[str]:
        return sorted({flag for row in self.rows for flag in row["flags"].split(";") if flag})

    def text(self, column: str, digits: int = 1) -> str:
        """The mean, with the standard deviation if there are several seeds."""
        if not self.has(column):
            return MISSING
        text = f"{self.mean(column):.{digits}f}"
        if len(self.rows) > 1:
            text += f" ± {self.values(column).std(ddof=1):.{digits}f}"
        if column == "worst_class_aua":
            classes = dict.fromkeys(one_line(row["worst_class"]) for row in self.rows)
            text += f" ({' or '.join(classes)})"
        if column == "aua" and self.has("aua_naive"):
            text += f" (naive {self.mean('aua_naive'):.1f})"
        return text

    def interval(self, column: str) -> str:
        if not self.has(column):
            return MISSING
        return f"{self.mean(f'{column}_low'):.1f} to {self.mean(f'{column}_high'):.1f}"


def group_seeds(table: pd.DataFrame, *columns: str) -> dict[tuple[Any, ...], SeedGroup]:
    """The rows by their values in these columns. Filtering a DataFrame for each figure is slow."""
    groups: dict[tuple[Any, ...], SeedGroup] = {}
    for row in table.to_dict("records"):
        groups.setdefault(tuple(row[column] for column in columns), SeedGroup()).rows.append(row)
    return groups


class ResultsTable:
    """A run's figures and flags: a row for each model under each attack and the worst case."""

    def __init__(self, run: RunData) -> None:
        self.run = run
        self.flags = flags_for(run.task)
        self._shares: dict[str, list[Shares]] = defaultdict(list)  # by defender, then by seed
        rows: list[Row] = []
        for model in run.manifest.models:
            shares = shares_in(run.predictions[model.predictions], run.task_of(model))
            self._shares[model.defender].append(shares)
            rows += _model_rows(run, model, shares)

        metrics = [
            name + end
            for name in run.task.metrics.of_kind("main", "further")
            for end in ("", "_low", "_high")
        ]
        floats = [*RATE_COLUMNS, *EDIT_COLUMNS, *TRAINING_COLUMNS, *EDIT_BUDGETS, *metrics]
        types = dict.fromkeys(floats, "float")
        types |= dict.fromkeys(("no_candidates", "lucky", "labelled"), "Int64")
        columns = dict.fromkeys([*COLUMNS, *metrics, *(name for row in rows for name in row)])
        self.table = pd.DataFrame(rows, columns=list(columns)).astype(types)
        by_cell = self.table.groupby(["defender", "attack"])
        self._means = by_cell[["aua", *EDIT_BUDGETS]].mean().to_dict("index")

        self._add_board_flags(rows, metrics)
        self.table["flags"] = [";".join(sorted(row["flags"])) for row in rows]
        self.rows: list[Row] = self.table.to_dict("records")
        self._seeds = group_seeds(self.table, "defender", "attack")

    def _add_board_flags(self, rows: list[Row], metrics: list[str]) -> None:
        """Add the flags that depend on the other rows."""

        def trusted() -> list[str]:
            unranked = {row["defender"] for row in rows if self._unranking(row)}
            return [name for name in self.run.defender_titles if name not in unranked]

        clean = self.table.groupby("defender")[metrics].mean().to_dict("index")
        flagged = self.run.task.metrics.board_flags({name: clean[name] for name in trusted()})
        for row in rows:
            if row["defender"] in flagged:
                row["flags"].add(flagged[row["defender"]])
        constant = [row for row in rows if "constant" in row["flags"]]
        for row in rows:  # or the worse rows would look the sounder
            if any(
                c["attack"] == row["attack"] and c["aua"] >= row.get("aua", 101) for c in constant
            ):
                row["flags"].add("constant")
        self.trusted = trusted()  # the defenders that may be ranked
        at_floor = set(filter(self.is_at_floor, map(Measure, self.run.titles_with_worst_case())))
        for row in rows:
            if Measure(row["attack"]) in at_floor:
                row["flags"].add("floor")

    def _unranking(self, row: Row) -> bool:
        return row["attack"] == WORST_CASE and any(map(self.excludes_from_ranking, row["flags"]))

    def excludes_from_ranking(self, flag: str) -> bool:
        return flag in self.flags and self.flags[flag].excludes_from_ranking

    def seeds(self, defender: str, attack: str = WORST_CASE) -> SeedGroup:
        return self._seeds.get((defender, attack), SeedGroup())

    def text(self, defender: str, column: str, attack: str = WORST_CASE) -> str:
        """A figure as every table shows it."""
        digits = 2 if column in self.run.task.metrics.of_kind("main") else 1
        is_count = column in ("suspected", "parameters")
        return self.seeds(defender, attack).text(column, 0 if is_count else digits)

    def has(self, column: str) -> bool:
        return column in self.table and bool(self.table[column].notna().any())

    def row_flags(self, defender: str) -> list[str]:
        """All of a defender's flags. "floor" is left out, since it is about a measure."""
        return [flag for flag in self.seeds(defender).flags if flag != "floor"]

    def flag_note(self, flag: str, defender: str) -> str:
        return explain_flag(flag, defender, self.run, others_learn=bool(self.trusted))

    @property
    def failures(self) -> list[tuple[Row, list[str]]]:
        """The rows that must be run again, each with the flags that say why."""
        found = ((row, FAILURE_FLAGS.intersection(row["flags"].split(";"))) for row in self.rows)
        return [(row, sorted(flags)) for row, flags in found if flags]

    def shares(self, defender: str, metric: str) -> np.ndarray:
        """A clean metric's (part, whole) for each seed and test example."""
        return np.array([shares[metric] for shares in self._shares[defender]])

    def is_at_floor(self, measure: Measure, among: Iterable[str] | None = None) -> bool:
        """Whether even the best of these defenders (by default the trusted ones) is near 0."""
        names = self.trusted if among is None else among
        means = (self._means[name, measure.attack][measure.column] for name in names)
        best = max((mean for mean in means if not math.isnan(mean)), default=math.inf)
        is_few = best / 100 * len(self.run.manifest.data.sample) < MIN_SURVIVORS
        return best < (SMALL_SAMPLE_FLOOR if is_few else FLOOR)

    @cached_property
    def measures(self) -> list[Measure]:
        """The worst case first, and the widest budget first. Budgets with no effect are omitted."""
        measures = []
        for attack in (WORST_CASE, *self.run.attack_titles):
            rows = SeedGroup([row for row in self.rows if row["attack"] == attack])
            aua = rows.values("aua").round(9)
            binding = [name for name in EDIT_BUDGETS if (rows.values(name).round(9) > aua).any()]
            measures += [Measure(attack, column) for column in ("aua", *reversed(binding))]
        return measures

    @property
    def leading_measure(self) -> Measure:
        """The worst case, within the widest budget that lifts it off the floor if it needs one."""
        worst_cases = (measure for measure in self.measures if measure.attack == WORST_CASE)
        return next((each for each in worst_cases if not self.is_at_floor(each)), Measure())


def _model_rows(run: RunData, model: ModelEntry, shares: Shares) -> Iterator[Row]:
    """A row for each attack and one for the worst case, with their flags as sets."""
    manifest, task, profile = run.manifest, run.task_of(model), run.profile_of(model)
    clean = clean_figures(run.predictions[model.predictions], task, shares)
    shared: Row = {"dataset": manifest.data.name, "defender": model.defender, "seed": model.seed}
    shared |= {"precision": manifest.precision_of(model.defender)} | clean
    shared |= {name: profile[name] for name in PROFILE_COLUMNS if profile.get(name) is not None}
    right = run.right_in_sample(model)
    cells = manifest.cells_of(model)
    finished = {cell.attack: records for cell in cells if (records := run.finished_records(cell))}
    masking = masking_flags(manifest, finished)
    of_defender = defender_flags(run, model, clean)
    of_any_attack: set[str] = set()

    for cell in cells:
        attack = manifest.attack(cell.attack)
        row, flags = attack_figures([run.sample_records(cell)], right, task)
        flags.update(cell.seen)
        if records := finished.get(cell.attack, []):
            row |= search_figures(records)
            flags |= search_flags(records)
        if cell.attack in masking:
            flags.add(masking[cell.attack])
        if attack.misses_most_words:
            row.pop("aua_word", None)
            flags.add("no-edits")
        if why := run.why_no_figure(model, cell):
            row = without_rates(row)
            flags = flags - {"constant", "uneditable", "few-candidates"} | {why}
        if attack.is_exhaustive and not of_defender.isdisjoint(NONDETERMINISTIC):
            flags.add("inexact")
        of_any_attack |= flags - {"constant"}  # that one is about a single figure
        if not attack.is_adaptive:
            flags.add("not-adaptive")
        yield shared | row | {"attack": cell.attack, "flags": flags | of_defender}

    samples = [run.sample_records(cell) for cell in run.cells_in(model, WORST_CASE)]
    row, flags = attack_figures(samples, right, task)
    if not run.has_figure(model, WORST_CASE):
        row, flags = without_rates(row), flags - {"constant"}
    elif "aua" in row:
        row |= worst_class_figures(run, model)
    if not any(attack.is_adaptive for attack in manifest.attacks):
        flags.add("not-adaptive")
    yield shared | row | {"attack": WORST_CASE, "flags": flags | of_any_attack | of_defender}


def results_table(run: RunData) -> pd.DataFrame:
    return ResultsTable(run).table
