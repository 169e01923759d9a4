"""`Report`: all that is said about one board. The tables, plots and page only draw it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from textsiege.reports import breakdowns, grids
from textsiege.reports.boards import Board
from textsiege.reports.contrasts import (
    Ranking,
    clean_contrasts,
    differences_table,
    rank,
    set_contrasts,
)
from textsiege.reports.edits import weak_spots
from textsiege.reports.notes import setting_line, table_notes
from textsiege.reports.published import published_grids
from textsiege.reports.results import MISSING, Measure, ResultsTable
from textsiege.reports.run_data import RunData
from textsiege.reports.significance import p_text


@dataclass(frozen=True)
class Report:
    """Each part is computed once, when it is first used."""

    board: Board

    @property
    def run(self) -> RunData:
        return self.board.merged

    @cached_property
    def results(self) -> ResultsTable:
        return ResultsTable(self.run)

    @cached_property
    def rankings(self) -> dict[Measure, Ranking]:
        return {measure: rank(self.results, measure) for measure in self.results.measures}

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table of figures, by the name of its CSV file. Most are empty for some runs."""
        run, results = self.run, self.results
        under_attack = [
            ("aua", attack, self.rankings[Measure(attack)].contrasts)
            for attack in run.titles_with_worst_case()
        ]
        by_edits = [
            (measure.column, measure.attack, ranking.contrasts)
            for measure, ranking in self.rankings.items()
            if measure.budget
        ]
        tested = [*clean_contrasts(results), *under_attack, *set_contrasts(run)]
        return {
            "results": results.table,
            "results_by_class": breakdowns.results_by_class(run),
            "differences": differences_table(results, tested),
            "differences_by_edits": differences_table(results, by_edits),
            "typos": breakdowns.typo_accuracies(run),
            "certified": breakdowns.certified_accuracies(run),
            "test_sets": breakdowns.set_accuracies(run),
            "weak_spots": weak_spots(run),
            "training": breakdowns.training_curves(run),
        }

    @cached_property
    def side_tables(self) -> list[grids.DisplayTable]:
        run, results, tables = self.run, self.results, self.tables
        possible = [
            *published_grids(results, tables["test_sets"]),
            *grids.metric_grids(results),
            grids.budget_grid(results),
            grids.class_grid(run, tables["results_by_class"]),
            grids.weak_spot_grid(run, tables["weak_spots"]),
            *grids.attack_grids(results, tables["typos"]),
            *grids.set_grids(run, tables["test_sets"]),
            grids.certified_grid(run, tables["certified"]),
            grids.meaning_grid(results),
            grids.validity_grid(results),
        ]
        return [grid for grid in possible if grid.rows]

    @cached_property
    def side_tables_and_tests(self) -> list[grids.DisplayTable]:
        """For plain text. The page and the LaTeX table mark the tests in their own ways."""
        titles, attacks = self.run.defender_titles, self.run.distinct_attack_titles()
        cells: dict[str, dict[str, str]] = defaultdict(dict)
        for attack in attacks:
            for each in self.rankings[Measure(attack)].contrasts:
                if each.is_planned:
                    pair = f"{titles[each.defender]} against {titles[each.against]}"
                    figures = each.paired.points, *each.paired.interval, p_text(each.p_holm)
                    cells[pair][attack] = "{:+.1f} ({:.1f} to {:.1f}), p {}".format(*figures)
        tests = grids.DisplayTable(
            ["Planned comparison", *attacks.values()],
            [[pair, *(own.get(each, MISSING) for each in attacks)] for pair, own in cells.items()],
            "Gains in Aua%, with their 95% intervals and Holm's corrected p. The other pairs and "
            "measures are in differences.csv",
        )
        return [tests] * bool(cells) + self.side_tables

    @property
    def setting(self) -> str:
        return setting_line(self.run)

    @cached_property
    def notes(self) -> list[str]:
        return table_notes(self.results)
