"""The examples behind each figure, in the compact form that script.js reads."""

from collections.abc import Callable
from typing import Any

from textsiege.core.examples import Answer
from textsiege.core.records import OUTCOMES, Record
from textsiege.core.task import Task
from textsiege.reports.edits import word_diff
from textsiege.reports.run_data import EDIT_BUDGETS, RunData


def examples_of(run: RunData) -> dict[str, Any]:
    """Each text once, and an adversarial one as its differences."""
    data = run.manifest.data
    cells = []
    texts: list[list[str] | None] = [None] * len(data.sample)
    for cell in run.manifest.cells:
        records = run.sample_records(cell)
        for place, record in enumerate(records):
            if record and record.text and texts[place] is None:
                texts[place] = [text for text in (record.text, record.text_pair) if text]
        cells.append(cell.place | _cell_examples(records, data.attack_field, run.task_of(cell)))
    return {
        "ids": data.sample,
        "texts": texts,
        "attacked": data.attack_index,
        "worst": run.worst_case_attacks,
        "titles": run.attack_titles,
        "cells": cells,
        "whole": run.has_texts,
        "marks": run.task.metrics.marks_text,
    }


def _cell_examples(records: list[Record | None], field: str, task: Task) -> dict[str, Any]:
    answers: dict[str, int] = {}  # each is written once, and the rows give its number

    names = {key: name for record in records if record for key, name in record.names.items()}

    def number_of(answer: Answer, text: str | None) -> int:
        shown = "" if answer is None else task.answers.show(answer, text)
        return answers.setdefault(names.get(shown, shown), len(answers))

    rows = [_example(record, field, number_of) if record else None for record in records]
    return {"answers": list(answers), "rows": rows}


def _example(
    record: Record, field: str, number_of: Callable[[Answer, str | None], int]
) -> list[Any]:
    """A record's values, in the order that script.js unpacks. The detail is edits or a remark."""
    original = getattr(record, field)
    detail: Any = record.error
    if record.no_candidates:
        limit = record.dropped_by
        detail = f"{limit} dropped every edit" if limit else "nothing to edit"
    if record.adversarial:
        detail = [
            [len(kept), len(old), new]
            for kept, old, new in word_diff(original, record.adversarial)
            if old or new
        ]
    final = record.adversarial or original
    return [
        OUTCOMES.index(record.outcome),
        number_of(record.final_label, final),
        number_of(record.prediction, final),
        record.queries,
        sum(record.withstands(budget) for budget in EDIT_BUDGETS.values()),
        detail or 0,
        record.similarity or 0,
        record.stage or 0,
        record.meaning_kept or 0,
        int(record.text is not None),
    ]
