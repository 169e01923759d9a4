"""The tables beside the main one: classes, a suite's parts, typos, test sets and the like."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from textsiege.reports.grids import MISSING, Grid, figure, interval
from textsiege.reports.run_data import WORST_CASE, RunData
from textsiege.reports.sections import edit_budgets, further_sets, weak_spots
from textsiege.reports.sections.by_class import class_table, results_by_class
from textsiege.reports.sections.certified import CAPTION, certified_accuracies, certified_grid
from textsiege.reports.sections.further_metrics import further_tables
from textsiege.reports.sections.typos import typo_accuracies, typo_grid
from textsiege.reports.stats.metrics import seeds_of


def side_tables(run: RunData, results: pd.DataFrame) -> Iterator[tuple[str, Grid]]:
    """The caption and grid of each side table that this run has."""
    yield from further_tables(run, results)
    if budgets := edit_budgets.budget_grid(run, results):
        yield edit_budgets.CAPTION, budgets
    by_class = results_by_class(run)
    if not by_class.empty:
        yield class_table(run, by_class)
    spots = weak_spots.weak_spots(run)
    if not spots.empty:
        yield weak_spots.CAPTION, weak_spots.weak_spot_grid(run, spots)
    typos = typo_accuracies(run)
    for name, title in run.attack_titles.items():
        if run.manifest.attack(name).is_suite:
            yield (
                f"{title}: Aua% at each level, and how many examples each stage broke. A stage "
                "meets only those that still stand at its level",
                _suite_grid(run, results, name),
            )
        attack_typos = typos[typos["attack"] == name]
        if not attack_typos.empty:
            yield (
                f"{title}: {run.task.clean_title if run.task.plain_metric else 'accuracy'} on the "
                "sample by typo rate. The typos do not adapt to the model, and are not in the "
                "worst case",
                typo_grid(run, attack_typos),
            )
    accuracies = further_sets.set_accuracies(run)
    if not accuracies.empty:
        yield further_sets.caption(run), further_sets.set_grid(run, accuracies)
    if further_sets.GROUPED in accuracies:
        yield further_sets.GROUP_CAPTION, further_sets.group_grid(run, accuracies)
    certified = certified_accuracies(run)
    if not certified.empty:
        yield CAPTION, certified_grid(run, certified)
    if results["aua_valid"].notna().any():
        yield (
            "Aua% with the successes that labellers did not give the true class counted as "
            "failures",
            _validity_grid(run, results),
        )


def _suite_grid(run: RunData, results: pd.DataFrame, attack: str) -> Grid:
    stages = run.manifest.attack(attack).stage_names
    rows = []
    for defender, title in run.defender_titles.items():
        tried = Counter[str]()
        broken = Counter[str]()
        seeds = seeds_of(results, defender, attack)
        for cell in run.manifest.cells:
            if (cell.defender, cell.attack) != (defender, attack):
                continue
            for record in filter(None, run.sample_records(cell)):
                for stage in record["stages"]:
                    tried[stage["stage"]] += 1
                    broken[stage["stage"]] += stage["outcome"] == "success"
        counts = (f"{broken[name]} of {tried[name]}" if tried[name] else MISSING for name in stages)
        rows.append([title, figure(seeds, "aua_word"), figure(seeds, "aua_character"), *counts])
    names = ["Defender", "Word-level Aua%", "Character-level Aua%", *stages]
    return Grid([("", name) for name in names], rows)


def _validity_grid(run: RunData, results: pd.DataFrame) -> Grid:
    rows = []
    for defender, title in run.defender_titles.items():
        for attack, attack_title in (run.attack_titles | {WORST_CASE: "worst case"}).items():
            seeds = seeds_of(results, defender, attack)
            if seeds["aua_valid"].notna().any():
                adjusted = figure(seeds, "aua_valid"), interval(seeds, "aua_valid")
                labelled = f"{seeds['labelled'].sum()} of {seeds['success'].sum()}"
                rows.append([f"{title}, {attack_title}", figure(seeds, "aua"), *adjusted, labelled])
    names = ("Defender and attack", "Aua%", "Adjusted Aua%", "95% interval", "Successes labelled")
    return Grid([("", name) for name in names], rows)
