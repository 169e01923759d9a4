"""Fill a dataclass from a table of the config, checking each key, type and range."""

import json
import math
import operator
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, Field, asdict, fields
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from textsiege.bench.errors import UsageError, cause_of, choices

Filled = TypeVar("Filled")
_BOUNDS = {
    "min": (operator.ge, "at least"),
    "above": (operator.gt, "above"),
    "max": (operator.le, "at most"),
    "below": (operator.lt, "below"),
}
_TYPE_NAMES = {
    int: "a whole number",
    float: "a number",
    str: "text in quotes",
    bool: "true or false",
    list: """a list, such as [0, 1] or ["a", "b"]; in a shell, put single quotes round it""",
}


def fill(kind: type[Filled], table: Any, where: str, also: Iterable[str] = ()) -> Filled:
    """Make a `kind` from the table, whose dotted name is `where`.

    `also` lists the keys that the caller reads itself.
    """
    if not isinstance(table, dict):
        raise UsageError(f"{where} must be a table of keys, written under [{where}].")
    declared: tuple[Field[Any], ...] = fields(kind)  # type: ignore[arg-type]
    known = {
        field.name: field
        for field in declared
        if field.init and not field.metadata.get("from_data")
    }
    refuse_unknown(table, [*also, *known], f"{where}.")
    hints = _hints(kind)
    values = {}
    for name, field in known.items():
        if name in table:
            values[name] = checked(table[name], hints[name], f"{where}.{name}", field.metadata)
        elif field.default is MISSING and field.default_factory is MISSING:
            raise UsageError(f"{where}.{name} is missing. Add it.")
    try:
        filled: Any = kind(**values)
        json.dumps(asdict(filled))
    except Exception as error:  # a plug-in's own check, or a default that cannot be stored
        raise UsageError(f"{where} has settings that cannot be used: {cause_of(error)}.") from error
    return filled


def _hints(kind: type) -> dict[str, Any]:
    try:
        return get_type_hints(kind)
    except NameError:  # a plug-in's hint names something that is imported only for type checkers
        return {field.name: Any for field in fields(kind)}


def keys_marked(kind: Any, mark: str) -> list[str]:
    """The keys of a defender or attack whose metadata has this mark, such as "path"."""
    return [field.name for field in fields(kind) if field.metadata.get(mark)] if kind else []


def refuse_unknown(table: Mapping[str, Any], known: list[str], prefix: str = "") -> None:
    for key in table:
        if key not in known:
            raise UsageError(f'unknown key "{prefix}{key}". {choices(key, known)}')


def checked(value: Any, hint: Any, key: str, bounds: Mapping[str, float] | None = None) -> Any:
    if get_origin(hint) in (Union, UnionType):
        hint, *others = [member for member in get_args(hint) if member is not NoneType]
        hint = Any if others else hint
    if get_origin(hint) is Literal:
        if value not in get_args(hint):
            raise UsageError(
                f'{key} cannot be "{value}". {choices(str(value), map(str, get_args(hint)))}'
            )
        return value
    shown = json.dumps(value, default=str, ensure_ascii=False)
    if hint is float and type(value) is int and abs(value) < 1e300:
        value = float(value)  # so that 1 and 1.0 give the same content key
    wanted = get_origin(hint) or hint
    if wanted not in _TYPE_NAMES:  # a plug-in's own type
        return tuple(value) if wanted is tuple and isinstance(value, list) else value
    if type(value) is not wanted or (wanted is float and not math.isfinite(value)):
        raise UsageError(f"{key} is {shown}, but must be {_TYPE_NAMES[wanted]}.")
    if wanted is list and get_args(hint) == (str,):
        value = [checked(item, str, f"an entry of {key}") for item in value]
    if value == "":
        raise UsageError(f"{key} is empty. Give it a value, or leave it out.")
    for name, (holds, words) in _BOUNDS.items():
        bound = (bounds or {}).get(name)
        if bound is not None and not holds(value, bound):
            raise UsageError(f"{key} is {shown}, but must be {words} {bound}.")
    return value
