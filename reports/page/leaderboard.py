"""index.html, with its examples, style and script. That of one board holds its plots too."""

import base64
import hashlib
import math
from collections import defaultdict
from functools import cache
from importlib.resources import files
from pathlib import Path
from statistics import fmean
from typing import Any

import jinja2

from textsiege.core.text import one_line, printable
from textsiege.reports.board_report import Report
from textsiege.reports.boards import BoardRow
from textsiege.reports.comparability import board_id, differences
from textsiege.reports.contrasts import MAX_ROWS_WITH_ALL_PAIRS, Contrast
from textsiege.reports.flags import CONCERNS, NO_MEASURE, concern_of
from textsiege.reports.notes import page_notes, precision_note, threat_text
from textsiege.reports.page.examples import examples_of
from textsiege.reports.results import Measure, ResultsTable, SeedGroup
from textsiege.reports.run_data import WORST_CASE, RunData
from textsiege.reports.significance import p_text, rate
from textsiege.reports.verdict import Verdict

Plots = dict[Path, str]  # each SVG file, with what it shows
Values = dict[str, Any]  # for the template

# The page's own glossary, for a reader who has seen none of the docs.
TERMS = {
    "Clean%": "Accuracy on the test split, with no attack.",
    "Aua%": "Accuracy under attack: the share of the sample that stays right. Higher is better. A "
    "stronger attack could lower it.",
    "Worst case": "An example counts only if it survives every attack but random typos.",
    "±": "The standard deviation over training seeds. The tests allow for it, and the interval "
    "under a figure does not.",
    "Worst class": "Where the classes are unequal: the worst case of the least robust one.",
    "Within N words": "A success counts only if it changes at most that many words.",
    "Suc%": "Of the examples that the model had right, the share that the attack broke.",
    "#Query": "The mean number of texts that the attack had the model score, for one example.",
}
PRESETS = {
    "li2021": "The attacks' limits, from Li et al. (2021): at most 30% of the words changed, 50 "
    "candidates and 50 queries a word, and a floor on the similarity to the original.",
    "li2021-code": "As the limits of Li et al. (2021), with the edits of that paper's code.",
    "stock": "Each attack keeps the limits of its TextAttack recipe, and has no query budget.",
    "strict": "The attacks' limits, from Morris et al. (2020), which allow only close synonyms.",
    "meaning": "Word swaps count only if people would probably say that they keep the meaning.",
}
RESOURCES = {
    "portable": "Word lists and a sentence encoder that install anywhere, and not the papers'.",
    "reference": "Downloads of the word vectors and the sentence encoder that the papers name.",
}


def _asset(name: str) -> str:
    return (files(__package__) / name).read_text("utf-8")


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters["labelled"] = lambda flag, labels: (labels[flag], flag)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("index.html.jinja")


def render_page(
    reports: list[Report], plots: list[Plots], csv_files: list[str], texts: bool
) -> str:
    style, script = _asset("style.css"), _asset("script.js")
    boards = [_board(*board, reports) for board in zip(reports, plots, strict=True)]
    # The board with the most evidence leads, and the rest are grouped by task.
    headline = max(boards, key=lambda board: board["weight"])
    tasks = list(dict.fromkeys(board["task"] for board in (headline, *boards)))
    return _template().render(
        boards=boards,
        headline=headline,
        in_order=sorted(boards, key=lambda each: (each is not headline, tasks.index(each["task"]))),
        tables=csv_files,
        texts=texts,
        terms=_glossary([report.run for report in reports]),
        style=style,
        script=script,
        style_hash=_base64(hashlib.sha256(style.encode()).digest()),
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _glossary(runs: list[RunData]) -> dict[str, str]:
    metrics = (metric for run in runs for metric in run.task.metrics.columns.values())
    used = {run.manifest.config["threat"]["preset"] for run in runs}
    used |= {run.manifest.config["resources"]["set"] for run in runs}
    return (
        TERMS
        | {metric.title: metric.meaning for metric in metrics if metric.meaning}
        | {concern.label: f"{concern.advice.capitalize()}." for concern in (NO_MEASURE, *CONCERNS)}
        | {name: text for name, text in (PRESETS | RESOURCES).items() if name in used}
    )


def _board(report: Report, plots: Plots, reports: list[Report]) -> Values:
    run, results = report.run, report.results
    data = run.manifest.data
    # Suites come first and non-adaptive attacks last, since a wide table scrolls.
    in_order = sorted(
        run.manifest.attacks, key=lambda each: (not each.is_suite, not each.is_adaptive)
    )
    attacks = {attack.name: run.attack_titles[attack.name] for attack in in_order}
    rows = {
        name: _row(name, row, results, list(attacks)) for name, row in report.board.rows.items()
    }
    flag_notes: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in rows.values():
        for flag_and_note in row["flag_notes"].items():
            flag_notes[flag_and_note].append(row["title"])
    return {
        "id": _anchor(report, reports),
        "title": run.title,
        "task": run.task.kind,
        "answer": " ".join(Verdict(report).sentences),
        "weight": (
            bool(run.manifest.config.get("title")),
            len(run.manifest.models) // len(run.manifest.defenders),
            len(run.manifest.models) * len(data.sample),
        ),
        "data": data,
        "attack_columns": {name: Measure(name).title(run) for name in attacks}
        if len(attacks) > 1
        else {},
        "worst_title": Measure().title(run),
        "labels": {
            name: concern.label
            for name, flag in results.flags.items()
            if (concern := concern_of(name, flag))
        },
        "threat": threat_text(run),
        "resources": run.manifest.config["resources"]["set"],
        "precision": precision_note(run.manifest),
        "attacks": attacks,
        "fixed": [attack.name for attack in run.manifest.attacks if not attack.is_adaptive],
        "models": list(dict.fromkeys(row.origin.model for row in report.board.rows.values())),
        "apart": [
            (number, "; ".join(differences(run, other.run)))
            for number, other in enumerate(reports)
            if other is not report
            and (len(reports) < 6 or other.run.manifest.data.name == data.name)
        ],
        "rows": rows,
        "rankings": [
            _ranking(report, measure)
            for measure in report.rankings
            if len(attacks) > 1 or measure.attack == WORST_CASE
        ],
        "has_many_rows": len(rows) > MAX_ROWS_WITH_ALL_PAIRS,
        "has_noise": any(row["noise"] for row in rows.values()),
        "shows_worst_class": results.has("worst_class"),
        "flag_notes": sorted(flag_notes.items()),
        "side_tables": report.side_tables,
        "metrics": run.task.metrics.of_kind("main"),
        "notes": page_notes(results),
        "plots": [(_source(path, len(reports) == 1), shows) for path, shows in plots.items()],
        "examples": examples_of(run) if run.has_examples else None,
    }


def _source(plot: Path, is_inline: bool) -> str:
    return f"data:image/svg+xml;base64,{_base64(plot.read_bytes())}" if is_inline else plot.name


def _anchor(report: Report, reports: list[Report]) -> str:
    """Boards that differ only in the release of textsiege have one id, and are numbered."""
    own = board_id(report.board.runs[0])
    same_id = [id(other) for other in reports if board_id(other.board.runs[0]) == own]
    return own + (f"-{number + 1}" if (number := same_id.index(id(report))) else "")


def _ranking(report: Report, measure: Measure) -> Values:
    ranking, attacks = report.rankings[measure], list(report.run.attack_titles)
    only = None if attacks[1:] else attacks[0]  # which is the worst case too
    places = [
        {"name": name, "rank": place, "above": ranking.beaten_by(name)}
        | {"cell": _cell(report.results, name, measure.column, only or measure.attack)}
        for name, place in ranking.ranks.items()
    ]
    return {
        "title": (Measure(only, measure.column) if only else measure).title(report.run),
        "attack": measure.attack if measure.column == "aua" else None,
        "details": measure.column == "aua" and bool(only or measure.attack != WORST_CASE),
        "leads": measure == report.results.leading_measure,
        "is_worst_case": measure == Measure(),
        "is_at_floor": ranking.is_at_floor,
        "places": places,
        "contrasts": list(map(_contrast, ranking.contrasts)),
    }


def _contrast(contrast: Contrast) -> Values:
    paired = contrast.paired
    return {
        "names": contrast[:2],
        "figures": [
            f"{paired.points:+.1f}",
            "{:+.1f} to {:+.1f}".format(*paired.interval),
            p_text(paired.p_value),
            p_text(contrast.p_holm),
        ],
        "test": "McNemar's" if paired.is_exact else "Welch's",
        "significant": contrast.significant,
        "is_planned": contrast.is_planned,
    }


def _row(name: str, row: BoardRow, results: ResultsTable, attacks: list[str]) -> Values:
    """What a row shows under every ranking."""

    def cost(key: str) -> Any:
        costs: list[Any] = [run.profile_of(model).get(key) for run, model in row.seeds.values()]
        return "" if None in costs else round(fmean(costs), 3)

    manifests = [run.manifest for run, _ in row.seeds.values()]
    flags = SeedGroup([each for each in results.rows if each["defender"] == name]).flags
    return {
        "name": name,
        "title": one_line(name),
        "origin": row.origin,
        "flags": results.row_flags(name),
        "unranked_by": [
            flag for flag in results.row_flags(name) if results.excludes_from_ranking(flag)
        ],
        "adds_texts": isinstance(row.origin.run.manifest.config["data"].get("train"), list),
        "flag_notes": {
            flag: results.flag_note(flag, name) for flag in flags if flag in results.flags
        },
        "noise": results.run.manifest.defender(name).label_noise,
        "worst_class": _cell(results, name, "worst_class_aua"),
        "metrics": [
            _cell(results, name, each) for each in results.run.task.metrics.of_kind("main")
        ],
        "worst": _cell(results, name, "aua"),
        "cells": [_cell(results, name, "aua", attack) for attack in attacks],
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


def _cell(results: ResultsTable, defender: str, column: str, attack: str = WORST_CASE) -> Values:
    seeds = results.seeds(defender, attack)
    budget = Measure(attack, column).budget
    shown_elsewhere = results.row_flags(defender)
    if budget:
        shown_elsewhere.append("floor")  # which is about the figure without a budget
    if budget and seeds.has(column):  # results.csv has no interval for it
        seeds = SeedGroup(
            [
                row | rate(column, round(row[column] / 100 * row["n"]), row["n"])
                for row in seeds.rows
            ]
        )
    mean = seeds.mean(column)
    return {
        "attack": attack,
        "budget": budget or 0,
        "value": "" if math.isnan(mean) else round(mean, 4),
        "figure": seeds.text(column) if budget else results.text(defender, column, attack),
        "interval": seeds.interval(column),
        "suc": seeds.text("suc"),
        "queries": seeds.text("queries"),
        "flags": [flag for flag in seeds.flags if flag not in shown_elsewhere],
    }
