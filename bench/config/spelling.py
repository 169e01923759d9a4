"""A config's tables, keys and kinds in their one spelling, however they were typed."""

from collections.abc import Callable
from typing import Any

from textsiege.bench.config.entries import KINDS
from textsiege.bench.config.validation import keyword_among, plain_word
from textsiege.bench.plugins.class_checks import RESERVED
from textsiege.core.errors import UsageError

LISTS_OF_TABLES = (*KINDS, "test_sets")


def respelt(tables: dict[str, Any]) -> dict[str, Any]:
    sections = _with_keys(tables, plain_word, "")
    for name, section in sections.items():
        if name in LISTS_OF_TABLES:
            sections[name] = _listed_tables(section, name, name)
        elif isinstance(section, dict):
            sections[name] = _with_keys(section, plain_word, f"{name}.")
    return sections


def is_of_a_plugin(table: Any, section: str) -> bool:
    """A plug-in's settings keep their spelling, since it may have both `k` and `K`."""
    if section not in KINDS or not isinstance(table, dict) or "kind" not in table:
        return False
    return keyword_among(table["kind"], KINDS[section]) is None


def plugin_key(key: str) -> str:
    """Only the keys that every defender or attack has are known to be in lower case."""
    return plain_word(key) if plain_word(key) in RESERVED else key


def _listed_tables(listed: Any, section: str, where: str) -> Any:
    if isinstance(listed, dict):  # [attacks] for [[attacks]]
        listed = [listed]
    if not isinstance(listed, list):
        return listed
    return [_table(table, section, f"{where}.{index}") for index, table in enumerate(listed)]


def _table(table: Any, section: str, where: str) -> Any:
    if isinstance(table, str) and section in KINDS:  # attacks = ["pwws"]
        table = {"kind": table}
    if not isinstance(table, dict):
        return table
    table = _with_keys(table, plugin_key, f"{where}.")
    spelling = plugin_key if is_of_a_plugin(table, section) else plain_word
    table = _with_keys(table, spelling, f"{where}.")
    if kind := keyword_among(table.get("kind"), KINDS.get(section, ())):
        table["kind"] = kind
    if isinstance(table.get("sweep"), dict):
        table["sweep"] = _with_keys(table["sweep"], spelling, f"{where}.sweep.")
    if "with" in table:
        table["with"] = _listed_tables(table["with"], section, f"{where}.with")
    return table


def _with_keys(
    table: dict[str, Any], spelling: Callable[[str], str], prefix: str
) -> dict[str, Any]:
    written: dict[str, str] = {}
    for key in table:
        earlier = written.setdefault(spelling(str(key)), key)
        if earlier != key:
            raise UsageError(f'"{prefix}{earlier}" and "{prefix}{key}" are one key. Keep one.')
    return {plain: table[key] for plain, key in written.items()}
