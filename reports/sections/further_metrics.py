"""A task's further figures, such as a tagger's F1 on unseen words and under attack."""

import pandas as pd

from textsiege.reports.grids import Grid, figure
from textsiege.reports.run_data import WORST_CASE, RunData
from textsiege.reports.stats.metrics import seeds_of

COSTS = {"parameters": "Parameters"}
FILTERING = {
    "suspected": "Rows",
    "filter_precision": "Of them, changed%",
    "filter_recall": "Of the changed, found%",
}


def further_tables(run: RunData, results: pd.DataFrame) -> list[tuple[str, Grid]]:
    task = run.task
    tables = []
    titles = {name: metric.title for name, metric in (task.further | task.overall).items()}
    if clean := _columns(results, titles | COSTS):
        clean.append(("Sample right%", WORST_CASE, "sample_clean"))
        caption = (
            "With no attack. The share of the sample that is right is the most that Aua% can be"
        )
        tables.append((caption, _grid(run, results, clean)))
    if (attacked := f"attacked_{task.plain_metric}") in results:
        attacks = run.attack_titles | {WORST_CASE: "Worst case"}
        columns = [(title, attack, attacked) for attack, title in attacks.items()]
        caption = (
            f"{task.clean_title} on the sample's final texts. It is an upper bound, since a search "
            "stops at one mistake"
        )
        tables.append((caption, _grid(run, results, columns)))
    sides = {
        f"{side}_{name}": f"{metric.title} {when}"
        for name, metric in task.overall.items()
        for side, when in (("sample", "before"), ("attacked", "after"))
    }
    if columns := _columns(results, sides):
        tables.append(
            ("On the sample, before and after the worst case", _grid(run, results, columns))
        )
    if columns := _columns(results, FILTERING):
        tables.append(("The training rows taken for mislabelled", _grid(run, results, columns)))
    return tables


def _columns(results: pd.DataFrame, titles: dict[str, str]) -> list[tuple[str, str, str]]:
    present = (name for name in titles if name in results and results[name].notna().any())
    return [(titles[name], WORST_CASE, name) for name in present]


def _grid(run: RunData, results: pd.DataFrame, columns: list[tuple[str, str, str]]) -> Grid:
    rows = [
        [title, *(figure(seeds_of(results, name, attack), key) for _, attack, key in columns)]
        for name, title in run.defender_titles.items()
    ]
    return Grid([("", "Defender"), *(("", title) for title, _, _ in columns)], rows)
