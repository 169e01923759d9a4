"""Settings in the form that content keys and the manifest hold."""

from dataclasses import Field, fields, is_dataclass
from typing import Any

# Marks a field that released keys lack. It stays out of a key at its default, so those keys hold.
LATER = {"later": True}


def formerly(value: Any) -> dict[str, Any]:
    """Marks a field that released keys lack, where they stand for `value` and not its default."""
    return {"formerly": value}


def former_values(method: Any) -> dict[str, Any]:
    """The settings that make a method, or its class, do what it did in earlier releases."""
    declared = fields(method) if is_dataclass(method) else ()
    return {
        each.name: each.metadata["formerly"] for each in declared if "formerly" in each.metadata
    }


def stored_form(value: Any) -> Any:
    """A dataclass as JSON values, without the settings that released keys lack."""
    if isinstance(value, tuple | list):
        return list(map(stored_form, value))
    if isinstance(value, dict):
        return {key: stored_form(item) for key, item in value.items()}
    if not is_dataclass(value):
        return value
    settings = ((field, getattr(value, field.name)) for field in fields(value))
    return {
        field.name: stored_form(item) for field, item in settings if not _goes_unsaid(field, item)
    }


def _goes_unsaid(field: Field[Any], setting: Any) -> bool:
    if "formerly" in field.metadata:
        return setting == field.metadata["formerly"]
    return bool(field.metadata.get("later")) and setting == field.default
