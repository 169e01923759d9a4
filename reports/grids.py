"""The report's tables as grids of text, ready for any format."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from textsiege.core.errors import plural
from textsiege.core.text import one_line
from textsiege.reports.breakdowns import GROUP_ACCURACY
from textsiege.reports.predictions import accuracy_column
from textsiege.reports.results import MISSING, ResultsTable, SeedGroup, group_seeds
from textsiege.reports.run_data import EDIT_BUDGETS, WORST_CASE, RunData

ATTACK_COLUMNS = {"aua": "Aua%", "suc": "Suc%", "queries": "#Query"}
COST_TITLES = {"parameters": "Parameters"}
FILTERING_TITLES = {
    "suspected": "Rows",
    "filter_precision": "Of them, changed%",
    "filter_recall": "Of the changed, found%",
}
SHOWN_CLASSES = 10  # of each defender; the CSV files have all
SHOWN_WEAK_SPOTS = 5
SHOWN_RADII = 11


@dataclass(frozen=True)
class DisplayTable:
    header: list[str]
    rows: list[list[str]]
    caption: str = ""
    groups: Sequence[str] = ()  # a heading over each column. Equal neighbours share theirs


class Column(NamedTuple):
    label: str
    name: str  # in results.csv
    attack: str = WORST_CASE
    group: str = ""


def main_columns(results: ResultsTable) -> list[Column]:
    """The papers' layout: Clean%, then Aua%, Suc% and #Query under each attack."""
    columns = [*_clean_columns(results.run), *_attack_columns(results.run)]
    if results.has("worst_class"):
        columns.append(Column("Worst class", "worst_class_aua", group="Worst case"))
    return columns


def main_grid(results: ResultsTable) -> DisplayTable:
    grid = results_grid(results, main_columns(results))
    flags = [flag_text(results, defender) for defender in results.run.defender_titles]
    if not any(flags):
        return grid
    rows = [[*row, text] for row, text in zip(grid.rows, flags, strict=True)]
    return DisplayTable([*grid.header, "Flags"], rows, groups=[*grid.groups, ""])


def flag_text(results: ResultsTable, defender: str) -> str:
    """A defender's flags, without the one that its title already shows."""
    title = results.run.defender_titles[defender]
    flags = results.seeds(defender).flags
    return ", ".join(flag for flag in flags if not title.endswith(f"({flag})"))


def interval_grid(results: ResultsTable) -> DisplayTable:
    run = results.run
    columns = [*_clean_columns(run), *(c for c in _attack_columns(run) if c.name == "aua")]
    rows = [
        [title, *(results.seeds(defender, each.attack).interval(each.name) for each in columns)]
        for defender, title in run.defender_titles.items()
    ]
    return _grid(columns, rows, "95% Wilson intervals")


def _clean_columns(run: RunData) -> list[Column]:
    return [Column(metric.title, name) for name, metric in run.task.metrics.of_kind("main").items()]


def _attack_columns(run: RunData) -> list[Column]:
    columns = [
        Column(label, name, attack, title)
        for attack, title in run.attack_titles.items()
        for name, label in ATTACK_COLUMNS.items()
    ]
    return [*columns, Column("Aua%", "aua", group="Worst case")]


def results_grid(results: ResultsTable, columns: list[Column], caption: str = "") -> DisplayTable:
    rows = [
        [title, *(results.text(defender, each.name, each.attack) for each in columns)]
        for defender, title in results.run.defender_titles.items()
    ]
    return _grid(columns, rows, caption)


def _grid(columns: list[Column], rows: list[list[str]], caption: str) -> DisplayTable:
    header = ["Defender", *(column.label for column in columns)]
    return DisplayTable(header, rows, caption, ["", *(column.group for column in columns)])


def metric_grids(results: ResultsTable) -> Iterator[DisplayTable]:
    """A task's further figures, such as a tagger's F1 on unseen words and under attack."""
    metrics = results.run.task.metrics

    def present(titles: dict[str, str]) -> list[Column]:
        return [Column(title, name) for name, title in titles.items() if results.has(name)]

    titles = {name: each.title for name, each in metrics.of_kind("further", "overall").items()}
    if columns := present(titles | COST_TITLES):
        yield results_grid(
            results,
            [*columns, Column("Sample right%", "sample_clean")],
            "With no attack. The share of the sample that is right is the most that Aua% can be",
        )
    if results.has(attacked := f"attacked_{metrics.score_name}"):
        attacks = results.run.titles_with_worst_case()
        yield results_grid(
            results,
            [Column(title, attacked, attack) for attack, title in attacks.items()],
            f"{metrics.title} on the sample's final texts. It is an upper bound, since a search "
            "stops at one mistake",
        )
    sides = {
        f"{side}_{name}": f"{metric.title} {when}"
        for name, metric in metrics.of_kind("overall").items()
        for side, when in (("sample", "before"), ("attacked", "after"))
    }
    if columns := present(sides):
        yield results_grid(results, columns, "On the sample, before and after the worst case")
    if columns := present(FILTERING_TITLES):
        yield results_grid(results, columns, "The training rows taken for mislabelled")


def budget_grid(results: ResultsTable) -> DisplayTable:
    """Edit budgets separate rows whose Aua% is near 0 for all."""
    titles = results.run.titles_with_worst_case()
    attacks = dict.fromkeys(measure.attack for measure in results.measures if measure.budget)
    if len(results.run.attack_titles) == 1:
        attacks.pop(WORST_CASE, None)
    columns = [*EDIT_BUDGETS, "aua"]
    rows = [
        [f"{title}, {titles[attack]}", *(results.text(name, each, attack) for each in columns)]
        for attack in attacks
        for name, title in results.run.defender_titles.items()
    ]
    header = ["Defender and attack", *(plural(n, "word") for n in EDIT_BUDGETS.values()), "Any"]
    return DisplayTable(
        header, rows, "Aua% if only successes that change at most this many words count"
    )


def class_grid(run: RunData, by_class: pd.DataFrame) -> DisplayTable:
    """Of many classes, it shows those with the lowest worst case."""
    columns = _attack_columns(run)
    seeds = group_seeds(by_class, "defender", "class", "attack")
    sizes = by_class.groupby(["defender", "class"])["n"].max()
    rows = []
    for defender, own in by_class[by_class["attack"] == WORST_CASE].groupby("defender", sort=False):
        weakest = own.groupby("class")["aua"].mean().sort_values().index[:SHOWN_CLASSES]
        for name in filter(weakest.__contains__, own["class"].unique()):
            size = sizes[defender, name]
            rows.append([
                f"{run.defender_titles[defender]}, {one_line(name)}",
                seeds[defender, name, WORST_CASE].text("clean", digits=2),
                MISSING if pd.isna(size) else str(size),
                *(seeds[defender, name, each.attack].text(each.name) for each in columns),
            ])  # fmt: skip
    header = ["Defender and class", "Clean%", "Sample", *(f"{c.group} {c.label}" for c in columns)]
    caption = "Each figure by true class"
    if by_class["class"].nunique() > SHOWN_CLASSES:
        caption += f", for each defender's {SHOWN_CLASSES} weakest classes"
    return DisplayTable(header, rows, caption)


def weak_spot_grid(run: RunData, spots: pd.DataFrame) -> DisplayTable:
    groups = group_seeds(spots, "defender", "class", "what")

    def listed(*key: str) -> str:
        top = groups.get(key, SeedGroup()).rows[:SHOWN_WEAK_SPOTS]
        return ", ".join(f"{row['value'][:40]} ({row['examples']})" for row in top)

    rows = []
    for defender, own in spots.groupby("defender", sort=False):
        for name, count in own.groupby("class")["broken"].max().nlargest(SHOWN_CLASSES).items():
            lists = (listed(defender, name, what) for what in ("word", "edit"))
            title = f"{run.defender_titles[defender]}, {name}"
            rows.append(list(map(one_line, [title, str(count), *lists])))
    return DisplayTable(
        ["Defender and class", "Broken", "Words", "Edits"],
        rows,
        "The words and kinds of edit behind most successes, with the examples that each helped to "
        "break",
    )


def attack_grids(results: ResultsTable, typos: pd.DataFrame) -> Iterator[DisplayTable]:
    """A suite's stages, and accuracy under random typos."""
    run = results.run
    column, title = accuracy_column(run.task)
    measure = title if run.task.metrics.score_name else title.lower()
    for attack in run.manifest.attacks:
        if attack.is_suite:
            yield _suite_grid(results, attack.name)
        own = typos[typos["attack"] == attack.name]
        labels = {rate: f"{100 * rate:g}%" for rate in sorted(set(own["rate"]))}
        caption = (
            f"{run.attack_titles[attack.name]}: {measure} on the sample by typo rate. The typos do "
            "not adapt to the model, and are not in the worst case"
        )
        yield _pivot(run, own, "rate", labels, column, caption)


def _suite_grid(results: ResultsTable, attack: str) -> DisplayTable:
    run = results.run
    names = run.manifest.attack(attack).stage_names
    rows = []
    for defender, title in run.defender_titles.items():
        cells = (c for c in run.manifest.cells if (c.defender, c.attack) == (defender, attack))
        stages = [
            stage for c in cells for record in run.stored_records(c) for stage in record.stages
        ]
        tried = Counter(stage.stage for stage in stages)
        broken = Counter(stage.stage for stage in stages if stage.outcome == "success")
        levels = (results.text(defender, name, attack) for name in ("aua_word", "aua_character"))
        counts = (f"{broken[name]} of {tried[name]}" if tried[name] else MISSING for name in names)
        rows.append([title, *levels, *counts])
    return DisplayTable(
        ["Defender", "Word-level Aua%", "Character-level Aua%", *names],
        rows,
        f"{run.attack_titles[attack]}: Aua% at each level, and how many examples each stage broke. "
        "A stage attacks only those that have survived so far at its level",
    )


def set_grids(run: RunData, accuracies: pd.DataFrame) -> Iterator[DisplayTable]:
    column, title = accuracy_column(run.task)
    caption = (
        f"{title} on further test sets. Their texts do not adapt to the model, and are not in the "
        "worst case"
    )
    parts = [(accuracies, column, caption)]
    if GROUP_ACCURACY in accuracies:
        caption = "The share of each test set's groups in which every row is right"
        parts.append((accuracies.dropna(subset=GROUP_ACCURACY), GROUP_ACCURACY, caption))
    for table, column, caption in parts:
        labels = {name: one_line(name) for name in table["test_set"].unique()}
        yield _pivot(run, table, "test_set", labels, column, caption)


def certified_grid(run: RunData, accuracies: pd.DataFrame) -> DisplayTable:
    radii = np.linspace(0, max(accuracies["radius"], default=0), SHOWN_RADII).round().astype(int)
    caption = (
        "Certified accuracy on the sample, by the number of words replaced with any others. Each "
        "example's certificate holds with 95% confidence, for the vote over all masks and for "
        "edits that keep the number of words. A radius above 0 needs over half the words masked"
    )
    labels = {radius: f"Radius {radius}" for radius in radii}
    return _pivot(run, accuracies, "radius", labels, "accuracy", caption)


def _pivot(
    run: RunData, table: pd.DataFrame, by: str, labels: dict[Any, str], column: str, caption: str
) -> DisplayTable:
    """A row for each defender, and a column for each value of `by` that has a label."""
    seeds = group_seeds(table, "defender", by)
    rows = [
        [
            run.defender_titles[name],
            *(seeds.get((name, key), SeedGroup()).text(column) for key in labels),
        ]
        for name in table["defender"].unique()
    ]
    return DisplayTable(["Defender", *labels.values()], rows, caption)


def validity_grid(results: ResultsTable) -> DisplayTable:
    rows = []
    for defender, title in results.run.defender_titles.items():
        for attack, attack_title in results.run.titles_with_worst_case("worst case").items():
            seeds = results.seeds(defender, attack)
            if not np.isnan(seeds.values("aua_valid")).all():
                figures = seeds.text("aua"), seeds.text("aua_valid"), seeds.interval("aua_valid")
                counts = (
                    f"{np.nansum(seeds.values(name)):.0f}" for name in ("labelled", "success")
                )
                rows.append([f"{title}, {attack_title}", *figures, " of ".join(counts)])
    return DisplayTable(
        ["Defender and attack", "Aua%", "Adjusted Aua%", "95% interval", "Successes labelled"],
        rows,
        "Aua% with the successes that labellers did not give the true class counted as failures",
    )


def meaning_grid(results: ResultsTable) -> DisplayTable:
    attacks = results.run.distinct_attack_titles("worst case")
    rows = [
        [
            f"{title}, {attacks[attack]}",
            *map(seeds.text, ("aua", "meaning_kept", "aua_meaning")),
            seeds.interval("aua_meaning"),
        ]
        for attack in attacks
        for defender, title in results.run.defender_titles.items()
        if (seeds := results.seeds(defender, attack)).has("aua_meaning")
        and not seeds.has("aua_valid")
    ]
    caption = (
        "The estimated share of the successes that people would say keep their meaning, and Aua% "
        'if only those count. A search under the preset "meaning" may find more that do'
    )
    estimated = {row["attack"] for row in results.rows if row.get("meaning_kept", -1) >= 0}
    if any(
        each.name in estimated and not each.swaps_words for each in results.run.manifest.attacks
    ):
        caption += (
            ". For swaps from WordNet or a masked language model, the estimate was checked only "
            "on a model-labelled sample"
        )
    header = ["Defender and attack", "Aua%", "Meaning kept%", "Adjusted Aua%", "95% interval"]
    return DisplayTable(header, rows, caption)
