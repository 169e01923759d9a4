"""Aua% if only successes that change few words count. It parts rows that all end near 0."""

import pandas as pd

from textsiege.reports.grids import Grid, figure
from textsiege.reports.run_data import EDIT_BUDGETS, WORST_CASE, RunData
from textsiege.reports.stats.measures import measures_of, words
from textsiege.reports.stats.metrics import seeds_of

CAPTION = "Aua% if only successes that change at most this many words count"


def budget_grid(run: RunData, results: pd.DataFrame) -> Grid | None:
    titles = {WORST_CASE: "Worst case"} | run.attack_titles
    bound = dict.fromkeys(each.attack for each in measures_of(run, results) if each.budget)
    if len(run.attack_titles) == 1:
        bound.pop(WORST_CASE, None)
    if not bound:
        return None
    header = [("", "Defender and attack"), *(("", words(count)) for count in EDIT_BUDGETS.values())]
    rows = [
        [
            f"{title}, {titles[attack]}",
            *(figure(seeds_of(results, defender, attack), name) for name in (*EDIT_BUDGETS, "aua")),
        ]
        for attack in bound
        for defender, title in run.defender_titles.items()
    ]
    return Grid([*header, ("", "Any")], rows)
