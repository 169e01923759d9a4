"""Validate a table of the config against a dataclass, with pydantic.

The dataclass's fields are the table's keys. A field's metadata may give bounds (`min`, `above`,
`max`, `below`; for a list they apply to its items), mark it `secret` (no message shows its value)
or mark it `from_data` (it is not a key). Each class's validator is built on first use.
"""

import inspect
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import MISSING, Field, asdict, fields, is_dataclass
from functools import cache, partial
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NotRequired,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

import pydantic
from typing_extensions import TypedDict  # before Python 3.12, pydantic takes no other

from textsiege.core.errors import UsageError, choices, first_line, format_error
from textsiege.core.hashing import as_table
from textsiege.tasks.data.labels import parse_number

T = TypeVar("T")
_STRICT = pydantic.ConfigDict(
    strict=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True
)
_BOUNDS = {"min": "ge", "above": "gt", "max": "le", "below": "lt"}
_A_LIST = """a list, such as [0, 1] or ["a", "b"]; in a shell, put single quotes round it"""
# By the type of pydantic's error.
_EXPECTED_TYPE = {
    "int_type": "a whole number",
    "float_type": "a number",
    "finite_number": "a number",
    "string_type": "text in quotes",
    "bool_type": "true or false",
    "list_type": _A_LIST,
    "tuple_type": _A_LIST,
    "dict_type": 'a table, such as { key = "value" }',
}
_EXPECTED_RANGE = {
    "greater_than_equal": "at least {min}",
    "greater_than": "above {above}",
    "less_than_equal": "at most {max}",
    "less_than": "below {below}",
}


def from_table(cls: Callable[..., T], table: Any, where: str, other_keys: Sequence[str] = ()) -> T:
    """Make a `cls` from the table whose dotted name is `where`. The caller reads `other_keys`."""
    if not isinstance(table, dict):
        raise UsageError(
            f"{where} must be a table of keys, written under [{where}].", code="not-a-table"
        )
    keys = config_fields(cls)
    refuse_unknown(table, [*other_keys, *keys], where)
    try:
        values = _validator(cls).validate_python({key: table[key] for key in keys if key in table})
    except pydantic.ValidationError as error:
        raise _usage_error(error.errors()[0], cls, where) from None
    try:
        settings: Any = cls(**values)
        json.dumps(asdict(settings))
    except Exception as error:  # the class's own check, or a default that cannot be stored
        cause = first_line(error) if type(error) is ValueError else format_error(error)
        raise UsageError(
            f"{where} has settings that cannot be used: {cause}.", "bad-settings"
        ) from error
    return settings


def refuse_unknown(table: Mapping[str, Any], known: Sequence[str], where: str = "") -> None:
    for key in table:
        if key not in known:
            raise UsageError(
                f'unknown key "{_dotted(where, key)}". Correct or remove it. {choices(key, known)}',
                code="unknown-key",
            )


def config_fields(cls: Any) -> dict[str, Field[Any]]:
    """The fields that a table may set."""
    declared = fields(cls) if is_dataclass(cls) else ()
    return {key.name: key for key in declared if key.init and not key.metadata.get("from_data")}


def keys_marked(cls: Any, mark: str) -> list[str]:
    """The keys whose metadata has this mark, such as "path"."""
    return [key for key, field in config_fields(cls).items() if field.metadata.get(mark)]


def settings_table(settings: Any) -> dict[str, Any]:
    """The table that gives these settings, with every default written out."""
    return as_table({key: getattr(settings, key) for key in config_fields(settings)})


def is_required(field: Field[Any]) -> bool:
    return field.default is MISSING and field.default_factory is MISSING


def type_of(cls: Any, key: str) -> Any:
    """A key's type hint, without `| None`: an unset key is left out of its table."""
    owner = next(base for base in cls.__mro__ if key in inspect.get_annotations(base))
    raw = inspect.get_annotations(owner)[key]
    # One hint at a time, since another may name something imported only for type checkers.
    namespace = {"__module__": owner.__module__, "__annotations__": {key: raw}}
    try:
        hint = get_type_hints(type(owner.__name__, (), namespace))[key]
    except NameError:
        return Any
    if get_origin(hint) not in (Union, UnionType):
        return hint
    first, *others = (member for member in get_args(hint) if member is not NoneType)
    return Any if others else first


def key_types(cls: Any) -> dict[str, Any]:
    """Each key's type as pydantic checks it, with its bounds, and its default for editors."""
    types = {}
    for key, field in config_fields(cls).items():
        shown = None if field.default in (MISSING, None) else {"default": field.default}
        checked = _checked_type(type_of(cls, key), field.metadata)
        types[key] = Annotated[checked, pydantic.Field(json_schema_extra=shown)]
    return types


def table_type(name: str, types: dict[str, Any], required: Iterable[str] = ()) -> Any:
    """A TypedDict, since a plug-in's keys could clash with the attributes of a pydantic model."""
    optional = {key: NotRequired[types[key]] for key in types.keys() - set(required)}
    return pydantic.with_config(_STRICT)(TypedDict(name, types | optional))  # type: ignore[operator]


@cache
def _validator(cls: Any) -> pydantic.TypeAdapter[dict[str, Any]]:
    required = [key for key, field in config_fields(cls).items() if is_required(field)]
    return pydantic.TypeAdapter(table_type(cls.__name__, key_types(cls), required))


def _checked_type(hint: Any, metadata: Mapping[str, Any]) -> Any:
    origin: Any = get_origin(hint) or hint
    limits = {theirs: metadata[ours] for ours, theirs in _BOUNDS.items() if ours in metadata}
    if origin in (list, tuple):
        items = tuple(
            each if each is ... else _checked_type(each, metadata) for each in get_args(hint)
        )
        # TOML has no tuples, so a list must do for one.
        checked, limits = origin[items] if items else origin, {"strict": origin is list}
    elif origin is dict:
        checked = dict[str, Any]
    elif origin is str:
        checked, limits = str, {"min_length": 1}
    else:
        checked = hint if origin in (int, float, bool, Literal) else Any  # a plug-in's own type
    lenient = pydantic.BeforeValidator(partial(coerce, hint=hint))
    return Annotated[checked, pydantic.Field(**limits), lenient]


def coerce(value: Any, hint: Any) -> Any:
    """The value in the hinted type, if it can mean only one thing. Otherwise it is unchanged.

    pydantic's lax mode guesses more: it reads `true` and "1.000" as the whole number 1.
    """
    origin = get_origin(hint) or hint
    if origin is Literal:
        return match_keyword(value, get_args(hint)) or value
    if hint in (int, float) and isinstance(value, str):
        number = parse_number(value)
        return number if isinstance(number, int | hint) else value
    if hint is bool and (word := match_keyword(value, ("true", "false"))):
        return word == "true"
    if hint is str and isinstance(value, int):
        return json.dumps(value)
    if origin in (list, tuple) and isinstance(value, int | float | str):
        # A text such as [a,b] is a list that a shell has taken the quotes out of.
        return value if value == "" or re.search(r"[\[,]", str(value)) else [value]
    return value


def normalise_word(word: str) -> str:
    """A key or a keyword in lower case and ordinary letters, with "_" between its parts."""
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFKC", word).strip().lower())


def match_keyword(value: Any, keywords: Iterable[Any]) -> str | None:
    """The keyword that a value spells, if there is exactly one."""
    if not isinstance(value, str):
        return None
    plain = normalise_word(value).removesuffix(".")
    matches = [word for word in keywords if isinstance(word, str) and normalise_word(word) == plain]
    return matches[0] if len(matches) == 1 else None


def _usage_error(error: Mapping[str, Any], cls: Any, where: str) -> UsageError:
    """One of pydantic's errors, in the config's terms."""
    cause, value, (key, *indices) = error["type"], error["input"], error["loc"]
    name = _dotted(where, key, *indices)
    metadata = config_fields(cls)[key].metadata
    if cause == "missing":
        return UsageError(f"{name} is missing. Add it.", code="missing-key")
    if cause == "string_too_short":
        return UsageError(f"{name} is empty. Give it a value, or leave it out.", code="empty-value")
    shown = _shown(value, bool(metadata.get("secret")))
    if cause == "literal_error":
        hint = type_of(cls, key)
        while get_origin(hint) is not Literal:
            hint = next(each for each in get_args(hint) if get_args(each))
        fix = choices(str(value), map(str, get_args(hint)))
        return UsageError(f"{name} cannot be {shown}. {fix}", code="unknown-choice")
    if cause in _EXPECTED_RANGE:
        bound = _EXPECTED_RANGE[cause].format_map(metadata)
        return UsageError(f"{name} is {shown}, but must be {bound}.", code="out-of-range")
    wanted = f"but must be {_EXPECTED_TYPE[cause]}" if cause in _EXPECTED_TYPE else error["msg"]
    return UsageError(f"{name} is {shown}, {wanted}.", code="wrong-type")


def _shown(value: Any, is_secret: bool) -> str:
    if isinstance(value, dict | list):  # which may hold a secret
        return "a table" if isinstance(value, dict) else "a list"
    return "a hidden value" if is_secret else json.dumps(value, default=str, ensure_ascii=False)


def _dotted(*parts: Any) -> str:
    return ".".join(str(part) for part in parts if part != "")
