"""Settings in the form that content keys and the manifest hold."""

from dataclasses import fields, is_dataclass
from typing import Any

# Marks a field that released keys lack. It stays out of a key at its default, so those keys hold.
LATER = {"later": True}


def stored_form(value: Any) -> Any:
    """A dataclass as JSON values, without the `LATER` fields that are at their defaults."""
    if isinstance(value, tuple | list):
        return list(map(stored_form, value))
    if isinstance(value, dict):
        return {key: stored_form(item) for key, item in value.items()}
    if not is_dataclass(value):
        return value
    stored = {}
    for field in fields(value):
        setting = getattr(value, field.name)
        if not (field.metadata.get("later") and setting == field.default):
            stored[field.name] = stored_form(setting)
    return stored
