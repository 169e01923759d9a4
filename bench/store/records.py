"""One attacked example as a line of the run folder."""

import json
from typing import Any

import msgspec
from msgspec.structs import asdict

from textsiege.core.hashing import stable_hash
from textsiege.core.manifest import Manifest
from textsiege.core.records import Record
from textsiege.core.task import Task

_REQUIRED = {
    "cell", "example", "text", "text_pair", "label", "adversarial", "queries_to_success", "edits",
    "budget_exhausted", "unconfirmed",
}  # fmt: skip
_OPTIONAL = (
    "marked", "adversarial_links", "adversarial_label", "adversarial_spans", "dropped_by", "score",
    "valid",
)  # fmt: skip
_UNSEALED = ("defender", "attack", "checksum")  # names may change, and the cell's key says more


def checksum(record: dict[str, Any]) -> str:
    return stable_hash({name: value for name, value in record.items() if name not in _UNSEALED})


def record_line(record: Record) -> str:
    def given(fields: dict[str, Any]) -> dict[str, Any]:
        return {k: v for k, v in fields.items() if v is not None or k not in _OPTIONAL}

    fields = given(asdict(record)) | {"stages": [given({**each}) for each in record.stages]}
    if not record.spans:
        del fields["spans"]
    return json.dumps(fields | {"checksum": checksum(fields)})


def as_record(value: Any) -> Record | None:
    record = msgspec.convert(value, Record)
    return record if value.keys() >= _REQUIRED and record.text is not None else None


def has_answers(record: Any, task: Task) -> bool:
    prediction = record["prediction"]
    return task.is_answer(record["label"]) and (prediction is None or task.is_answer(prediction))


def text_of(record: Any) -> str | tuple[str, str]:
    """As the victim was given it."""
    text: str = record["marked" if "marked" in record else "text"]
    return text if record["text_pair"] is None else (text, record["text_pair"])


def text_ids(success: Record, manifest: Manifest) -> dict[str, tuple[str | None, ...]]:
    """The original and then the adversarial fields, under ids that a spreadsheet leaves alone."""
    attacked = success | {manifest.data.attack_field: success["adversarial"]}
    texts = ((record["text"], record["text_pair"]) for record in (success, attacked))
    return {f"t{stable_hash(fields)[:12]}": fields for fields in texts}


def validity(success: Record, manifest: Manifest, labels: dict[str, str]) -> bool | None:
    """Whether people gave the adversarial text the true class.

    None without both labels, or if even the original was given another class than the data's.
    """
    true_class = manifest.task.show(success["label"]).lower()
    labelled = [labels.get(name, "").lower() for name in text_ids(success, manifest)]
    return labelled[-1] == true_class if all(labelled) and labelled[0] == true_class else None
