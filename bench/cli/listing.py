"""What `textsiege list` shows."""

import inspect
import json
from dataclasses import MISSING, asdict
from typing import Any

from textsiege.attackers.threats import PRESETS, Threat, with_preset_limits
from textsiege.bench.config.entries import KINDS
from textsiege.bench.config.validation import config_fields, is_required
from textsiege.bench.plugins.loading import entry_point_kinds, load_plugin
from textsiege.core.errors import UsageError


def catalogue() -> dict[str, dict[str, dict[str, Any]]]:
    return {
        **{section: _kinds(section) for section in KINDS},
        "presets": {
            name: {"summary": summary, "parameters": _limits(Threat(name))}
            for name, summary in PRESETS.items()
        },
    }


def catalogue_text() -> str:
    lines = []
    for section, entries in catalogue().items():
        lines += ["", section.capitalize()]
        for kind, entry in entries.items():
            lines.append(f"  {kind:<19} {entry['summary']}")
            required = entry.get("required", ())
            defaults = [
                f"{name} ({'required' if name in required else 'unset'})"
                if value is None
                else f"{name} = {json.dumps(value)}"
                for name, value in entry["parameters"].items()
            ]
            if defaults:
                lines.append(" " * 22 + ", ".join(defaults))
    return "\n".join(lines[1:])


def _kinds(section: str) -> dict[str, dict[str, Any]]:
    kinds = {kind: _described(method) for kind, method in KINDS[section].items()}
    for kind in sorted(entry_point_kinds(section).keys() - kinds.keys()):
        try:
            kinds[kind] = _described(load_plugin(entry_point_kinds(section)[kind], kind).found)
        except UsageError as error:
            kinds[kind] = {"summary": str(error), "parameters": {}, "required": []}
    return kinds


def _described(method: Any) -> dict[str, Any]:
    keys = config_fields(method)
    return {
        "summary": inspect.cleandoc(method.__doc__ or "").partition("\n")[0],
        "parameters": {
            key: None if field.default is MISSING else field.default for key, field in keys.items()
        },
        "required": [key for key, field in keys.items() if is_required(field)],
    }


def _limits(threat: Threat) -> dict[str, Any]:
    limits = asdict(with_preset_limits(threat, "portable"))
    return {name: value for name, value in limits.items() if name != "preset"}
