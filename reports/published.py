"""The papers' figures for a board's data set, beside the board's own."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import chain

import msgspec
import pandas as pd

from textsiege.core.manifest import AttackEntry
from textsiege.reports.breakdowns import set_figures
from textsiege.reports.contrasts import is_baseline
from textsiege.reports.grids import DisplayTable
from textsiege.reports.results import MISSING, ResultsTable
from textsiege.reports.run_data import RunData

PAPERS_PRESETS = ("li2021", "li2021-code", "stock")


class PublishedTable(msgspec.Struct, forbid_unknown_fields=True):
    data: list[str]
    model: str
    source: str
    columns: list[str]
    rows: dict[str, list[float]]

    def figures_of(self, run: RunData, defender: str) -> dict[str, float]:
        """By column. A combined defence, a swept one or one with noisy labels is no paper's row."""
        entry, table = run.manifest.defender(defender), run.manifest.defender_table(defender)
        kind = table["kind"] + "-freelb" * (table.get("variant") == "freelb")
        names = ["baseline"] if is_baseline(defender) else [defender, kind]
        row = next(filter(None, map(self.rows.get, names)), None)
        if row is None or table.get("with") or entry.sweep or entry.label_noise:
            return {}
        return dict(zip(self.columns, row, strict=True))


@cache
def published_tables() -> list[PublishedTable]:
    text = (files(__package__) / "published.toml").read_bytes()
    return msgspec.toml.decode(text, type=dict[str, list[PublishedTable]])["tables"]


def tables_for(run: RunData) -> list[PublishedTable]:
    def plain(name: str) -> str:
        return re.sub(r"[\W_]", "", name.lower())

    name = plain(run.manifest.data.name)
    return [table for table in published_tables() if name in map(plain, table.data)]


def published_grids(results: ResultsTable, test_sets: pd.DataFrame) -> Iterator[DisplayTable]:
    for table, columns, rows in side_by_side(results, test_sets):
        yield DisplayTable(
            ["Defender", *["Here", "Published"] * len(columns)],
            [[title, *chain(*pairs)] for title, pairs in rows.items()],
            f"Beside the figures for {table.model} in {table.source}; the models, samples, "
            "resources and defences' settings differ, so compare the gains and not the levels",
            ["", *(column for column in columns for _ in range(2))],
        )


def published_notes(run: RunData) -> list[str]:
    """Why an attack that a paper has on this data is not beside its figures."""
    columns = {column for table in tables_for(run) for column in table.columns}
    others = [
        attack.title
        for attack in run.manifest.attacks
        if attack.title in columns and not _is_the_papers(attack, run)
    ]
    note = (
        f"The published figures of {', '.join(others)} are left out. They need the papers' limits, "
        'and for swaps of neighbours, resources.neighbours = "counter-fitted".'
    )
    return [note] if others else []


def side_by_side(
    results: ResultsTable, test_sets: pd.DataFrame
) -> Iterator[tuple[PublishedTable, list[str], dict[str, list[tuple[str, str]]]]]:
    """Each table's columns that the board has too, and by defender, our figure and theirs."""
    run = results.run
    if not (tables := tables_for(run)):
        return
    ours = _our_figures(results, test_sets)
    clean = {each.title for each in run.task.metrics.of_kind("main").values()}
    for table in tables:
        columns = [column for column in table.columns if column in ours]
        if set(columns) <= clean:  # accuracy alone is no reason for a table
            continue
        rows = {
            title: [(ours[each].get(name, MISSING), f"{theirs[each]:.1f}") for each in columns]
            for name, title in run.defender_titles.items()
            if (theirs := table.figures_of(run, name))
        }
        yield table, columns, rows


def _our_figures(results: ResultsTable, test_sets: pd.DataFrame) -> dict[str, dict[str, str]]:
    """By the title of a column, and then by defender."""
    run = results.run
    names = run.defender_titles
    figures = {
        metric.title: {name: results.seeds(name).text(key) for name in names}
        for key, metric in run.task.metrics.of_kind("main", "further").items()
    }
    figures |= {
        title: {name: results.text(name, "aua", attack) for name in names}
        for attack, title in run.attack_titles.items()
        if _is_the_papers(run.manifest.attack(attack), run)
    }
    return figures | set_figures(run, test_sets)


def _is_the_papers(attack: AttackEntry, run: RunData) -> bool:
    """With other neighbours or other limits, it is another attack of the same name."""
    threat = run.manifest.config["threat"]
    neighbours = run.manifest.resources.names.get("word candidates", "")
    reads_neighbours = attack.settings.get("edits") in ("neighbours", "bugs")
    return (
        threat["preset"] in PAPERS_PRESETS
        and threat.get("min_similarity") is None
        and all(threat.get(key) in (None, 50) for key in ("max_candidates", "queries_per_word"))
        and ("counter-fitted" in neighbours or not reads_neighbours)
    )
