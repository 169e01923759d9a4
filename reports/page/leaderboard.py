"""index.html: one file with its plots, examples, style and script, which asks for nothing else."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from textsiege.core.text import printable
from textsiege.reports.boards import Board
from textsiege.reports.captions import (
    easing_note,
    limit_notes,
    noise_note,
    precision_note,
    resource_note,
    threat_text,
    threshold_note,
)
from textsiege.reports.comparability import board_id, differences
from textsiege.reports.page.examples import examples_of
from textsiege.reports.page.rankings import rankings, rows_of, shown_order
from textsiege.reports.page.terms import terms_of
from textsiege.reports.sections.side_tables import side_tables
from textsiege.reports.stats.paired import MAX_ROWS_WITH_ALL_PAIRS

Plots = dict[Path, str]  # each SVG file, with what it shows


def page(
    boards: Sequence[tuple[Board, pd.DataFrame, Plots]], tables: list[str], texts: bool
) -> str:
    assets = files(__package__)
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (assets / name).read_text("utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    style, script = ((assets / name).read_text("utf-8") for name in ("style.css", "script.js"))
    all_boards = [board for board, _, _ in boards]
    return environment.get_template("index.html.jinja").render(
        boards=[_board(board, results, plots, all_boards) for board, results, plots in boards],
        tables=tables,
        texts=texts,
        terms=terms_of([board.merged for board in all_boards]),
        style=style,
        script=script,
        style_hash=_base64(hashlib.sha256(style.encode()).digest()),
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _anchor(board: Board, boards: list[Board]) -> str:
    """Boards that only a release of textsiege sets apart have one id, and are numbered."""
    own = board_id(board.runs[0])
    namesakes = [id(other) for other in boards if board_id(other.runs[0]) == own]
    return own + (f"-{number + 1}" if (number := namesakes.index(id(board))) else "")


def _board(
    board: Board, results: pd.DataFrame, plots: Plots, boards: list[Board]
) -> dict[str, Any]:
    run = board.merged
    data = run.manifest.data
    rows = rows_of(board, results)
    flag_notes: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in rows.values():
        for flag_and_note in row["flag_notes"].items():
            flag_notes[flag_and_note].append(row["title"])
    return {
        "id": _anchor(board, boards),
        "data": data,
        "threat": threat_text(run),
        "resources": run.manifest.config["resources"]["set"],
        "precision": precision_note(run.manifest),
        "attacks": {name: run.attack_titles[name] for name in shown_order(run)},
        "fixed": [attack.name for attack in run.manifest.attacks if not attack.is_adaptive],
        "models": list(dict.fromkeys(row.origin.model for row in board.rows.values())),
        "apart": [
            (number, "; ".join(differences(board.merged, other.merged)))
            for number, other in enumerate(boards)
            if other is not board
            and (len(boards) < 6 or other.merged.manifest.data.name == data.name)
        ],
        "rows": rows,
        "rankings": rankings(run, results),
        "has_many_rows": len(rows) > MAX_ROWS_WITH_ALL_PAIRS,
        "has_noise": any(row["noise"] for row in rows.values()),
        "shows_worst_class": "worst_class" in results,
        "flag_notes": sorted(flag_notes.items()),
        "side_tables": list(side_tables(run, results)),
        "metrics": run.task.shown,
        "notes": [
            f"{run.task.note}.",
            *threshold_note(results),
            *data.caveats,
            *easing_note(results),
            *noise_note(run),
            *limit_notes(run),
            resource_note(run),
        ],
        "plots": [(_base64(path.read_bytes()), shows) for path, shows in plots.items()],
        "examples": examples_of(run),
    }
