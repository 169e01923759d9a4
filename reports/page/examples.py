"""The examples behind each figure, in the compact form that script.js reads."""

from collections.abc import Callable
from typing import Any

from textsiege.core.examples import Answer
from textsiege.core.task import Task
from textsiege.reports.edits import pieces
from textsiege.reports.run_data import (
    EDIT_BUDGETS,
    OUTCOMES,
    Record,
    RunData,
    final_label,
    withstands,
)


def examples_of(run: RunData) -> dict[str, Any]:
    """Each text once, and an adversarial one as its differences."""
    data = run.manifest.data
    cells = []
    texts: list[list[str] | None] = [None] * len(data.sample)
    for cell in run.manifest.cells:
        records = run.sample_records(cell)
        for place, record in enumerate(records):
            if record and record["text"] and texts[place] is None:
                texts[place] = [text for text in (record["text"], record["text_pair"]) if text]
        cells.append(cell.place | _cell_examples(records, data.attack_field, run.task_of(cell)))
    return {
        "ids": data.sample,
        "texts": texts,
        "attacked": data.attack_index,
        "worst": run.worst_case_attacks,
        "titles": run.attack_titles,
        "cells": cells,
        "marks": run.task.unit == "entity",  # its answers are marked in the text
    }


def _cell_examples(records: list[Record | None], field: str, task: Task) -> dict[str, Any]:
    answers: dict[str, int] = {}  # each is written once, and the rows give its number

    def number_of(answer: Answer, text: str | None) -> int:
        return answers.setdefault("" if answer is None else task.show(answer, text), len(answers))

    rows = [_example(record, field, number_of) if record else None for record in records]
    return {"answers": list(answers), "rows": rows}


def _example(
    record: Record, field: str, number_of: Callable[[Answer, str | None], int]
) -> list[Any]:
    """A record's values, in the order that script.js unpacks. The detail is edits or a remark."""
    detail: Any = record.get("error")
    if record.get("no_candidates"):
        limit = record.get("dropped_by")
        detail = f"{limit} dropped every edit" if limit else "nothing to edit"
    if record["adversarial"]:
        detail = [
            [len(kept), len(old), new]
            for kept, old, new in pieces(record[field], record["adversarial"])
            if old or new
        ]
    final = record["adversarial"] or record[field]
    return [
        OUTCOMES.index(record["outcome"]),
        number_of(final_label(record), final),
        number_of(record["prediction"], final),
        record["queries"],
        sum(withstands(record, budget) for budget in EDIT_BUDGETS.values()),
        detail or 0,
        record.get("similarity") or 0,
        record.get("stage") or 0,
    ]
