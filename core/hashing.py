"""The one hash behind fingerprints, example ids, seeds and checksums."""

import hashlib
import json
from dataclasses import fields, is_dataclass
from typing import Any


def stable_hash(*parts: Any) -> str:
    """Of JSON values and dataclasses. Stored samples, seeds and checksums rest on its values."""
    text = json.dumps(parts, sort_keys=True, default=_fields)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def as_table(value: Any) -> Any:
    """A dataclass as JSON values, with every field."""
    return json.loads(json.dumps(value, default=_fields))


def _fields(value: Any) -> dict[str, Any]:
    if not is_dataclass(value):
        raise TypeError(f"a {type(value).__name__} cannot be stored")
    return {field.name: getattr(value, field.name) for field in fields(value)}
