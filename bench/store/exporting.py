"""A run's finished rows, as result files."""

from collections.abc import Iterator
from itertools import pairwise
from statistics import fmean
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from msgspec.structs import replace

from textsiege.bench.store.columns import packed
from textsiege.bench.store.result_file import (
    RESULT_FORMAT,
    Attacked,
    Cell,
    Profile,
    ResultFile,
    Seed,
    Stage,
)
from textsiege.core.task import Task
from textsiege.core.text import without_folders
from textsiege.reports.manifest import CellEntry, Manifest, ModelEntry
from textsiege.reports.origins import Origin
from textsiege.reports.run_data import WORST_CASE, Record, RunData
from textsiege.reports.stats.metrics import FAILURE_FLAGS, results_table
from textsiege.reports.stats.suspicion import score_flags

CURVE_POINTS = 40
CONFIDENCES = 8


def finished_models(run: RunData) -> list[ModelEntry]:
    table = results_table(run)
    worst = table.loc[table["attack"] == WORST_CASE, "flags"]
    return [
        model
        for model, flags in zip(run.manifest.models, worst, strict=True)
        if set(FAILURE_FLAGS).isdisjoint(flags.split(";"))
        and len(run.predictions[model.predictions])
    ]


def result_files(run: RunData, models: list[ModelEntry]) -> Iterator[ResultFile]:
    """One for each defender of these models."""
    run = run.without_texts()
    for place, name in enumerate(run.defender_titles):
        if own := [model for model in models if model.defender == name]:
            test = run.predictions[own[0].predictions].sort_values("example")
            sampled = np.flatnonzero(test["example"].isin(run.manifest.data.sample)).tolist()
            yield ResultFile(
                RESULT_FORMAT,
                place,
                _manifest(Origin(run, name), [model.seed for model in own]),
                _answers(test, run.task)[0],
                [after - before - 1 for before, after in pairwise([-1, *sampled])],
                [_seed(run, model) for model in own],
            )


def confidences_of(run: RunData, model: ModelEntry) -> list[float]:
    test = run.predictions[model.predictions].sort_values("example")
    return test["confidence"].dropna().head(CONFIDENCES).round(8).tolist()


def _manifest(origin: Origin, seeds: list[int]) -> Manifest:
    manifest = origin.run.manifest
    described = origin.described
    sweep = described.sweep and replace(
        described.sweep, values=without_folders(described.sweep.values)
    )
    parts = "attacks", manifest.component_of(origin.name)
    return replace(
        manifest,
        config=origin.config(seeds),
        data=replace(manifest.data, train_size=manifest.data.train_size * origin.is_trained),
        backbone=origin.model,
        defenders=[replace(described, settings=without_folders(described.settings), sweep=sweep)],
        revisions={part: manifest.revisions[part] for part in parts},
        models=[],
        cells=[],
        versions={},
        device="",
        earlier_environments=[],
    )


def _seed(run: RunData, model: ModelEntry) -> Seed:
    manifest = run.manifest
    certificates = run.certificates.get(model.certificates or "", {})
    is_certified = certificates.keys() >= set(manifest.data.sample)
    scored = [each for each in model.test_sets if len(run.test_sets[each.predictions])]
    return Seed(
        replace(model, test_sets=scored),
        [manifest.environment, *manifest.earlier_environments],
        _profile(run, model),
        _answers(run.predictions[model.predictions], run.task)[1],
        [_cell(run, cell) for cell in manifest.cells_of(model)],
        {each.predictions: _answers(run.test_sets[each.predictions], run.task) for each in scored},
        [certificates[each]["radius"] for each in manifest.data.sample] if is_certified else None,
        _scores(run.predictions[model.predictions]),
        _counts(run.predictions[model.predictions]),
    )


def _scores(predictions: pd.DataFrame) -> list[float | None] | None:
    scores = predictions.sort_values("example")["score"]
    if scores.isna().all():
        return None
    return [None if pd.isna(score) else round(score, 4) for score in scores]


def _counts(predictions: pd.DataFrame) -> dict[str, list[int]]:
    rows = [counts or {} for counts in predictions.sort_values("example")["counts"]]
    return {name: [row.get(name, 0) for row in rows] for name in sorted(set().union(*rows))}


def _answers(predictions: pd.DataFrame, task: Task) -> tuple[list[Any], list[Any]]:
    by_id = predictions.sort_values("example")
    labels, answers = (
        [_compact(each, task) for each in by_id[key]] for key in ("label", "prediction")
    )
    return labels, answers


def _compact(answer: Any, task: Task) -> Any:
    return None if answer is None else task.compact(answer)


def _profile(run: RunData, model: ModelEntry) -> Profile:
    stored = run.profiles.get(model.predictions, {})
    flags = score_flags(run.predictions[model.predictions], len(run.task.classes))
    derived = {
        "curves": {name: _thinned(points) for name, points in stored.get("curves", {}).items()},
        "score_flags": sorted(flags),
        "confidences": confidences_of(run, model),
    }
    return msgspec.convert(stored | derived, Profile)


def _thinned(points: list[Any]) -> list[tuple[int, int, float]]:
    """The curve in few points. Each is the mean since the one before."""
    ends = sorted({-(-len(points) * n // CURVE_POINTS) for n in range(CURVE_POINTS + 1)})
    groups = (points[start:stop] for start, stop in pairwise(ends))
    means = ((group[-1], fmean(value for *_, value in group)) for group in groups)
    return [
        (update, epoch, float(f"{mean:.6g}"))
        for (update, epoch, _), mean in means
        if np.isfinite(mean)
    ]


def _cell(run: RunData, cell: CellEntry) -> Cell:
    records = list(filter(None, run.sample_records(cell)))
    stages = [stage for record in records for stage in record["stages"]]
    return Cell(
        cell,
        packed([_counted(record, run.task) for record in records], Attacked.__struct_fields__[1:]),
        packed([_counted(stage, run.task) for stage in stages], Stage.__struct_fields__[1:])
        if stages
        else None,
    )


def _counted(record: Record, task: Task) -> Record:
    return record | {
        "edits": len(record["edits"]),
        "stages": len(record["stages"]),
        "by_rate": list(map(task.compact, record.get("by_rate") or ())) or None,
        **{key: _compact(record.get(key), task) for key in ("prediction", "adversarial_label")},
    }
