"""A board's table under each measure that a reader can rank it by."""

from statistics import fmean
from typing import Any

import pandas as pd

from textsiege.core.text import one_line
from textsiege.reports.boards import Board, Row
from textsiege.reports.grids import figure, interval
from textsiege.reports.run_data import WORST_CASE, RunData
from textsiege.reports.stats.causes import flag_of
from textsiege.reports.stats.contrasts import Contrast
from textsiege.reports.stats.flags import FLAGS
from textsiege.reports.stats.intervals import rate
from textsiege.reports.stats.measures import Measure, leading_measure, measures_of
from textsiege.reports.stats.metrics import flags_of, seeds_of
from textsiege.reports.stats.paired import p_text
from textsiege.reports.stats.ranking import rank

Values = dict[str, Any]  # for the template


def rankings(run: RunData, results: pd.DataFrame) -> list[Values]:
    leading = leading_measure(run, results)
    measures = measures_of(run, results)
    if len(run.attack_titles) == 1:
        measures = [measure for measure in measures if measure.attack == WORST_CASE]
    return [_ranking(run, results, each) | {"leads": each == leading} for each in measures]


def _ranking(run: RunData, results: pd.DataFrame, measure: Measure) -> Values:
    ranking = rank(run, results, measure)
    places = [
        {"name": name, "rank": place, "above": ranking.beaten_by(name)}
        | {"cell": _cell(results, name, measure)}
        for name, place in ranking.ranks.items()
    ]
    return {
        "title": measure.title(run),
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
    }


def rows_of(board: Board, results: pd.DataFrame) -> dict[str, Values]:
    """What each row shows under every measure, by its name."""
    return {name: _row(name, row, board.merged, results) for name, row in board.rows.items()}


def _row(name: str, row: Row, run: RunData, results: pd.DataFrame) -> Values:
    def cost(key: str) -> Any:
        costs: list[Any] = [
            source.profiles.get(model.predictions, {}).get(key)
            for source, model in row.seeds.values()
        ]
        return "" if None in costs else round(fmean(costs), 3)

    manifests = [source.manifest for source, _ in row.seeds.values()]
    all_flags = flags_of(results[results["defender"] == name])
    return {
        "name": name,
        "title": one_line(name),
        "origin": row.origin,
        "flags": _row_flags(results, name),
        "flag_notes": {
            flag: flag_of(flag, name, run, results).text for flag in all_flags if flag in FLAGS
        },
        "noise": run.manifest.defender(name).label_noise,
        "worst_class": _worst_class(results, name),
        "metrics": [_cell(results, name, Measure(column=metric)) for metric in run.task.shown],
        "worst": _cell(results, name, Measure()),
        "cells": [_cell(results, name, Measure(attack)) for attack in shown_order(run)],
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


def _worst_class(results: pd.DataFrame, defender: str) -> Values | None:
    if "worst_class" not in results:
        return None
    seeds = seeds_of(results, defender, WORST_CASE)
    mean = seeds["worst_class_aua"].mean(skipna=False)
    return {
        "value": "" if pd.isna(mean) else round(mean, 4),
        "figure": figure(seeds, "worst_class_aua"),
    }


def _row_flags(results: pd.DataFrame, defender: str) -> list[str]:
    return [flag for flag in flags_of(seeds_of(results, defender, WORST_CASE)) if flag != "floor"]


def _cell(results: pd.DataFrame, defender: str, measure: Measure) -> Values:
    seeds = seeds_of(results, defender, measure.attack)
    column = measure.column
    shown_elsewhere = _row_flags(results, defender)
    if measure.budget:
        shown_elsewhere.append("floor")  # which is about the figure without a budget
        seeds = _with_interval(seeds, column)
    mean = seeds[column].mean(skipna=False)
    return {
        "attack": measure.attack,
        "budget": measure.budget or 0,
        "value": "" if pd.isna(mean) else round(float(mean), 4),
        "figure": figure(seeds, column),
        "interval": interval(seeds, column),
        "suc": figure(seeds, "suc"),
        "queries": figure(seeds, "queries"),
        "flags": [flag for flag in flags_of(seeds) if flag not in shown_elsewhere],
    }


def _with_interval(seeds: pd.DataFrame, column: str) -> pd.DataFrame:
    if seeds[column].isna().any():
        return seeds
    shares = zip(seeds[column] / 100, seeds["n"], strict=True)
    rates = [rate(column, round(share * size), size) for share, size in shares]
    return seeds.assign(**pd.DataFrame(rates, index=seeds.index))


def shown_order(run: RunData) -> list[str]:
    """The attacks' names, suites first and non-adaptive ones last, since a wide table scrolls."""
    attacks = sorted(
        run.manifest.attacks, key=lambda attack: (not attack.is_suite, not attack.is_adaptive)
    )
    return [attack.name for attack in attacks]
