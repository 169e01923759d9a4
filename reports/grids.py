"""The results as grids of text, ready for any table format."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from textsiege.core.text import one_line
from textsiege.reports.run_data import WORST_CASE, RunData
from textsiege.reports.stats.metrics import flags_of, seeds_of
from textsiege.reports.stats.task_metrics import plain_measure

MISSING = "-"
ATTACK_COLUMNS = {"aua": "Aua%", "suc": "Suc%", "queries": "#Query"}
NARROW_HEADER = ["Attack", "Aua%", "95% interval", "Suc%", "#Query"]


@dataclass(frozen=True)
class Grid:
    header: list[tuple[str, str]]  # (group, column); columns of one group stand together
    rows: list[list[str]]


def paper_grid(run: RunData, results: pd.DataFrame) -> Grid:
    """The papers' layout: Clean%, then Aua%, Suc% and #Query under each attack."""
    columns = [("", metric.title, WORST_CASE, name) for name, metric in run.task.shown.items()]
    for attack, title in run.attack_titles.items():
        columns += [(title, label, attack, name) for name, label in ATTACK_COLUMNS.items()]
    columns.append(("Worst case", "Aua%", WORST_CASE, "aua"))
    if "worst_class" in results:
        columns.append(("Worst case", "Worst class", WORST_CASE, "worst_class_aua"))
    rows = [
        [
            title,
            *(figure(seeds_of(results, defender, attack), name) for _, _, attack, name in columns),
        ]
        for defender, title in run.defender_titles.items()
    ]
    header = [("", "Defender"), *((group, label) for group, label, _, _ in columns)]
    flags = [_flag_text(run, results, defender) for defender in run.defender_titles]
    if not any(flags):
        return Grid(header, rows)
    flagged_rows = [[*row, row_flags] for row, row_flags in zip(rows, flags, strict=True)]
    return Grid([*header, ("", "Flags")], flagged_rows)


def _flag_text(run: RunData, results: pd.DataFrame, defender: str) -> str:
    """A defender's flags, without the one that its title already shows."""
    flags = flags_of(seeds_of(results, defender, WORST_CASE))
    return ", ".join(
        flag for flag in flags if not run.defender_titles[defender].endswith(f"({flag})")
    )


def interval_grid(run: RunData, results: pd.DataFrame) -> Grid:
    """The 95% Wilson intervals of Clean% and of each Aua%."""
    attacks = run.attack_titles | {WORST_CASE: "Worst case"}
    columns = [
        *((WORST_CASE, name) for name in run.task.shown),
        *((attack, "aua") for attack in attacks),
    ]
    rows = [
        [title, *(interval(seeds_of(results, defender, attack), name) for attack, name in columns)]
        for defender, title in run.defender_titles.items()
    ]
    clean = [("", metric.title) for metric in run.task.shown.values()]
    header = [("", "Defender"), *clean, *((title, "Aua%") for title in attacks.values())]
    return Grid(header, rows)


def accuracy_grid(
    run: RunData,
    accuracies: pd.DataFrame,
    by: str,
    labels: dict[Any, str],
    column: str | None = None,
) -> Grid:
    """A row for each defender, and a column for each value of `by` that has a label."""
    column = column or plain_measure(run.task)[0]
    rows = []
    for defender, table in accuracies.groupby("defender", sort=False):
        figures = (figure(table[table[by] == value], column) for value in labels)
        rows.append([run.defender_titles[defender], *figures])
    return Grid([("", label) for label in ("Defender", *labels.values())], rows)


def rows_by_defender(run: RunData, results: pd.DataFrame) -> dict[str, list[list[str]]]:
    """Each defender's rows of `NARROW_HEADER`, under a heading with its Clean%."""
    sections = {}
    for defender, title in run.defender_titles.items():
        rows = []
        for attack, attack_title in (run.attack_titles | {WORST_CASE: "Worst case"}).items():
            seeds = seeds_of(results, defender, attack)
            aua, suc, queries = (figure(seeds, name) for name in ATTACK_COLUMNS)
            rows.append([attack_title, aua, interval(seeds, "aua"), suc, queries])
        seeds = seeds_of(results, defender, WORST_CASE)
        heading = f"{title}: " + ", ".join(
            f"{metric.title} {figure(seeds, name)}"
            + (f" ({interval(seeds, name)})" if metric.is_cost else "")
            for name, metric in run.task.shown.items()
        )
        if "worst_class" in results:
            rows.append(["Worst class", figure(seeds, "worst_class_aua"), "", "", ""])
        if flags := _flag_text(run, results, defender):
            heading += f". Flags: {flags}"
        sections[heading] = rows
    return sections


def figure(seeds: pd.DataFrame, name: str) -> str:
    """A column's mean over the seeds as text, with any spread and naive Aua%."""
    values = seeds[name]
    digits = 2 if name in ("clean", "false_positive_rate") else 1
    digits = 0 if name in ("suspected", "parameters") else digits
    if values.empty or values.isna().any():
        return MISSING
    spread = f" ± {values.std():.{digits}f}" if len(values) > 1 else ""
    if name == "worst_class_aua":
        classes = dict.fromkeys(map(one_line, seeds["worst_class"]))
        return f"{values.mean():.1f}{spread} ({' or '.join(classes)})"
    has_naive = name == "aua" and seeds["aua_naive"].notna().all()
    naive = f" (naive {seeds['aua_naive'].mean():.1f})" if has_naive else ""
    return f"{values.mean():.{digits}f}{spread}{naive}"


def interval(seeds: pd.DataFrame, name: str) -> str:
    if seeds[name].isna().any():
        return MISSING
    return f"{seeds[f'{name}_low'].mean():.1f} to {seeds[f'{name}_high'].mean():.1f}"
