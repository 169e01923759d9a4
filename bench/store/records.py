"""One attacked example as a line of the run folder."""

from typing import Any

from textsiege.core.hashing import stable_hash
from textsiege.core.task import Task
from textsiege.reports.manifest import Manifest
from textsiege.reports.run_data import OUTCOMES, Record

# The fields that every release has written.
_TYPES: dict[str, Any] = {
    "cell": str, "example": str, "text": str, "text_pair": str | None, "label": object,
    "adversarial": str | None, "prediction": object, "queries": int, "words": int,
    "queries_to_success": int | None, "edits": list, "budget_exhausted": bool, "unconfirmed": bool,
}  # fmt: skip
_UNSEALED = ("defender", "attack", "checksum")  # names may change, and the cell's key says more


def checksum(record: Record) -> str:
    return stable_hash({name: value for name, value in record.items() if name not in _UNSEALED})


def is_record(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and value.get("outcome") in OUTCOMES
        and all(name in value and isinstance(value[name], kind) for name, kind in _TYPES.items())
    )


def has_answers(record: Record, task: Task) -> bool:
    prediction = record["prediction"]
    return task.is_answer(record["label"]) and (prediction is None or task.is_answer(prediction))


def text_of(record: Record) -> str | tuple[str, str]:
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
