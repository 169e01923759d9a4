"""index.html: one file with its plots, examples, style and script, which asks for nothing else."""

import base64
import hashlib
from collections.abc import Callable, Sequence
from importlib.resources import files
from pathlib import Path
from statistics import fmean
from typing import Any

import jinja2
import pandas as pd

from textsiege.core.examples import Answer
from textsiege.core.tasks.base import Task
from textsiege.core.text import one_line, printable
from textsiege.reports.boards import Board, Row
from textsiege.reports.captions import (
    METRICS_NOTE,
    limit_notes,
    precision_note,
    resource_note,
    threat_text,
)
from textsiege.reports.comparability import differences
from textsiege.reports.edits import pieces
from textsiege.reports.grids import figure, interval
from textsiege.reports.run_data import OUTCOMES, WORST_CASE, Record, RunData
from textsiege.reports.sections.side_tables import side_tables
from textsiege.reports.stats.flags import FLAGS
from textsiege.reports.stats.metrics import flags_of, seeds_of
from textsiege.reports.stats.paired import MAX_ROWS_WITH_ALL_PAIRS, p_text
from textsiege.reports.stats.ranking import Ranking, rank

Plots = dict[Path, str]  # each SVG file, with what it shows


def page(boards: Sequence[tuple[Board, pd.DataFrame, Plots]], texts: bool) -> str:
    assets = files(__package__)
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    style, script = ((assets / name).read_text("utf-8") for name in ("style.css", "script.js"))
    all_boards = [board for board, _, _ in boards]
    return environment.from_string((assets / "index.html.jinja").read_text("utf-8")).render(
        boards=[_board(board, results, plots, all_boards) for board, results, plots in boards],
        texts=texts,
        metrics_note=METRICS_NOTE,
        style=style,
        script=script,
        style_hash=_base64(hashlib.sha256(style.encode()).digest()),
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _board(
    board: Board, results: pd.DataFrame, plots: Plots, boards: list[Board]
) -> dict[str, Any]:
    run = board.merged
    data = run.manifest.data
    ranking = rank(run, results)
    places = {name: place for place, name in enumerate(ranking.ranks)}
    return {
        "data": data,
        "threat": threat_text(run),
        "resources": run.manifest.config["resources"]["set"],
        "precision": precision_note(run.manifest),
        "attacks": {name: run.attack_titles[name] for name in _shown_order(run)},
        "fixed": [attack.name for attack in run.manifest.attacks if not attack.is_adaptive],
        "models": list(dict.fromkeys(row.origin.model for row in board.rows.values())),
        "apart": [
            (number, "; ".join(differences(board.runs[0], other.runs[0])))
            for number, other in enumerate(boards, 1)
            if other is not board
            and (len(boards) < 6 or other.merged.manifest.data.name == data.name)
        ],
        "rows": [_row(name, board.rows[name], run, results, ranking) for name in ranking.ranks],
        "all_pairs": len(places) <= MAX_ROWS_WITH_ALL_PAIRS,
        "gaps": [
            (gap, "{:+.1f} to {:+.1f}".format(*gap.paired.interval), p_text(gap.p_value))
            for gap in ranking.gaps
            if len(places) <= MAX_ROWS_WITH_ALL_PAIRS or places[gap.lower] == places[gap.higher] + 1
        ],
        "flags": {flag: FLAGS[flag].text for flag in flags_of(results) if flag in FLAGS},
        "side_tables": list(side_tables(run, results)),
        "notes": [*data.caveats, *limit_notes(run), resource_note(run)],
        "plots": [(_base64(path.read_bytes()), shows) for path, shows in plots.items()],
        "examples": _examples(run),
    }


def _row(
    name: str, row: Row, run: RunData, results: pd.DataFrame, ranking: Ranking
) -> dict[str, Any]:
    flags = flags_of(seeds_of(results, name, WORST_CASE))

    def cell(attack: str, metric: str) -> dict[str, Any]:
        seeds = seeds_of(results, name, attack)
        shown = {column: figure(seeds, column) for column in (metric, "suc", "queries")}
        value = _or_blank(seeds[metric].mean(skipna=False))
        own_flags = [flag for flag in flags_of(seeds) if flag not in flags]
        return shown | {
            "attack": attack,
            "value": value,
            "interval": interval(seeds, metric),
            "flags": own_flags,
        }

    def cost(key: str) -> Any:
        costs: list[Any] = [
            source.profiles.get(model.predictions, {}).get(key)
            for source, model in row.seeds.values()
        ]
        return "" if None in costs else round(fmean(costs), 3)

    manifests = [source.manifest for source, _ in row.seeds.values()]
    return {
        "name": name,
        "title": one_line(name),
        "rank": ranking.ranks[name],
        "origin": row.origin,
        "flags": flags,
        "clean": cell(WORST_CASE, "clean"),
        "worst": cell(WORST_CASE, "aua"),
        "cells": [cell(attack, "aua") for attack in _shown_order(run)],
        "above": [gap.lower for gap in ranking.gaps if gap.higher == name and gap.significant],
        "seeds": sorted(row.seeds),
        "seconds": cost("training_seconds"),
        "milliseconds": cost("milliseconds"),
        "passes": cost("passes"),
        "devices": ", ".join(dict.fromkeys(manifest.device for manifest in manifests)),
        "versions": list(
            dict.fromkeys(
                ", ".join(map(" ".join, environment.versions.items()))
                for manifest in manifests
                for environment in (manifest.environment, *manifest.earlier_environments)
            )
        ),
        "keys": [model.key for _, (_, model) in sorted(row.seeds.items())],
        "failures": [model.failure for _, model in row.seeds.values() if model.failure],
    }


def _shown_order(run: RunData) -> list[str]:
    """The attacks' names, suites first and non-adaptive ones last, since a wide table scrolls."""
    attacks = sorted(
        run.manifest.attacks, key=lambda attack: (not attack.is_suite, not attack.is_adaptive)
    )
    return [attack.name for attack in attacks]


def _or_blank(value: float) -> Any:
    return "" if pd.isna(value) else round(float(value), 4)


def _examples(run: RunData) -> dict[str, Any]:
    """The examples for script.js: each text once, and an adversarial one as its differences."""
    data = run.manifest.data
    cells = []
    texts: list[list[str] | None] = [None] * len(data.sample)
    for cell in run.manifest.cells:
        records = run.sample_records(cell)
        for place, record in enumerate(records):
            if record and record["text"] and texts[place] is None:
                texts[place] = [text for text in (record["text"], record["text_pair"]) if text]
        cells.append(cell.place | _cell_examples(records, data.attack_field, run.task_of(cell)))
    return {
        "ids": data.sample,
        "texts": texts,
        "attacked": data.attack_index,
        "worst": run.worst_case_attacks,
        "titles": run.attack_titles,
        "cells": cells,
    }


def _cell_examples(records: list[Record | None], field: str, task: Task) -> dict[str, Any]:
    answers: dict[str, int] = {}  # each is written once, and the rows give its number

    def number_of(answer: Answer) -> int:
        return answers.setdefault("" if answer is None else task.show(answer), len(answers))

    rows = [_example(record, field, number_of) if record else None for record in records]
    return {"answers": list(answers), "rows": rows}


def _example(record: Record, field: str, number_of: Callable[[Answer], int]) -> list[Any]:
    """A record's values, in the order that script.js unpacks. The detail is edits or a remark."""
    detail: Any = record.get("error") or ("nothing to edit" if record.get("no_candidates") else "")
    if record["adversarial"]:
        detail = [
            [len(kept), len(old), new]
            for kept, old, new in pieces(record[field], record["adversarial"])
            if old or new
        ]
    return [
        OUTCOMES.index(record["outcome"]),
        number_of(record["label"]),
        number_of(record["prediction"]),
        record["queries"],
        detail or 0,
        record.get("similarity") or 0,
        record.get("stage") or 0,
    ]
