"""The figures under attack that a board can be ranked by."""

from typing import NamedTuple

import pandas as pd

from textsiege.reports.run_data import EDIT_BUDGETS, WORST_CASE, RunData
from textsiege.reports.stats.floor import is_at_floor
from textsiege.reports.stats.metrics import trusted_rows


class Measure(NamedTuple):
    attack: str = WORST_CASE
    column: str = "aua"  # of results.csv

    @property
    def budget(self) -> int | None:
        return EDIT_BUDGETS.get(self.column)

    def title(self, run: RunData) -> str:
        name = "Worst-case" if self.attack == WORST_CASE else run.attack_titles[self.attack]
        return f"{name} Aua%" + (f" within {words(self.budget)}" if self.budget else "")

    def is_at_floor(self, results: pd.DataFrame) -> bool:
        rows = trusted_rows(results)
        return is_at_floor(rows[rows["attack"] == self.attack], self.column)


def words(count: int) -> str:
    return f"{count} word{'s' if count > 1 else ''}"


def measures_of(run: RunData, results: pd.DataFrame) -> list[Measure]:
    """The worst case first, and the widest budget first. One that binds no success is left out."""
    measures = []
    for attack in (WORST_CASE, *run.attack_titles):
        rows = results[results["attack"] == attack].round(9)
        binding = [name for name in EDIT_BUDGETS if (rows[name] > rows["aua"]).any()]
        measures += [Measure(attack, column) for column in ("aua", *reversed(binding))]
    return measures


def leading_measure(run: RunData, results: pd.DataFrame) -> Measure:
    """The worst case, within the widest budget that lifts it off the floor if it needs one."""
    worst_cases = [each for each in measures_of(run, results) if each.attack == WORST_CASE]
    return next((each for each in worst_cases if not each.is_at_floor(results)), Measure())
