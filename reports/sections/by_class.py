"""Every figure for each class, since a large, safe class can hide a small, broken one."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd

from textsiege.core.text import one_line
from textsiege.reports.grids import ATTACK_COLUMNS, MISSING, Grid, figure
from textsiege.reports.manifest import ModelEntry
from textsiege.reports.run_data import EDIT_BUDGETS, OUTCOMES, WORST_CASE, RunData
from textsiege.reports.stats.figures import attack_figures, search_figures, without_rates
from textsiege.reports.stats.metrics import COLUMNS as RESULT_COLUMNS
from textsiege.reports.stats.metrics import OF_EDITS, RATES
from textsiege.reports.stats.task_metrics import clean_figures

COLUMNS = ["defender", "seed", "attack", "class", "test_n", "n", *OUTCOMES, *RATES, *OF_EDITS]
COLUMNS += EDIT_BUDGETS
SHOWN_CLASSES = 10  # of each defender; the CSV has all


def results_by_class(run: RunData) -> pd.DataFrame:
    rows = [row for model in run.manifest.models for row in _model_rows(run, model)]
    types = dict.fromkeys([*RATES, *OF_EDITS, *EDIT_BUDGETS], "float")
    types |= dict.fromkeys(["n", *OUTCOMES], "Int64")
    left_out = {*COLUMNS, *RESULT_COLUMNS}
    task_columns = dict.fromkeys(name for row in rows for name in row if name not in left_out)
    return pd.DataFrame(rows, columns=[*COLUMNS, *task_columns]).astype(types)


def class_table(run: RunData, by_class: pd.DataFrame) -> tuple[str, Grid]:
    """The caption and grid. Of many classes, it shows those with the lowest worst case."""
    columns = [
        (title, label, attack, column)
        for attack, title in run.attack_titles.items()
        for column, label in ATTACK_COLUMNS.items()
    ]
    columns.append(("Worst case", "Aua%", WORST_CASE, "aua"))
    rows = []
    for defender, of_defender in by_class.groupby("defender", sort=False):
        worst = of_defender[of_defender["attack"] == WORST_CASE]
        weakest = worst.groupby("class")["aua"].mean().sort_values().index[:SHOWN_CLASSES]
        shown = of_defender[of_defender["class"].isin(weakest)]
        for name, of_class in shown.groupby("class", sort=False):
            by_attack = dict(iter(of_class.groupby("attack", sort=False)))
            size = of_class["n"].max()
            rows.append([
                f"{run.defender_titles[defender]}, {one_line(name)}",
                figure(by_attack[WORST_CASE], "clean"),
                MISSING if pd.isna(size) else str(size),
                *(figure(by_attack[attack], column) for _, _, attack, column in columns),
            ])  # fmt: skip
    header = [("", name) for name in ("Defender and class", "Clean%", "Sample")]
    header += [("", f"{title} {label}") for title, label, _, _ in columns]
    caption = "Each figure by true class"
    if by_class["class"].nunique() > SHOWN_CLASSES:
        caption += f", for each defender's {SHOWN_CLASSES} weakest classes"
    return caption, Grid(header, rows)


def _model_rows(run: RunData, model: ModelEntry) -> Iterator[dict[str, Any]]:
    cells = run.manifest.cells_of(model)
    task = run.task_of(cells[0])
    predictions = run.predictions[model.predictions]
    right = run.right_in_sample(model)
    # By attack and then by class. An unfinished attack is left out, as its rates would be biased.
    finished: dict[str, dict[str | None, list[Any]]] = {}
    for cell in cells:
        sample = run.sample_records(cell)
        if all(sample):
            finished[cell.attack] = defaultdict(list)
            for record in filter(None, sample):
                finished[cell.attack][task.class_of(record["label"])].append(record)
    groups = dict(iter(predictions.groupby(predictions["label"].map(task.class_of))))
    parts = {attack: run.attacks_in(attack) for attack in (*run.attack_titles, WORST_CASE)}
    has_figure = {attack: run.has_figure(model, attack) for attack in parts}
    for name in filter(groups.__contains__, task.classes):
        shared = {"defender": model.defender, "seed": model.seed, "class": name}
        shared |= {"test_n": len(groups[name])} | clean_figures(groups[name], task)
        for attack, attacks in parts.items():
            row = shared | {"attack": attack}
            if all(part in finished for part in attacks):
                samples: list[list[Any]] = [finished[part][name] for part in attacks]
                row |= attack_figures(samples, right, task)[0] if samples[0] else {"n": 0}
                row |= {} if attack == WORST_CASE else search_figures(samples[0])
            if attack != WORST_CASE and run.manifest.attack(attack).misses_most_words:
                row.pop("aua_word", None)
            yield row if has_figure[attack] else without_rates(row)
