"""What `textsiege list` shows."""

import inspect
import json
from dataclasses import MISSING, asdict, fields
from typing import Any

from textsiege.attackers.recipes import ATTACKS
from textsiege.attackers.settings import PRESETS, Threat, with_preset_limits
from textsiege.defenders.kinds import DEFENDERS

METHODS: dict[str, dict[str, Any]] = {"defenders": DEFENDERS, "attacks": ATTACKS}


def catalogue() -> dict[str, dict[str, dict[str, Any]]]:
    return {
        "defenders": {kind: _described(method) for kind, method in DEFENDERS.items()},
        "attacks": {kind: _described(method) for kind, method in ATTACKS.items()},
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
            lines.append(f"  {kind:<13}{entry['summary']}")
            declared = fields(METHODS[section][kind]) if section in METHODS else ()
            required = [field.name for field in declared if field.default is MISSING]
            defaults = [
                f"{name} ({'required' if name in required else 'unset'})"
                if value is None
                else f"{name} = {json.dumps(value)}"
                for name, value in entry["parameters"].items()
            ]
            lines += [" " * 15 + ", ".join(defaults)] if defaults else []
    return "\n".join(lines[1:])


def _described(method: Any) -> dict[str, Any]:
    defaults = {f.name: None if f.default is MISSING else f.default for f in fields(method)}
    return {"summary": inspect.cleandoc(method.__doc__).splitlines()[0], "parameters": defaults}


def _limits(threat: Threat) -> dict[str, Any]:
    limits = asdict(with_preset_limits(threat, "portable"))
    return {name: value for name, value in limits.items() if name != "preset"}
