"""Many small records as a few lines of JSON, which git can show and a tired reader can skip."""

import json
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

from textsiege.reports.run_data import Record

LETTERS = {"skipped": "-", "success": "x", "failed": "o", "error": "!"}
_OUTCOMES = {letter: outcome for outcome, letter in LETTERS.items()}

Packed = dict[str, Any]


def packed(records: Sequence[Record], fields: Sequence[str]) -> Packed:
    """A letter for each outcome, and then for each kind of outcome its records' columns."""
    tables: Packed = {"outcomes": "".join(LETTERS[record["outcome"]] for record in records)}
    for outcome in LETTERS:
        if group := [record for record in records if record["outcome"] == outcome]:
            columns = {name: [record.get(name) for record in group] for name in fields}
            tables[outcome] = {
                name: _column(values)
                for name, values in columns.items()
                if any(value is not None and value is not False for value in values)
            }
    return tables


def unpacked(tables: Packed) -> list[Record]:
    """The records, less the fields that were null or false throughout."""
    outcomes = [_OUTCOMES[letter] for letter in tables["outcomes"]]
    columns = {
        outcome: {
            name: _values(column, outcomes.count(outcome))
            for name, column in tables[outcome].items()
        }
        for outcome in set(outcomes)
    }
    return [
        {name: next(values) for name, values in columns[outcome].items()} | {"outcome": outcome}
        for outcome in outcomes
    ]


def _column(values: list[Any]) -> Any:
    texts = list(map(json.dumps, values))
    numbers = {text: number for number, text in enumerate(dict.fromkeys(texts))}
    if len(numbers) == 1:
        return {"all": values[0]}
    if all(type(value) in (int, float) for value in values):
        return values
    return {"values": list(map(json.loads, numbers)), "at": [numbers[text] for text in texts]}


def _values(column: Any, count: int) -> Iterator[Any]:
    if isinstance(column, dict) and "all" in column:
        return repeat(column["all"])
    values = column if isinstance(column, list) else [column["values"][at] for at in column["at"]]
    if len(values) != count:
        raise ValueError(f"a column has {len(values):,} values for {count:,} outcomes")
    return iter(values)


def json_lines(value: Any, indent: str = "") -> str:
    """JSON with a line for each key, and each list of plain values on one line."""
    inner = indent + " "
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    nests = dict | list if isinstance(value, dict) else dict
    if not any(isinstance(item, nests) for item in items):
        return json.dumps(value, separators=(",", ":"))
    if isinstance(value, list):
        return (
            "[\n" + ",\n".join(inner + json_lines(item, inner) for item in value) + f"\n{indent}]"
        )
    lines = (f"{inner}{json.dumps(key)}: {json_lines(item, inner)}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
