"""The tables that only some runs have: by class, typo rate, test set, radius and update."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from textsiege.core.examples import Answer
from textsiege.core.manifest import ModelEntry
from textsiege.core.records import OUTCOMES, Record
from textsiege.reports.attack_figures import (
    EDIT_COLUMNS,
    RATE_COLUMNS,
    Row,
    attack_figures,
    search_figures,
    without_rates,
)
from textsiege.reports.predictions import (
    accuracy_column,
    accuracy_figures,
    answers_in,
    clean_figures,
)
from textsiege.reports.results import COLUMNS as RESULT_COLUMNS
from textsiege.reports.results import group_seeds
from textsiege.reports.run_data import EDIT_BUDGETS, MAX_ERROR_SHARE, WORST_CASE, RunData
from textsiege.reports.significance import rate

GROUP_ACCURACY = "group_accuracy"
OF_GROUPS = " groups"  # after a test set's name, for its figure by whole groups


def results_by_class(run: RunData) -> pd.DataFrame:
    """Every figure for each class, since a large, robust class can hide a small, broken one."""
    rows = [row for model in run.manifest.models for row in _class_rows(run, model)]
    floats = [*RATE_COLUMNS, *EDIT_COLUMNS, *EDIT_BUDGETS]
    columns = ["defender", "seed", "attack", "class", "test_n", "n", *OUTCOMES, *floats]
    known = {*columns, *RESULT_COLUMNS}
    columns += dict.fromkeys(name for row in rows for name in row if name not in known)
    types = dict.fromkeys(floats, "float") | dict.fromkeys(["n", *OUTCOMES], "Int64")
    return pd.DataFrame(rows, columns=columns).astype(types)


def _class_rows(run: RunData, model: ModelEntry) -> Iterator[Row]:
    task = run.task_of(model)
    class_of = task.metrics.class_of
    predictions = run.predictions[model.predictions]
    right = run.right_in_sample(model)
    finished: dict[str, dict[str | None, list[Record]]] = {}  # by attack, then by class
    for cell in run.manifest.cells_of(model):
        for record in run.finished_records(cell):
            by_class = finished.setdefault(cell.attack, defaultdict(list))
            by_class[class_of(record.label)].append(record)
    groups = dict(iter(predictions.groupby(predictions["label"].map(class_of))))
    has_figure = {attack: run.has_figure(model, attack) for attack in run.titles_with_worst_case()}
    for name in filter(groups.__contains__, task.classes):
        shared: Row = {"defender": model.defender, "seed": model.seed, "class": name}
        shared |= {"test_n": len(groups[name])} | clean_figures(groups[name], task)
        for attack in has_figure:
            row = shared | {"attack": attack}
            parts = run.attacks_in(attack)
            if all(part in finished for part in parts):
                samples = [finished[part][name] for part in parts]
                row |= attack_figures(samples, right, task)[0] if samples[0] else {"n": 0}
                row |= {} if attack == WORST_CASE else search_figures(samples[0])
            if attack != WORST_CASE and run.manifest.attack(attack).misses_most_words:
                row.pop("aua_word", None)
            yield row if has_figure[attack] else without_rates(row)


def typo_accuracies(run: RunData) -> pd.DataFrame:
    """Each cell's accuracy by typo rate. A typo that corrects a wrong answer counts too."""
    rows = []
    for cell in run.manifest.cells:
        rates = run.manifest.attack(cell.attack).typo_rates
        if rates and (records := run.finished_records(cell)):
            for step, typo_rate in enumerate([0, *rates]):
                answers = [(_answer_at(record, step), record.label) for record in records]
                figures = accuracy_figures(answers, run.task_of(cell))
                rows.append(cell.place | {"rate": typo_rate} | figures)
    measures = dict.fromkeys(["accuracy", accuracy_column(run.task)[0]])
    return pd.DataFrame(rows, columns=["defender", "seed", "attack", "rate", *measures])


def _answer_at(record: Record, step: int) -> Answer | None:
    """The answer at the typo rate with this number, where 0 is the clean text."""
    answers = [record.clean_answer, *record.by_rate]
    return answers[step] if step < len(answers) and record.outcome != "error" else None


class SetPredictions(NamedTuple):
    """One defender's predictions on one of the further test sets."""

    seeds: list[pd.DataFrame]
    group_sizes: tuple[int, ...]  # in order of id; empty if the rows form no groups

    @property
    def right(self) -> np.ndarray:
        """A row for each seed, and a column for each example, in order of id."""
        return np.array([table.sort_values("example")["right"].to_numpy() for table in self.seeds])

    @property
    def right_groups(self) -> np.ndarray:
        """The same for each group, which is right if all its rows are."""
        return np.logical_and.reduceat(self.right, np.cumsum([0, *self.group_sizes[:-1]]), axis=1)


def predictions_by_set(run: RunData) -> dict[str, dict[str, SetPredictions]]:
    """By test set, then by defender. One is left out unless all its seeds had few errors."""
    by_set: dict[tuple[str, str], dict[str, SetPredictions]] = {}
    for model in run.manifest.models:
        for scoring in model.test_sets:
            by_defender = by_set.setdefault((scoring.name, scoring.data), {})
            table = run.test_sets[scoring.predictions]
            if len(table) and table["error"].mean() <= MAX_ERROR_SHARE:
                own = by_defender.setdefault(model.defender, SetPredictions([], scoring.groups))
                own.seeds.append(table)
    names = Counter(name for name, _ in by_set)  # two runs may give one name to different texts
    return {
        (f"{name} [{key[:6]}]" if names[name] > 1 else name): {
            defender: own
            for defender, own in by_defender.items()
            if len(own.seeds) == len(run.manifest.models_of(defender))
        }
        for (name, key), by_defender in by_set.items()
    }


def set_accuracies(run: RunData) -> pd.DataFrame:
    """Accuracy on the further test sets, such as AdvGLUE."""
    rows = []
    for name, by_defender in predictions_by_set(run).items():
        for defender, own in by_defender.items():
            for number, model in enumerate(run.manifest.models_of(defender)):
                table = own.seeds[number]
                row = {"defender": defender, "seed": model.seed, "test_set": name, "n": len(table)}
                row |= accuracy_figures(answers_in(table), run.task)
                if count := len(own.group_sizes):
                    right = int(own.right_groups[number].sum())
                    row |= {"groups": count} | rate(GROUP_ACCURACY, right, count)
                rows.append(row)
    ends = "", "_low", "_high"
    measures = dict.fromkeys(["accuracy", accuracy_column(run.task)[0]])
    figures = [measure + end for measure in measures for end in ends]
    if any("groups" in row for row in rows):
        figures += ["groups", *(GROUP_ACCURACY + end for end in ends)]
    return pd.DataFrame(rows, columns=["defender", "seed", "test_set", "n", *figures])


def set_figures(run: RunData, accuracies: pd.DataFrame) -> dict[str, dict[str, str]]:
    """`set_accuracies` as text, by test set and then by defender. Whole groups get an entry too."""
    figures: dict[str, dict[str, str]] = {}
    for (test_set, defender), seeds in group_seeds(accuracies, "test_set", "defender").items():
        columns = {test_set: accuracy_column(run.task)[0], test_set + OF_GROUPS: GROUP_ACCURACY}
        for title, column in columns.items():
            if seeds.has(column):
                figures.setdefault(title, {})[defender] = seeds.text(column)
    return figures


def certified_accuracies(run: RunData) -> pd.DataFrame:
    """Accuracy by radius, for each defender whose seeds all certified the whole sample."""
    radii_by_model = {}
    unfinished = set()
    for model in run.manifest.models:
        stored = run.certificates.get(model.certificates or "", {})
        if all(stored.get(example) for example in run.manifest.data.sample):
            stored_radii = (stored[example]["radius"] for example in run.manifest.data.sample)
            radii = np.array([-1 if radius is None else radius for radius in stored_radii])
            radii_by_model[model.defender, model.seed] = radii
        else:
            unfinished.add(model.defender)
    largest = max((radii.max() for radii in radii_by_model.values()), default=0)
    rows = [
        (defender, seed, radius, 100 * np.mean(radii >= radius))
        for (defender, seed), radii in radii_by_model.items()
        if defender not in unfinished
        for radius in range(largest + 2)
    ]
    return pd.DataFrame(rows, columns=["defender", "seed", "radius", "accuracy"])


def training_curves(run: RunData) -> pd.DataFrame:
    """Each training's loss, its validation accuracy, and whatever its defender recorded."""
    rows = [
        (model.defender, model.seed, name, *point)
        for model in run.manifest.models
        for name, points in run.profile_of(model).get("curves", {}).items()
        for point in points
    ]
    return pd.DataFrame(rows, columns=["defender", "seed", "name", "update", "epoch", "value"])
