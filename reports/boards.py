"""Sort runs into boards. Every row of a board had the same examples, attacks and limits."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from textsiege.core.manifest import DefenderEntry, ModelEntry
from textsiege.reports.comparability import attack_identities, differences, other_revisions
from textsiege.reports.origins import Origin
from textsiege.reports.run_data import RunData

Seed = tuple[RunData, ModelEntry]  # a model, with its run


@dataclass
class BoardRow:
    """One defender, whose seeds may come from several runs."""

    origin: Origin
    seeds: dict[int, Seed] = field(default_factory=dict)


@dataclass(frozen=True)
class Board:
    runs: list[RunData]
    rows: dict[str, BoardRow]  # by a name that is unique on the board
    merged: RunData  # the rows as one run


def make_boards(runs: Sequence[RunData]) -> list[Board]:
    """A board for each group of comparable runs, whatever order the runs are given in."""
    groups: list[list[RunData]] = []
    for run in sorted(runs, key=_order):
        comparable = next((group for group in groups if _is_comparable(run, group)), None)
        if comparable:
            comparable.append(run)
        else:
            groups.append([run])
    return [_make_board(group) for group in groups]


def _is_comparable(run: RunData, group: list[RunData]) -> bool:
    return not (differences(group[0], run) or any(other_revisions(each, run) for each in group))


def _order(run: RunData) -> tuple[Any, ...]:
    manifest = run.manifest
    cells = [(cell.defender, cell.key) for cell in manifest.cells]
    record_count = sum(map(len, run.records.values()))
    data = manifest.data
    return data.name, -len(data.sample), run.place, cells, -record_count, [*run.test_sets]


def _make_board(runs: list[RunData]) -> Board:
    rows: list[BoardRow] = []
    for run in runs:
        for name in run.defender_titles:
            origin = Origin(run, name)
            models = run.manifest.models_of(name)
            row = next((row for row in rows if _can_join(row, origin, models)), None)
            if row is None:
                row = BoardRow(origin)
                rows.append(row)
            for model in models:
                held = row.seeds.get(model.seed)
                row.seeds[model.seed] = _most_complete(held, (run, model)) if held else (run, model)
    named = dict(zip(_unique_names(rows), rows, strict=True))
    return Board(runs, named, runs[0] if len(runs) == 1 else _merge_runs(runs, named))


def _can_join(row: BoardRow, origin: Origin, models: list[ModelEntry]) -> bool:
    keys = {seed: model.key for seed, (_, model) in row.seeds.items()}
    return row.origin.identity == origin.identity and all(
        keys.get(model.seed, model.key) == model.key for model in models
    )


def _most_complete(*copies: Seed) -> Seed:
    """The copy of a model that has the most records, with the test sets of all."""
    run, model = max(copies, key=lambda copy: _finished_count(*copy))
    scorings = {
        (scoring.name, scoring.data): scoring for _, copy in copies for scoring in copy.test_sets
    }
    return run, replace(model, test_sets=list(scorings.values()))


def _finished_count(run: RunData, model: ModelEntry) -> int:
    cells = (run.records[cell.key] for cell in run.manifest.cells_of(model))
    return sum(record.outcome != "error" for cell in cells for record in cell.values())


def _unique_names(rows: list[BoardRow]) -> list[str]:
    """A unique name for each row. Equal names get their model, training, or else a key."""
    names = [row.origin.name for row in rows]
    for detail in (
        lambda row: row.origin.model,
        lambda row: row.origin.training,
        lambda row: next(iter(row.seeds.values()))[1].key[:6],
        rows.index,
    ):
        distinct = {(name, detail(row)) for name, row in zip(names, rows, strict=True)}
        variants = Counter(name for name, _ in distinct)
        names = [
            f"{name} [{detail(row)}]" if variants[name] > 1 else name
            for name, row in zip(names, rows, strict=True)
        ]
    return names


def _merge_runs(runs: list[RunData], rows: dict[str, BoardRow]) -> RunData:
    """One run that holds all the rows, under the first run's names for the attacks."""
    lead = runs[0].manifest
    titles = (run.manifest.config.get("title") for run in runs)
    caveats = dict.fromkeys(caveat for run in runs for caveat in run.manifest.data.caveats)
    tables = [row.origin.table | {"name": name} for name, row in rows.items()]
    manifest = replace(
        lead,
        config=lead.config | {"title": next(filter(None, titles), None), "defenders": tables},
        data=replace(lead.data, train_size=0, caveats=list(caveats)),
        backbone="; ".join(dict.fromkeys(row.origin.model for row in rows.values())),
        defenders=[_merged_entry(name, rows) for name, row in rows.items()],
        revisions=dict(item for run in runs for item in run.manifest.revisions.items()),
        models=[],
        cells=[],
    )
    setups = {name: row.origin.setup for name, row in rows.items()}
    merged = RunData(manifest, {}, {}, task=runs[0].task, setups=setups)
    for run in runs:
        merged.test_sets.update(run.test_sets)
    for name, row in rows.items():
        for _, (run, model) in sorted(row.seeds.items()):
            _add_model(merged, name, run, model)
    return merged


def _merged_entry(name: str, rows: dict[str, BoardRow]) -> DefenderEntry:
    origin = rows[name].origin
    described = origin.described
    against: list[str] = []
    for wanted in described.against:  # which the board may have renamed
        named = [key for key, row in rows.items() if row.origin.name == wanted]
        against += [key for key in named if rows[key].origin.setup == origin.setup] or named
    # Only rows that were trained alike make one curve.
    sweep = described.sweep and replace(
        described.sweep, origin=[origin.table["kind"], origin.setup]
    )
    # The rows may not share one training, so each states its own.
    note = "; ".join(filter(None, [f"{origin.model}, {origin.training}", described.note]))
    return replace(described, name=name, sweep=sweep, note=note, against=tuple(against))


def _add_model(merged: RunData, defender: str, run: RunData, model: ModelEntry) -> None:
    key = str(len(merged.manifest.models))
    merged.manifest.models.append(replace(model, defender=defender, predictions=key))
    merged.predictions[key] = run.predictions[model.predictions]
    merged.profiles[key] = run.profile_of(model)
    merged.tasks[defender, model.seed] = run.task
    merged.certificates.update(run.certificates)
    identities = attack_identities(run)
    cells = {identities[cell.attack]: cell for cell in run.manifest.cells_of(model)}
    for attack, identity in attack_identities(merged).items():
        cell = replace(cells[identity], key=f"{key}/{attack}", defender=defender, attack=attack)
        merged.manifest.cells.append(cell)
        merged.records[cell.key] = run.records[cells[identity].key]
