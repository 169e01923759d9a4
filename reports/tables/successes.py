"""The successes under their right labels, as data to train on."""

import json
from collections.abc import Iterable
from itertools import repeat
from typing import Any

from textsiege.core.spans import links_in
from textsiege.core.task import Task
from textsiege.reports.run_data import Record, RunData, final_label, successes_of


def successes_jsonl(runs: Iterable[RunData]) -> str:
    """Each text once, unless labellers gave it another class. A CSV file would alter some."""
    lines: dict[str, str] = {}
    for run in runs:
        data = run.manifest.data
        written = dict(zip(data.classes, data.labels, strict=True))
        for cell in run.manifest.cells:
            for record in filter(None, run.sample_records(cell)):
                successes = successes_of(record) if record["text"] is not None else []
                for success, valid in zip(
                    successes, record.get("valid", repeat(None)), strict=False
                ):
                    if valid is False:
                        continue
                    fields = {key: record[key] for key in ("text", "text_pair") if record[key]}
                    original = list(fields.values()) if "text_pair" in fields else record["text"]
                    name = run.task_of(cell).show(record["label"])
                    row = fields | {data.attack_field: success["adversarial"]}
                    row["label"] = written.get(name, name)
                    row = run.task.as_row(success["adversarial"], final_label(success)) or row
                    row |= _span_cells(run.task, success)
                    row["attacked_from"] = record.get("marked", original)
                    kind = run.manifest.attack(cell.attack).edit_kind_of(success.get("stage"))
                    lines.setdefault(json.dumps(row), json.dumps(row | {"edit_kind": kind}) + "\n")
    return "".join(lines.values())


def _span_cells(task: Task, success: Record) -> dict[str, Any]:
    """The columns that mark a text's spans, as the data has them."""
    spans = success.get("adversarial_spans", ()) if success.get("marked") else ()
    cells = dict(zip(task.protect or ["span"], spans, strict=False))
    links = links_in(success["marked"]) if task.links else ()
    for role, (column, link) in enumerate(zip(task.links or (), links, strict=False)):
        name = success["adversarial"][slice(*spans[role])]
        is_same = name == success["text"][slice(*success["spans"][role])]
        cells[column] = link if is_same else success["adversarial_links"].get(name)
    return cells
