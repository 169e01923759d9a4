"""The config's JSON Schema, from which an editor completes and checks keys."""

import operator
import tomllib
from functools import reduce
from importlib.resources import files
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from textsiege.attackers.threats import Threat
from textsiege.bench.config.entries import KINDS, EntryKeys, entry_keys
from textsiege.bench.config.schema import DataLists, ResourceConfig, TopLevelKeys
from textsiege.bench.config.validation import key_types, table_type
from textsiege.defenders.base import Defender, Training
from textsiege.tasks.data.config import ONLY_OF_A_TEST_SET, TEST_SET_KEYS, DataConfig
from textsiege.tasks.registry import DEFAULT_KIND, TASKS
from textsiege.victims.settings import ServerOrLanguageModel

# Their subscripts are made at run time, which type checkers do not allow.
_List: Any = list
_Literal: Any = Literal


def json_schema() -> dict[str, Any]:
    """It knows each key in its standard spelling only, and no keys of a plug-in."""
    data = key_types(DataConfig)
    test_set = table_type("test_set", {key: data[key] for key in TEST_SET_KEYS}, ["name"])
    data |= {key: data[key] | listed for key, listed in key_types(DataLists).items()}
    tasks = [_kind_table(f"task-{kind}", kind, cls, {}) for kind, cls in TASKS.items()]
    sections = {
        "data": table_type("data", {k: v for k, v in data.items() if k not in ONLY_OF_A_TEST_SET}),
        "test_sets": _List[test_set],
        "task": reduce(operator.or_, tasks),
        "model": table_type("model", key_types(Training)),
        "threat": table_type("threat", key_types(Threat)),
        "resources": table_type("resources", key_types(ResourceConfig)),
        **{section: _List[_entry_type(section)] for section in KINDS},
    }
    config = table_type("textsiege", key_types(TopLevelKeys) | sections, ["data", *KINDS])
    schema = TypeAdapter(config).json_schema()
    meanings = tomllib.loads((files(__package__) / "keys.toml").read_text("utf-8"))
    for table in (schema, *schema["$defs"].values()):
        own = [meanings[name] for name in _sections_of(table["title"])]
        for key, described in table["properties"].items():
            if meaning := next((each[key] for each in own if key in each), None):
                described["description"] = meaning
    return schema


def _sections_of(table: str) -> list[str]:
    """Where keys.toml describes its keys, the most particular first."""
    kind = table.removeprefix("with-")
    if kind in KINDS["defenders"]:
        return ["servers"] * issubclass(KINDS["defenders"][kind], ServerOrLanguageModel) + [
            "defenders",
            "rows",
        ]
    if kind in KINDS["attacks"]:
        return ["attacks", "rows"]
    return ["test_set", "data"] if table == "test_set" else [table.partition("-")[0]]


def _entry_type(section: str) -> Any:
    shared = key_types(EntryKeys) | {"sweep": dict[str, list[Any]]}
    if section == "defenders":
        parts = [
            _kind_table(f"with-{kind}", kind, cls, {})
            for kind, cls in KINDS[section].items()
            if issubclass(cls, Defender)
        ]
        shared["with"] = _List[_tagged_union(parts) | str]
    tables = []
    for kind, cls in KINDS[section].items():
        others = {key: shared[key] for key in entry_keys(cls, section) if key != "kind"}
        tables.append(_kind_table(kind, kind, cls, others))
    other_kind: Any = {"type": "string", "not": {"enum": list(KINDS[section])}}
    plugin: Any = {"properties": {"kind": other_kind}, "required": ["kind"]}
    return _tagged_union(tables) | str | Annotated[dict[str, Any], Field(json_schema_extra=plugin)]


def _kind_table(name: str, kind: str, cls: Any, other_keys: dict[str, Any]) -> Any:
    """Only `kind` is required, since any other key may be in a sweep."""
    types = {"kind": _Literal[kind]} | other_keys | key_types(cls)
    table = table_type(name, types, [] if kind == DEFAULT_KIND else ["kind"])
    table.__doc__ = cls.__doc__
    return table


def _tagged_union(tables: list[Any]) -> Any:
    return Annotated[reduce(operator.or_, tables), Field(discriminator="kind")]
