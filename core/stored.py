"""Settings in the form that content keys and the manifest hold."""

from dataclasses import fields, is_dataclass
from typing import Any

# A field that released keys lack. At its default it stays out of a key, so that they still hold.
LATER = {"later": True}


def stored_form(value: Any) -> Any:
    """A dataclass as JSON values, without its later fields while they are at their defaults."""
    if isinstance(value, tuple | list):
        return list(map(stored_form, value))
    if isinstance(value, dict):
        return {key: stored_form(each) for key, each in value.items()}
    if not is_dataclass(value):
        return value
    own = ((each, getattr(value, each.name)) for each in fields(value))
    return {
        f.name: stored_form(v) for f, v in own if not (f.metadata.get("later") and v == f.default)
    }
