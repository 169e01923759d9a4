"""The files for other programs: CSV in which no text becomes a formula, and training data."""

import json
import re
from collections.abc import Iterable
from itertools import repeat
from typing import Any

import pandas as pd

from textsiege.core.records import Record
from textsiege.core.spans import links_in
from textsiege.core.task import Task
from textsiege.reports.run_data import RunData

ADVERSARIAL_COLUMNS = [
    "defender", "seed", "attack", "example", "label", "prediction", "text", "text_pair",
    "adversarial", "words_changed", "similarity", "stage", "meaning_kept",
]  # fmt: skip


def csv_text(table: pd.DataFrame) -> str:
    texts = {
        name: table[name].map(_escape_formula) for name in table.select_dtypes(exclude="number")
    }
    if "threshold" in table:  # in full, since near 1 every digit counts
        texts["threshold"] = table["threshold"].map(str, na_action="ignore")
    return table.assign(**texts).to_csv(index=False, float_format="%.4f", lineterminator="\n")


def _escape_formula(cell: object) -> object:
    """The cell, with a leading apostrophe if a spreadsheet would run it as a formula."""
    if not isinstance(cell, str):
        return cell
    # A lone carriage return is not quoted, and would end the row.
    text = re.sub("\r\n?", "\n", cell)
    return f"'{text}" if re.match(r"[\t\r]|\s*[-=+@]", cell) else text


def adversarial_texts(run: RunData) -> pd.DataFrame:
    """Every success, with class names, for a person to read."""
    rows = []
    for cell in run.manifest.cells:
        show = run.task_of(cell).answers.show
        rows += [
            (
                cell.defender, cell.seed, cell.attack, r.example,
                show(r.final_label, r.adversarial), show(r.prediction, r.adversarial),
                r.text, r.text_pair, r.adversarial, len(r.edits), r.similarity, r.stage,
                r.meaning_kept,
            )
            for r in run.stored_records(cell)
            if r.outcome == "success" and r.text is not None
        ]  # fmt: skip
    return pd.DataFrame(rows, columns=ADVERSARIAL_COLUMNS)


def suspects(run: RunData) -> pd.DataFrame:
    """The training rows that a defender took for mislabelled, the least likely label first."""
    return pd.DataFrame(
        {"defender": model.defender, "seed": model.seed} | row
        for model in run.manifest.models
        for row in run.profile_of(model).get("suspects", ())
    )


def successes_jsonl(runs: Iterable[RunData]) -> str:
    """The successes under their right labels, to train on. A CSV file would alter some texts.

    Each text is given once, and not at all if labellers gave it another class.
    """
    lines: dict[str, str] = {}
    for run in (run for run in runs if run.has_texts):
        for cell in run.manifest.cells:
            attack = run.manifest.attack(cell.attack)
            for record in run.stored_records(cell):
                for success, valid in zip(
                    record.successes, record.valid or repeat(None), strict=False
                ):
                    if valid is not False:
                        row = _training_row(run, run.task_of(cell), success)
                        line = json.dumps(row | {"edit_kind": attack.edit_kind_of(success.stage)})
                        lines.setdefault(json.dumps(row), line + "\n")
    return "".join(lines.values())


def _training_row(run: RunData, task: Task, success: Record) -> dict[str, Any]:
    data = run.manifest.data
    assert success.adversarial is not None
    both = {"text": success.text, "text_pair": success.text_pair}
    fields = {key: text for key, text in both.items() if text}
    name = task.answers.show(success.label)
    label = dict(zip(data.classes, data.labels, strict=True)).get(name, name)
    plain = fields | {data.attack_field: success.adversarial, "label": label}
    row = task.data.as_row(success.adversarial, success.final_label) or plain
    original = list(fields.values()) if success.text_pair else success.text
    return row | _span_cells(task, success) | {"attacked_from": success.marked or original}


def _span_cells(task: Task, success: Record) -> dict[str, Any]:
    """The columns that mark a text's spans, as the data has them."""
    if not (success.marked and success.text and success.adversarial):
        return {}
    spans = success.adversarial_spans or ()
    cells: dict[str, Any] = dict(zip(task.protect or ["span"], spans, strict=False))
    links = links_in(success.marked) if task.links else ()
    for role, (column, link) in enumerate(zip(task.links or (), links, strict=False)):
        name = success.adversarial[slice(*spans[role])]
        is_same = name == success.text[slice(*success.spans[role])]
        cells[column] = link if is_same else (success.adversarial_links or {}).get(name)
    return cells
