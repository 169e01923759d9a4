"""A defender's `with`: the methods that join it in one model."""

from itertools import combinations
from typing import Any, NamedTuple

from textsiege.attackers.registry import ATTACKS
from textsiege.bench.config.validation import checked, fill, keys_marked
from textsiege.core.errors import UsageError, choices
from textsiege.core.hashing import as_table
from textsiege.defenders.base import Defender
from textsiege.defenders.composition import clash
from textsiege.defenders.registry import DEFENDERS

EXAMPLE = 'with = [{ kind = "love" }, { kind = "label-smoothing" }]'


class Part(NamedTuple):
    kind: str
    method: Any

    def resolved(self) -> dict[str, Any]:
        settings = as_table(self.method).items()
        return {"kind": self.kind} | {key: value for key, value in settings if value is not None}


def parts_in(table: dict[str, Any], main: Part, where: str) -> tuple[Part, ...]:
    """The table's own method, and then those that it is joined with."""
    listed = table.get("with", [])
    if not (isinstance(listed, list) and all(isinstance(item, dict) for item in listed)):
        raise UsageError(f"{where}.with must list tables, as in {EXAMPLE}.")
    places = [f"{where}.with.{index}" for index in range(len(listed))]
    parts = (main, *map(_part, listed, places))
    for part, place in zip(parts, [where, *places], strict=True):
        if listed and not isinstance(part.method, Defender):
            raise UsageError(f"{place}: it is already trained, so nothing can join it.")
        for key in keys_marked(type(part.method), "names_attack"):
            _check_attack(getattr(part.method, key), f"{place}.{key}")
    for first, second in combinations(parts, 2):
        if reason := clash(first.method, second.method):
            raise UsageError(f'{where}: "{first.kind}" cannot go with "{second.kind}": {reason}.')
    return parts


def _part(table: dict[str, Any], where: str) -> Part:
    if "kind" not in table:
        raise UsageError(f"{where}.kind is missing. Write {EXAMPLE}.")
    kind = checked(table["kind"], str, f"{where}.kind")
    if kind.lower() not in DEFENDERS:
        joinable = {name for name, each in DEFENDERS.items() if issubclass(each, Defender)}
        joinable.remove("stabilizer-transfer")
        raise UsageError(
            f'{where}.kind cannot be "{kind}". {choices(kind, sorted(joinable))} A plug-in '
            "goes in the defender's own `kind`, with the built-in ones in `with`."
        )
    method = fill(DEFENDERS[kind.lower()], table, where, also=["kind"])
    return Part(kind.lower(), method)


def _check_attack(kind: str, where: str) -> None:
    adaptive = [name for name, recipe in ATTACKS.items() if recipe.adapts and name != "name-swap"]
    if kind.lower() not in adaptive:
        raise UsageError(f'{where} cannot be "{kind}". {choices(kind, adaptive)}')
