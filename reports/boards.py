"""Sort runs into boards. Every row of a board had the same examples, attacks and limits."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from textsiege.reports.stats.metrics import cells_of
from textsiege.reports.stats.outcomes import models_of

from .comparability import attack_identities, differences
from .origins import Origin
from .run_data import RunData

Seed = tuple[RunData, dict[str, Any]]  # a model, with its run


@dataclass
class Row:
    """One defender, whose seeds may come from several runs."""

    origin: Origin
    seeds: dict[int, Seed] = field(default_factory=dict)


@dataclass(frozen=True)
class Board:
    runs: list[RunData]
    rows: dict[str, Row]  # by a name that is unique on the board
    merged: RunData  # the rows as one run


def make_boards(runs: Sequence[RunData]) -> list[Board]:
    """The order in which the runs are given changes nothing."""
    groups: list[list[RunData]] = []
    for run in sorted(runs, key=_order):
        if home := next((group for group in groups if not differences(group[0], run)), None):
            home.append(run)
        else:
            groups.append([run])
    return [_board(group) for group in groups]


def _order(run: RunData) -> tuple[Any, ...]:
    manifest = run.manifest
    cells = [(cell["defender"], cell["key"]) for cell in manifest["cells"]]
    stored = sum(map(len, run.records.values()))
    return (
        manifest["data"]["name"],
        -len(manifest["data"]["sample"]),
        cells,
        -stored,
        [*run.test_sets],
    )


def _board(runs: list[RunData]) -> Board:
    rows: list[Row] = []
    for run in runs:
        for name in run.defender_titles:
            origin, models = Origin(run, name), models_of(run, name)
            row = next((row for row in rows if _takes(row, origin, models)), None)
            if row is None:
                rows.append(row := Row(origin))
            for model in models:
                held = row.seeds.get(model["seed"])
                row.seeds[model["seed"]] = _fuller(held, (run, model)) if held else (run, model)
    named = dict(zip(_names(rows), rows, strict=True))
    return Board(runs, named, runs[0] if len(runs) == 1 else _merged(runs, named))


def _takes(row: Row, origin: Origin, models: list[dict[str, Any]]) -> bool:
    keys = {seed: model["key"] for seed, (_, model) in row.seeds.items()}
    return row.origin.is_same_as(origin) and all(
        keys.get(model["seed"], model["key"]) == model["key"] for model in models
    )


def _fuller(*copies: Seed) -> Seed:
    """The copy of a model that has the most records, with the test sets of all."""
    run, model = max(copies, key=lambda each: _stored(*each))
    sets = {(s["name"], s["data"]): s for _, own in copies for s in own.get("test_sets", ())}
    return run, model | {"test_sets": list(sets.values())}


def _stored(run: RunData, model: dict[str, Any]) -> int:
    records = (each for cell in cells_of(run, model) for each in run.records[cell["key"]].values())
    return sum(record["outcome"] != "error" for record in records)


def _names(rows: list[Row]) -> list[str]:
    """Rows of one name are told apart by their model, their training, or else a key."""
    names = [row.origin.name for row in rows]
    for detail in (
        lambda row: row.origin.model,
        lambda row: row.origin.training,
        lambda row: next(iter(row.seeds.values()))[1]["key"][:6],
        rows.index,
    ):
        kinds = Counter(
            name for name, _ in {(n, detail(r)) for n, r in zip(names, rows, strict=True)}
        )
        names = [
            f"{name} [{detail(row)}]" if kinds[name] > 1 else name
            for name, row in zip(names, rows, strict=True)
        ]
    return names


def _merged(runs: list[RunData], rows: dict[str, Row]) -> RunData:
    listed: dict[str, list[Any]] = {"defenders": [], "models": [], "cells": []}
    test_sets = {key: own for run in runs for key, own in run.test_sets.items()}
    lead, merged = runs[0], RunData({}, {}, {}, {}, {}, test_sets)
    for name, row in rows.items():
        described: dict[str, Any] = row.origin.described | {"name": name}
        if sweep := described.get("sweep"):  # only rows that were trained alike make one curve
            described["sweep"] = sweep | {
                "origin": [row.origin.table["kind"], row.origin.shared_identity]
            }
        # The rows may not share one training, so each states its own.
        parts = [f"{row.origin.model}, {row.origin.training}", described["note"]]
        listed["defenders"].append(described | {"note": "; ".join(filter(None, parts))})
        for _, (run, model) in sorted(row.seeds.items()):
            key = f"{len(listed['models'])}"
            listed["models"].append(model | {"defender": name, "predictions": key})
            merged.predictions[key] = run.predictions[model["predictions"]]
            merged.profiles[key] = run.profiles.get(model["predictions"], {})
            identities = attack_identities(run)
            merged.certificates.update(run.certificates)
            own = {identities[each["attack"]]: each for each in cells_of(run, model)}
            for attack, identity in attack_identities(lead).items():
                cell = {"key": f"{key}/{attack}", "defender": name, "seed": model["seed"]}
                cell |= {"attack": attack, "classes": run.manifest["data"]["classes"]}
                listed["cells"].append(cell | {"seen": own[identity].get("seen", [])})
                merged.records[f"{key}/{attack}"] = run.records[own[identity]["key"]]
    backbones = "; ".join(dict.fromkeys(row.origin.model for row in rows.values()))
    caveats = (each for run in runs for each in run.manifest["data"].get("caveats", ()))
    data = lead.manifest["data"] | {"train_size": 0, "caveats": list(dict.fromkeys(caveats))}
    merged.manifest.update(lead.manifest | listed | {"backbone": backbones, "data": data})
    return merged
