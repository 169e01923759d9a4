"""The successes under their right labels, as data to train on."""

import json
from collections.abc import Iterable
from itertools import repeat

from textsiege.reports.run_data import RunData, final_label, successes_of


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
                    row["attacked_from"] = original
                    kind = run.manifest.attack(cell.attack).edit_kind_of(success.get("stage"))
                    lines.setdefault(json.dumps(row), json.dumps(row | {"edit_kind": kind}) + "\n")
    return "".join(lines.values())
