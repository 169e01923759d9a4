"""A task's further figures, such as a tagger's F1 on unseen words and under attack."""

import pandas as pd

from textsiege.reports.grids import Grid, figure
from textsiege.reports.run_data import WORST_CASE, RunData
from textsiege.reports.stats.metrics import seeds_of


def further_tables(run: RunData, results: pd.DataFrame) -> list[tuple[str, Grid]]:
    task = run.task
    tables = []
    if clean := {name: each for name, each in task.further.items() if results[name].notna().any()}:
        columns = [(metric.title, WORST_CASE, name) for name, metric in clean.items()]
        columns.append(("Sample right%", WORST_CASE, "sample_clean"))
        caption = (
            "With no attack. The share of the sample that is right is the most that Aua% can be"
        )
        tables.append((caption, _grid(run, results, columns)))
    if (attacked := f"attacked_{task.plain_metric}") in results:
        attacks = run.attack_titles | {WORST_CASE: "Worst case"}
        columns = [(title, attack, attacked) for attack, title in attacks.items()]
        caption = (
            f"{task.clean_title} on the sample's final texts. It is an upper bound, since a search "
            "stops at one mistake"
        )
        tables.append((caption, _grid(run, results, columns)))
    return tables


def _grid(run: RunData, results: pd.DataFrame, columns: list[tuple[str, str, str]]) -> Grid:
    rows = [
        [title, *(figure(seeds_of(results, name, attack), key) for _, attack, key in columns)]
        for name, title in run.defender_titles.items()
    ]
    return Grid([("", "Defender"), *(("", title) for title, _, _ in columns)], rows)
