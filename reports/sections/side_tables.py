"""The tables that only some runs have: a suite's parts, typos, test sets and the like."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from textsiege.reports.grids import MISSING, Grid, figure, interval
from textsiege.reports.run_data import WORST_CASE, RunData
from textsiege.reports.stats.metrics import seeds_of

from . import further_sets
from .certified import CAPTION, certified_accuracies, certified_grid
from .typos import typo_accuracies, typo_grid


def side_tables(run: RunData, results: pd.DataFrame) -> Iterator[tuple[str, Grid]]:
    """Each with its caption."""
    typos = typo_accuracies(run)
    for name, title in run.attack_titles.items():
        if run.manifest.attack(name).is_suite:
            yield (
                f"{title}: Aua% at each level, and how many examples each stage broke. A stage "
                "meets only those that still stand at its level",
                _suite_grid(run, results, name),
            )
        if not (own := typos[typos["attack"] == name]).empty:
            yield (
                f"{title}: accuracy on the sample by typo rate. The typos do not adapt to the "
                "model, and are not in the worst case",
                typo_grid(run, own),
            )
    if not (accuracies := further_sets.set_accuracies(run)).empty:
        yield further_sets.CAPTION, further_sets.set_grid(run, accuracies)
    if not (certified := certified_accuracies(run)).empty:
        yield CAPTION, certified_grid(run, certified)
    if results["aua_valid"].notna().any():
        yield (
            "Aua% with the successes that labellers did not give the true class counted as "
            "failures",
            _validity_grid(run, results),
        )


def _suite_grid(run: RunData, results: pd.DataFrame, attack: str) -> Grid:
    stages, rows = run.manifest.attack(attack).stage_names, []
    for defender, title in run.defender_titles.items():
        tried, broken, seeds = Counter[str](), Counter[str](), seeds_of(results, defender, attack)
        for cell in run.manifest.cells:
            if (cell.defender, cell.attack) == (defender, attack):
                for stage in (s for r in run.sample_records(cell) if r for s in r["stages"]):
                    tried[stage["stage"]] += 1
                    broken[stage["stage"]] += stage["outcome"] == "success"
        counts = (f"{broken[name]} of {tried[name]}" if tried[name] else MISSING for name in stages)
        rows.append([title, figure(seeds, "aua_word"), figure(seeds, "aua_character"), *counts])
    names = ["Defender", "Word-level Aua%", "Character-level Aua%", *stages]
    return Grid([("", name) for name in names], rows)


def _validity_grid(run: RunData, results: pd.DataFrame) -> Grid:
    rows = [
        [
            f"{title}, {attack_title}",
            figure(seeds, "aua"),
            figure(seeds, "aua_valid"),
            interval(seeds, "aua_valid"),
            f"{seeds['labelled'].sum()} of {seeds['success'].sum()}",
        ]
        for defender, title in run.defender_titles.items()
        for attack, attack_title in (run.attack_titles | {WORST_CASE: "worst case"}).items()
        if (seeds := seeds_of(results, defender, attack))["aua_valid"].notna().any()
    ]
    names = ("Defender and attack", "Aua%", "Adjusted Aua%", "95% interval", "Successes labelled")
    return Grid([("", name) for name in names], rows)
