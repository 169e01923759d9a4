"""Fill a dataclass from a table of the config, checking each key, type and range."""

import json
import math
import operator
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, Field, asdict, fields
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from textsiege.bench.config.written_numbers import number_in
from textsiege.core.errors import UsageError, cause_of, choices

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
    hints = hints_of(kind)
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


def hints_of(kind: type) -> dict[str, Any]:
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


def plain_word(word: str) -> str:
    """A key or a keyword in lower case and ordinary letters, with "_" between its parts."""
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFKC", word).strip().lower())


def keyword_among(value: Any, keywords: Iterable[Any]) -> str | None:
    """The keyword that a value spells, if there is exactly one."""
    if not isinstance(value, str):
        return None
    plain = plain_word(value).removesuffix(".")
    matches = [word for word in keywords if isinstance(word, str) and plain_word(word) == plain]
    return matches[0] if len(matches) == 1 else None


def as_meant(value: Any, hint: Any) -> Any:
    """The value in the hinted type, where it can mean only one thing. Otherwise it stays."""
    hint = _without_none(hint)
    if get_origin(hint) is Literal:
        return keyword_among(value, get_args(hint)) or value
    if hint in (int, float) and isinstance(value, str):
        number = number_in(value)
        return number if isinstance(number, int | hint) else value
    if hint is bool and (word := keyword_among(value, ("true", "false"))):
        return word == "true"
    if hint is str and type(value) is int:
        return str(value)
    if hint in (list, list[Any]) and isinstance(value, int | float | str):
        # A text such as [a,b] is a list that a shell has taken the quotes out of.
        return value if value == "" or re.search(r"[\[,]", str(value)) else [value]
    return value


def _without_none(hint: Any) -> Any:
    if get_origin(hint) not in (Union, UnionType):
        return hint
    first, *others = [member for member in get_args(hint) if member is not NoneType]
    return Any if others else first


def checked(value: Any, hint: Any, key: str, bounds: Mapping[str, float] | None = None) -> Any:
    hint = _without_none(hint)
    value = as_meant(value, hint)
    if get_origin(hint) is Literal:
        if value not in get_args(hint):
            raise UsageError(
                f'{key} cannot be "{value}". {choices(str(value), map(str, get_args(hint)))}'
            )
        return value
    is_secret = bool(bounds and bounds.get("secret"))
    shown = "not valid" if is_secret else json.dumps(value, default=str, ensure_ascii=False)
    if hint is float and type(value) is int and abs(value) < 1e300:
        value = float(value)  # so that 1 and 1.0 give the same fingerprint
    wanted = get_origin(hint) or hint
    if wanted not in _TYPE_NAMES:  # a plug-in's own type
        return tuple(value) if wanted is tuple and isinstance(value, list) else value
    if type(value) is not wanted or (wanted is float and not math.isfinite(value)):
        raise UsageError(
            f"{key} is {shown}, {'and' if is_secret else 'but'} must be {_TYPE_NAMES[wanted]}."
        )
    if wanted is list and get_args(hint) == (str,):
        value = [checked(item, str, f"an entry of {key}", bounds) for item in value]
    if value == "":
        raise UsageError(f"{key} is empty. Give it a value, or leave it out.")
    for name, (holds, words) in _BOUNDS.items():
        bound = (bounds or {}).get(name)
        if bound is not None and not holds(value, bound):
            raise UsageError(f"{key} is {shown}, but must be {words} {bound}.")
    return value
