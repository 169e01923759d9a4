"""Write a run's finished rows as result files."""

import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from msgspec.structs import replace

from textsiege.bench.store.folder import MANIFEST, cannot_write
from textsiege.bench.store.result_file import (
    RESULT_FORMAT,
    CellResult,
    Differences,
    Profile,
    PublishedExample,
    ResultFile,
    SeedResult,
    file_name,
    read_result,
    runs_of,
    to_columns,
)
from textsiege.core.errors import UsageError, plural
from textsiege.core.files import atomic_write
from textsiege.core.manifest import CellEntry, Manifest, ModelEntry
from textsiege.core.records import Record, Stage, error_type
from textsiege.core.text import without_folders
from textsiege.reports.diagnostics import score_flags
from textsiege.reports.flags import FAILURE_FLAGS
from textsiege.reports.origins import Origin, without_paths
from textsiege.reports.results import results_table
from textsiege.reports.run_data import WORST_CASE, RunData
from textsiege.reports.verdict import convincing_first

CURVE_POINTS = 40
CONFIDENCES = 8


def export(run: RunData, folder: Path, examples: int = 0) -> Iterator[str]:
    """Add the run's finished rows to the folder, and yield a message for each.

    A row's first seed keeps the texts of that many `examples` under each attack.
    """
    if (folder / MANIFEST).exists() or folder.is_file():
        message = f"{folder} is a run folder or a file. Choose another --out."
        raise UsageError(message, code="bad-export-folder")
    if not (finished := finished_models(run)):
        raise UsageError(
            "no row of the run is finished. Run it again, with --retry-errors if searches ended "
            "in errors, and then export.",
            code="nothing-finished",
        )
    for place, entry in enumerate(run.manifest.defenders):
        if models := [model for model in finished if model.defender == entry.name]:
            result = _result(run, models, place)
            for cell in result.seeds[0].cells:
                cell.examples = _examples(run, cell.entry, examples)
            name = file_name(runs_of(result)[0])
            renamed = folder.glob(f"*_{name.rpartition('_')[2]}")  # only the key must match
            yield _add_to_file(result, min(renamed, default=folder / name))
    for model in run.manifest.models:
        if model not in finished:
            yield f"Left out {model.defender}, seed {model.seed}, which is unfinished or failed."


def finished_models(run: RunData) -> list[ModelEntry]:
    table = results_table(run)
    worst = table.loc[table["attack"] == WORST_CASE, "flags"]
    return [
        model
        for model, flags in zip(run.manifest.models, worst, strict=True)
        if set(FAILURE_FLAGS).isdisjoint(flags.split(";"))
        and len(run.predictions[model.predictions])
    ]


def confidences_of(run: RunData, model: ModelEntry) -> list[float]:
    test = run.predictions[model.predictions].sort_values("example")
    return test["confidence"].dropna().head(CONFIDENCES).round(8).tolist()


def result_text(result: ResultFile) -> str:
    return _readable_json(msgspec.to_builtins(result)) + "\n"


def _result(run: RunData, models: list[ModelEntry], place: int) -> ResultFile:
    test = run.predictions[models[0].predictions].sort_values("example")
    sampled = np.flatnonzero(test["example"].isin(run.manifest.data.sample)).tolist()
    seeds = [_seed(run, model) for model in sorted(models, key=lambda model: model.seed)]
    return ResultFile(
        result_format=RESULT_FORMAT,
        place=place,
        manifest=_row_manifest(run, models[0].defender, sorted(model.seed for model in models)),
        labels=test["label"].tolist(),
        set_labels={
            each.data: run.test_sets[each.predictions].sort_values("example")["label"].tolist()
            for seed in seeds
            for each in seed.model.test_sets
        },
        gaps=[after - before - 1 for before, after in pairwise([-1, *sampled])],
        seeds=seeds,
    )


def _row_manifest(run: RunData, defender: str, seeds: list[int]) -> Manifest:
    """The manifest of one row alone, without the folders of its author's paths."""
    manifest, origin = run.manifest, Origin(run, defender)
    entry = manifest.defender(defender)
    sweep = entry.sweep and replace(entry.sweep, values=without_folders(entry.sweep.values))
    train_size = manifest.data.train_size if manifest.is_trained(defender) else 0
    components = "attacks", manifest.component_of(defender)
    return replace(
        manifest,
        config=origin.config(seeds),
        data=replace(manifest.data, train_size=train_size),
        backbone=origin.model,
        defenders=[replace(entry, settings=without_paths(entry.settings), sweep=sweep)],
        revisions={component: manifest.revisions[component] for component in components},
        models=[],
        cells=[],
        versions={},
        device="",
        earlier_environments=[],
    )


def _seed(run: RunData, model: ModelEntry) -> SeedResult:
    manifest, sample = run.manifest, run.manifest.data.sample
    test = run.predictions[model.predictions].sort_values("example")
    certificates = run.certificates.get(model.certificates or "", {})
    is_certified = certificates.keys() >= set(sample)
    scored = [each for each in model.test_sets if len(run.test_sets[each.predictions])]
    scores = [None if pd.isna(score) else round(score, 4) for score in test["score"]]
    counts = [each or {} for each in test["counts"]]
    count_names = sorted(set().union(*counts))
    return SeedResult(
        model=replace(model, test_sets=scored, failure=error_type(model.failure)),
        environments=[manifest.environment, *manifest.earlier_environments],
        profile=_profile(run, model),
        predictions=_differences(test),
        cells=[_cell(run, cell) for cell in manifest.cells_of(model)],
        test_sets={s.predictions: _differences(run.test_sets[s.predictions]) for s in scored},
        radii=[certificates[example]["radius"] for example in sample] if is_certified else None,
        scores=scores if test["score"].notna().any() else None,
        counts={name: [each.get(name, 0) for each in counts] for name in count_names},
    )


def _differences(predictions: pd.DataFrame) -> Differences:
    by_id = predictions.sort_values("example")
    pairs = enumerate(zip(by_id["prediction"], by_id["label"], strict=True))
    return [(index, answer) for index, (answer, label) in pairs if answer != label]


def _cell(run: RunData, cell: CellEntry) -> CellResult:
    records = [record.without_texts() for record in run.sample_records(cell) if record]
    stages = [stage for record in records for stage in record.stages]
    return CellResult(cell, to_columns(records, Record), to_columns(stages, Stage))


def _examples(run: RunData, cell: CellEntry, count: int) -> dict[str, PublishedExample]:
    successes = sorted((r for r in run.stored_records(cell) if r.adversarial), key=convincing_first)
    return {
        r.example: PublishedExample(
            str(r.text), str(r.adversarial), [*r.edits], r.text_pair, r.names
        )
        for r in successes[:count]
    }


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
    """The curve in at most `CURVE_POINTS` points, each the mean since the one before."""
    ends = sorted({-(-len(points) * n // CURVE_POINTS) for n in range(CURVE_POINTS + 1)})
    groups = (points[start:stop] for start, stop in pairwise(ends))
    means = ((group[-1], fmean(value for *_, value in group)) for group in groups)
    return [
        (update, epoch, float(f"{mean:.6g}"))
        for (update, epoch, _), mean in means
        if np.isfinite(mean)
    ]


def _add_to_file(result: ResultFile, path: Path) -> str:
    note = ""
    if path.exists():
        stored = read_result(path)[0]
        if stored.manifest.defenders[0].answers != result.manifest.defenders[0].answers:
            note = " It replaces the row of an earlier run."
        else:
            old, new = (
                {s.model.seed: [c.records for c in s.cells] for s in each.seeds}
                for each in (stored, result)
            )
            changed = [seed for seed in new if old.get(seed, new[seed]) != new[seed]]
            if numbers := ", ".join(map(str, changed)):
                note = f" Other outcomes replace those of seed {numbers}."
            result = _merged(stored, result)
    text = result_text(result)
    if path.exists() and path.read_text("utf-8") == text:
        return f"{path} is up to date."
    try:
        with atomic_write(path) as partial:
            partial.write_text(text, "utf-8", newline="\n")
    except OSError as error:
        raise cannot_write(path, error) from error
    return f"Wrote {path}: {plural(len(result.seeds), 'seed')}, {len(text) / 1_000:.0f} kB.{note}"


def _merged(stored: ResultFile, new: ResultFile) -> ResultFile:
    """The new result, with the seeds and test sets that only the stored one has."""
    by_number = {seed.model.seed: seed for seed in stored.seeds}
    for seed in new.seeds:
        by_number[seed.model.seed] = _with_test_sets(seed, by_number.get(seed.model.seed))
    seeds = [by_number[number] for number in sorted(by_number)]
    tables = (*stored.manifest.config["test_sets"], *new.manifest.config["test_sets"])
    config = new.manifest.config | {
        "seeds": sorted(by_number),
        "test_sets": list({table["name"]: table for table in tables}.values()),
    }
    labels = stored.set_labels | new.set_labels
    return replace(
        new,
        manifest=replace(new.manifest, config=config),
        set_labels={each.data: labels[each.data] for s in seeds for each in s.model.test_sets},
        seeds=seeds,
    )


def _with_test_sets(seed: SeedResult, stored: SeedResult | None) -> SeedResult:
    """The seed with its stored test sets too, if the model gives the same answers as before."""
    if stored is None or stored.predictions != seed.predictions:
        return seed
    by_name = {each.name: each for each in (*stored.model.test_sets, *seed.model.test_sets)}
    answers = stored.test_sets | seed.test_sets
    return replace(
        seed,
        model=replace(seed.model, test_sets=list(by_name.values())),
        test_sets={each.predictions: answers[each.predictions] for each in by_name.values()},
    )


def _readable_json(value: Any, indent: str = "") -> str:
    """JSON that git can compare, with each column on one line."""
    inner = indent + " "
    if isinstance(value, dict) and any(isinstance(item, dict | list) for item in value.values()):
        lines = (f"{inner}{json.dumps(key)}: {_readable_json(value[key], inner)}" for key in value)
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        lines = (inner + _readable_json(item, inner) for item in value)
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    return json.dumps(value, separators=(",", ":"))
