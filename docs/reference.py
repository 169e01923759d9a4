"""Fill the tables of keys.md from the config's schema, and the glossary's from the flags."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from textsiege.bench.config.entries import KINDS
from textsiege.bench.config.json_schema import json_schema
from textsiege.reports.flags import concern_of, flags_for
from textsiege.tasks.classification.task import Classification
from textsiege.tasks.detection.task import Detection

PAGES = [Path(__file__).with_name(name) for name in ("keys.md", "glossary.md")]
BLOCK = re.compile(r"(<!-- table: (.+?) -->\n).*?(<!-- end -->)", re.S)
LONGEST_DEFAULT = 90
SCHEMA = json_schema()
TABLES = {table["title"]: table for table in (SCHEMA, *SCHEMA["$defs"].values())}
SHARED = ("kind", "name", "sweep", "with", "against", "threshold", "label_noise", "scope")
SERVERS = ("http", "prompt", "zero-shot")

Rows = Iterable[tuple[str, ...]]


def default_of(key: dict[str, Any]) -> str:
    text = json.dumps(key["default"]) if "default" in key else ""
    return f"`{text}`" if 0 < len(text) <= LONGEST_DEFAULT else ""


def meaning_of(key: dict[str, Any]) -> str:
    options = key.get("enum") or key.get("items", {}).get("enum") or ()
    listed = ", ".join(f"`{each}`" for each in options)
    return f"{key['description']} Its values are {listed}." if options else key["description"]


def keys_of(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    keys = (pair for name in names for pair in TABLES[name]["properties"].items())
    return {name: key for name, key in keys if "description" in key}


def with_defaults(keys: dict[str, dict[str, Any]]) -> Rows:
    yield "Key", "Default", "Meaning"
    yield from ((f"`{name}`", default_of(key), meaning_of(key)) for name, key in keys.items())


def kinds(section: str) -> Rows:
    yield "Kind", "What it is", "Keys and defaults"
    for kind in KINDS[section]:
        own = {} if kind in SERVERS else keys_of([kind])
        keys = (f"`{key}` {default_of(own[key])}".strip() for key in own if key not in SHARED)
        yield f"`{kind}`", TABLES[kind]["description"].partition("\n")[0], ", ".join(keys)


def meanings(keys: dict[str, dict[str, Any]], names: Iterable[str]) -> Rows:
    yield "Key", "Meaning"
    yield from ((f"`{name}`", meaning_of(keys[name])) for name in names)


def flags() -> Rows:
    yield "Flag", "Shown as", "Cause", "Remedy"
    listed = flags_for(Detection(positive="1")) | flags_for(Classification())
    for name, flag in sorted(listed.items()):
        concern = concern_of(name, flag)
        cause = f"{flag.meaning[0].upper()}{flag.meaning[1:]}."
        title = f"`{name}`" + " †" * flag.excludes_from_ranking
        yield title, concern.label if concern else "", cause, flag.fix


def rows_of(table: str) -> Rows:
    match table.split():
        case ["flags"]:
            return flags()
        case ["kinds", section]:
            return kinds(section)
        case ["shared"]:
            return meanings(keys_of(["baseline", "textfooler"]), SHARED)
        case ["defenders" | "attacks" as section]:
            keys = keys_of(kind for kind in KINDS[section] if kind not in SERVERS)
            return meanings(keys, sorted(keys.keys() - SHARED))
        case ["servers"]:
            keys = keys_of(SERVERS[::-1]) | {"template": keys_of(["prompt"])["template"]}
            return with_defaults({key: keys[key] for key in sorted(keys.keys() - SHARED)})
        case ["test_set"]:
            return meanings(keys_of([table]), ("name", "by", "group"))
        case _:
            return with_defaults(keys_of(name for name in TABLES if name.split("-")[0] == table))


def filled(page: str) -> str:
    def block(match: re.Match[str]) -> str:
        header, *rows = rows_of(match[2])
        lines = (f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))
        return match[1] + "".join(lines) + match[3]

    return BLOCK.sub(block, page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(filled(path.read_text("utf-8")), "utf-8")
