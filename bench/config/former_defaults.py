"""Settings whose defaults have changed. A folder of an earlier release keeps the former ones.

Its manifest lacks those keys, and that is how such a defender is known.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from textsiege.core.stored import former_values
from textsiege.defenders.composition import composed
from textsiege.defenders.registry import DEFENDERS
from textsiege.reports.manifest import Manifest, Table

from .entries import Entry
from .schema import Config


def as_begun(config: Config, stored: list[Manifest], say: Callable[[str], None]) -> Config:
    """The config for going on with a folder's runs, so that none of its models is trained again.

    A former default holds for every row, or a renamed one or a sweep's new value would differ.
    """
    former = {
        key: value
        for manifest in stored
        for table in manifest.config["defenders"]
        for each in (table, *table.get("with", ()))
        for key, value in _unsaid(each["kind"], each).items()
    }
    defenders = [
        _as_begun(entry, former, say) if entry.parts else entry for entry in config.defenders
    ]
    return replace(config, defenders=defenders)


def spell_out_former_defaults(manifest: Manifest) -> None:
    """Add the keys that an earlier release's defenders lack, so that each row's config holds."""
    described = {defender.name: defender.settings for defender in manifest.defenders}
    for table in manifest.config["defenders"]:
        for each in (table, described.get(table["name"], {})):
            each |= _unsaid(table["kind"], each)
            for part in each.get("with", ()):
                part |= _unsaid(part["kind"], part)


def _unsaid(kind: str, table: Table) -> Table:
    former = former_values(DEFENDERS.get(kind))
    return {key: value for key, value in former.items() if key not in table}


def _as_begun(entry: Entry[Any], former: Table, say: Callable[[str], None]) -> Entry[Any]:
    parts = []
    for part in entry.parts:
        kept = {
            key: former[key]
            for key in former_values(part.method)
            if key in former.keys() - part.given
        }
        for key, old in kept.items():
            say(
                f"{entry.name} keeps {key} = {json.dumps(old)}, as when this folder was begun. For "
                f"the new default, give it {key} = {json.dumps(getattr(part.method, key))}."
            )
        parts.append(part._replace(method=replace(part.method, **kept)) if kept else part)
    method = composed(part.method for part in parts) if parts[1:] else parts[0].method
    return replace(entry, method=method, parts=tuple(parts))
