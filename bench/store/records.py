"""Records and predictions as JSON lines.

`json` parses and writes them, since msgspec's JSON refuses the half characters in some texts.
"""

import json
from collections.abc import Collection
from typing import Any

import msgspec
from msgspec.structs import asdict

from textsiege.core.hashing import stable_hash
from textsiege.core.records import Prediction, Record
from textsiege.core.task import Task

_FIRST = "cell", "defender", "attack", "seed", "example", "example_seed", "text", "text_pair"
# A record lacks these until it is stored, or has a default for them, but every line has them.
_REQUIRED = {
    "cell", "example", "text", "text_pair", "label", "adversarial", "queries_to_success", "edits",
    "budget_exhausted", "unconfirmed",
}  # fmt: skip
# Left out when None. Checksums depend on which fields a line has.
_OPTIONAL = (
    "spans", "marked", "adversarial_links", "adversarial_label", "adversarial_spans", "dropped_by",
    "score", "valid", "meaning_kept", "names",
)  # fmt: skip
_NOT_IN_CHECKSUM = "defender", "attack", "checksum"  # names may change, and `cell` identifies both


def record_fields(record: Record) -> dict[str, Any]:
    """The record as its line has it, with a checksum, and with `valid` after an audit."""
    stages = [_given(asdict(stage), _OPTIONAL) for stage in record.stages]
    fields = asdict(record) | {"stages": stages}
    fields |= {"spans": record.spans or None, "names": record.names or None}
    fields = dict.fromkeys(_FIRST) | _given(fields, _OPTIONAL)
    stored = {name: value for name, value in fields.items() if name != "valid"}
    return fields | {"checksum": checksum(stored)}


def parse_record(line: bytes) -> Record | None:
    """The line's record, or None if it is damaged."""
    try:
        fields = json.loads(line)
        record = msgspec.convert(fields, Record)
    except ValueError:
        return None
    return record if fields.keys() >= _REQUIRED and record.text is not None else None


def checksum(fields: dict[str, Any]) -> str:
    return stable_hash({name: fields[name] for name in fields if name not in _NOT_IN_CHECKSUM})


def was_edited(line: bytes) -> bool:
    """Whether the line has a checksum that does not match."""
    fields = json.loads(line)
    return "checksum" in fields and fields["checksum"] != checksum(fields)


def has_valid_answers(record: Record, task: Task) -> bool:
    others = record.prediction, record.adversarial_label, *record.by_rate
    answers = record.label, *(answer for answer in others if answer is not None)
    return all(map(task.answers.is_answer, answers))


def prediction_fields(prediction: Prediction) -> dict[str, Any]:
    return _given(asdict(prediction), ("score", "counts", "error"))


def parse_prediction(line: bytes) -> Prediction:
    return msgspec.convert(json.loads(line), Prediction)


def audited_texts(success: Record, attack_index: int) -> dict[str, tuple[str | None, ...]]:
    """The original and the adversarial text, each with its pair, by their ids in an audit."""
    original = success.text, success.text_pair
    attacked = (*original[:attack_index], success.adversarial, *original[attack_index + 1 :])
    # The letter stops a spreadsheet from reading an id as a number.
    return {f"t{stable_hash(texts)[:12]}": texts for texts in (original, attacked)}


def with_validity(record: Record, labels: dict[str, str], attack_index: int, task: Task) -> Record:
    """The record with `valid`: whether an audit gave each adversarial text the true class.

    That is None unless both texts have a label, and the original's agrees with the data.
    """
    if record.outcome != "success":
        return record
    true_class = task.answers.show(record.label).lower()

    def is_valid(success: Record) -> bool | None:
        given = [labels.get(name, "").lower() for name in audited_texts(success, attack_index)]
        return given[-1] == true_class if all(given) and given[0] == true_class else None

    return msgspec.structs.replace(record, valid=tuple(map(is_valid, record.successes)))


def _given(fields: dict[str, Any], optional: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None or key not in optional}
