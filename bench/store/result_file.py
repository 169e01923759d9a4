"""The format of a result file, and reading it. A file is one row of a board."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from textsiege.bench.migrate import migrate_result
from textsiege.bench.store.folder import EARLIER, MANIFEST, RunFolder, task_of
from textsiege.bench.store.records import has_valid_answers
from textsiege.core.errors import UsageError, first_line
from textsiege.core.examples import Answer
from textsiege.core.fingerprints import defender_fingerprint
from textsiege.core.hashing import as_table, stable_hash
from textsiege.core.manifest import CellEntry, Environment, Manifest, ModelEntry
from textsiege.core.records import Count, Edit, Prediction, Record, Stage, hidden_edits
from textsiege.core.task import Task
from textsiege.reports.comparability import board_id
from textsiege.reports.predictions import prediction_table
from textsiege.reports.run_data import RunData

RESULT_FORMAT = 2
MAX_BYTES = 100_000_000
MAX_PREDICTIONS = 50_000_000  # of all seeds together. A right one takes no room in the file
# The fields that a file keeps. Of `edits` and `stages`, it keeps only the number.
_KEPT = {
    Stage: ("stage", "level", "search", "outcome", "edits", "similarity", "meaning_kept"),
    Record: (
        "outcome", "prediction", "queries", "words", "queries_to_success", "edits", "similarity",
        "budget_exhausted", "unconfirmed", "error", "no_candidates", "dropped_by", "window",
        "candidates", "draws", "stage", "stages", "adversarial_label", "by_rate", "score", "valid",
        "meaning_kept",
    ),
}  # fmt: skip
_COUNTED = "edits", "stages"

Columns = dict[str, list[Any]]  # by field. One that has its default throughout is left out
Differences = list[tuple[Count, Answer]]  # each answer that is not the label, with its index


class Profile(Struct, omit_defaults=True):
    """A model's costs and curves, and a summary of its scores."""

    training_seconds: float | None = None
    milliseconds: float | None = None
    passes: float | None = None
    validation_loss: float | None = None
    perturbed_loss: float | None = None
    strength: float | None = None
    threshold: float | None = None
    suspected: int | None = None
    filter_precision: float | None = None
    filter_recall: float | None = None
    parameters: int | None = None
    unsteady: str | None = None
    idle: bool = False
    labels_only: bool = False
    score_flags: list[str] = []
    confidences: list[float] = []  # on the first test texts, to tell whether weights are the same
    curves: dict[str, list[tuple[int, int, float]]] = {}


class PublishedExample(Struct, omit_defaults=True):
    text: str
    adversarial: str
    edits: list[Edit]
    text_pair: str | None = None
    names: dict[str, str] = {}


class CellResult(Struct, omit_defaults=True):
    entry: CellEntry
    records: Columns  # in the sample's order
    stages: Columns = {}  # of all the records, one after another
    examples: dict[str, PublishedExample] = {}  # by id, where the exporter asked for some


class SeedResult(Struct, omit_defaults=True):
    model: ModelEntry
    environments: Annotated[list[Environment], Meta(min_length=1)]  # the latest first
    profile: Profile
    predictions: Differences
    cells: list[CellResult]
    test_sets: dict[str, Differences] = {}  # by the key of the predictions
    radii: list[Count | None] | None = None  # of its certificates, in the sample's order
    scores: list[float | None] | None = None  # `Prediction.score` of each test example
    counts: dict[str, list[Count]] = {}  # and `Prediction.counts`, by name


class ResultFile(Struct):
    result_format: int
    place: int  # among the defenders of its run
    manifest: Manifest  # without models and cells, which each seed has
    labels: list[Answer]  # of the test split, in order of id
    set_labels: dict[str, list[Answer]]  # of each further test set, by the key of its data
    gaps: list[Count]  # how many unsampled examples lie before each sampled one, in order of id
    seeds: Annotated[list[SeedResult], Meta(min_length=1)]


class _Entry(Struct):
    name: str
    kind: str


class _Training(Struct):
    backbone: str
    epochs: int
    batch_size: int
    learning_rate: float
    layers: int | None = None


class _Threat(Struct):
    preset: str


class _Resources(Struct):
    set: str


class _Files(Struct):
    source: str | None = None
    train: str | list[str] | None = None
    validation: str | None = None
    test: str | None = None


class _Data(_Files, kw_only=True):
    sample: int


class _TestSet(_Files, kw_only=True):
    name: str


class _Config(Struct):
    """The keys of a stored config that a report reads. The full schema would import plug-ins."""

    seeds: list[int]
    data: _Data
    model: dict[str, Any]  # a `_Training`, if the row was trained
    threat: _Threat
    resources: _Resources
    defenders: list[_Entry]
    attacks: list[_Entry]
    test_sets: list[_TestSet]
    title: str | None = None


class _AttackSettings(Struct):
    """The keys of an attack's settings that a report reads."""

    search: str
    scope: str | None = None
    edits: str | None = None
    rates: list[float] = []
    stages: "list[tuple[str, _AttackSettings]]" = []


def result_paths(path: Path) -> list[Path]:
    """The result files that a path names. A run folder has none."""
    if path.is_file():
        is_manifest = path.name == MANIFEST or path.resolve().parent.name == EARLIER
        return [] if is_manifest else [path]
    return [] if (path / MANIFEST).exists() else sorted(path.glob("*.json"))


def runs_in(path: Path) -> list[RunData]:
    """A run folder as one run, or result files as one run for each seed of each."""
    runs = [run for file in result_paths(path) for run in read_result(file)[1]]
    return runs or [RunFolder.named(path).read()]


def read_result(path: Path) -> tuple[ResultFile, list[RunData]]:
    """A file from anyone, checked, and a run for each of its seeds."""
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise UsageError(
            f"{path} has over {MAX_BYTES:,} bytes, which no result file may. Move it away.",
            code="result-too-large",
        )
    try:
        stored = json.loads(path.read_bytes())
        is_newer = stored["result_format"] > RESULT_FORMAT
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise UsageError(
            f"{path} is not a result file that `textsiege export` wrote. Move it away, or name "
            "a run folder or a folder of results.",
            code="not-a-result-file",
        ) from error
    if is_newer:
        raise UsageError(f"{path} was written by a newer textsiege. Upgrade.", code="newer-format")
    try:
        result = msgspec.convert(migrate_result(stored), ResultFile)
        runs = runs_of(result)
        file_name(runs[0])  # it reads the row's settings as a report will
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        message = f"{path} is damaged: {first_line(error)}. Export it again."
        raise UsageError(message, code="damaged-file") from error
    return result, runs


def file_name(run: RunData) -> str:
    """The same for every export of one row, so that further seeds join its file."""
    manifest = run.manifest
    [entry] = manifest.defenders
    # A function or a server keeps its file from run to run, so that new figures replace old ones.
    address = (entry.answers or "").partition("-")[0] or None
    row = stable_hash(entry.name, defender_fingerprint(manifest, entry.name, run.task), address)
    key = stable_hash(board_id(run), row, list(run.attack_titles), manifest.data.keys["test"])
    words = (re.findall(r"[a-z0-9+]+", name.lower()) for name in (manifest.data.name, entry.name))
    return "_".join([*("-".join(each)[:50] for each in words), f"{key[:8]}.json"])


def to_columns(items: Sequence[Record] | Sequence[Stage], kind: type[Record | Stage]) -> Columns:
    columns = {}
    for field in msgspec.structs.fields(kind):
        values, default = [getattr(item, field.name) for item in items], field.default
        if field.name in _COUNTED:
            values, default = list(map(len, values)), 0
        if field.name in _KEPT[kind] and any(value != default for value in values):
            columns[field.name] = values
    return as_table(columns)


def runs_of(result: ResultFile) -> list[RunData]:
    """A run for each seed. Raises ValueError, LookupError or TypeError if the file is damaged."""
    _check_config(result)
    sets = (each.data for seed in result.seeds for each in seed.model.test_sets)
    size = len(result.seeds) * len(result.labels) + sum(len(result.set_labels[key]) for key in sets)
    if size > MAX_PREDICTIONS:
        raise ValueError(f"it has over {MAX_PREDICTIONS:,} predictions")
    task = task_of(result.manifest)
    ids = list(islice(_example_ids(result), len(result.labels)))
    return [_run(result, seed, ids, task) for seed in result.seeds]


def _check_config(result: ResultFile) -> None:
    """The config must cover all that the file shows, or `reproduce` would check only a part."""
    manifest = result.manifest
    config = msgspec.convert(manifest.config, _Config)
    msgspec.convert([attack.settings for attack in manifest.attacks], list[_AttackSettings])
    [defender] = (entry.name for entry in manifest.defenders)
    attacks = [attack.name for attack in manifest.attacks]
    if defender not in (entry.name for entry in config.defenders):
        raise ValueError("its config lacks its defender")
    if manifest.is_trained(defender):
        msgspec.convert(config.model, _Training)
    if config.seeds != [seed.model.seed for seed in result.seeds]:
        raise ValueError("its seeds are not those of its config")
    if not attacks or [entry.name for entry in config.attacks] != attacks:
        raise ValueError("its attacks are not those of its config")
    if config.data.sample < len(manifest.data.sample):
        raise ValueError("its sample is larger than its config's")
    if sum(result.gaps) + len(result.gaps) > len(result.labels):
        raise ValueError("its sample is not part of its test split")
    set_names = tuple(f"{each.name}: " for each in config.test_sets)  # a part is "set: part"
    for seed in result.seeds:
        model = seed.model
        cells = [(each.entry.defender, each.entry.seed, each.entry.attack) for each in seed.cells]
        if model.defender != defender or cells != [(defender, model.seed, a) for a in attacks]:
            raise ValueError(f"seed {model.seed} does not have one cell for each attack")
        if {scoring.predictions for scoring in model.test_sets} != seed.test_sets.keys():
            raise ValueError(f"seed {model.seed} lacks a test set")
        if not all(f"{scoring.name}: ".startswith(set_names) for scoring in model.test_sets):
            raise ValueError("its config lacks one of its test sets")


def _example_ids(result: ResultFile) -> Iterator[str]:
    """The sample's ids, and between them made-up ones that sort as the real ones did."""
    last = ""
    for example, gap in zip(sorted(result.manifest.data.sample), result.gaps, strict=True):
        yield from (f"{last}+{number:09}" for number in range(gap))
        yield (last := example)
    yield from (f"{last}+{number:09}" for number in count())


def _run(result: ResultFile, seed: SeedResult, ids: list[str], task: Task) -> RunData:
    environment, *earlier = seed.environments
    model, sample = seed.model, result.manifest.data.sample
    manifest = replace(
        result.manifest,
        models=[model],
        cells=[cell.entry for cell in seed.cells],
        versions=environment.versions,
        device=environment.device,
        earlier_environments=earlier,
    )
    labels = dict(zip(ids, result.labels, strict=True))
    radii = zip(sample, seed.radii or (), strict=seed.radii is not None)
    predictions = _predictions(labels, seed.predictions, seed.scores, seed.counts)
    test_sets = {}
    for scoring in model.test_sets:
        numbered = {f"{n:09}": label for n, label in enumerate(result.set_labels[scoring.data])}
        answers = _predictions(numbered, seed.test_sets[scoring.predictions], None, {})
        test_sets[scoring.predictions] = prediction_table(answers, task)
    return RunData(
        manifest=manifest,
        records={cell.entry.key: _records(cell, sample, labels, task) for cell in seed.cells},
        predictions={model.predictions: prediction_table(predictions, task)},
        profiles={model.predictions: {"score_flags": []} | msgspec.to_builtins(seed.profile)},
        certificates={model.certificates or "": {key: {"radius": size} for key, size in radii}},
        test_sets=test_sets,
        task=task,
        place=result.place,
    )


def _predictions(
    labels: dict[str, Answer],
    differences: Differences,
    scores: list[float | None] | None,
    counts: dict[str, list[int]],
) -> Iterator[Prediction]:
    answers = list(labels.values())
    for index, answer in differences:
        answers[index] = answer
    rows = zip(labels, answers, scores or [None] * len(labels), *counts.values(), strict=True)
    for example, answer, score, *numbers in rows:
        by_name = dict(zip(counts, numbers, strict=True))
        yield Prediction(example, labels[example], answer, score=score, counts=by_name)


def _records(
    cell: CellResult, sample: list[str], labels: dict[str, Answer], task: Task
) -> dict[str, Record]:
    stages = (stage for stage, _ in _from_columns(cell.stages, Stage))
    records = {}
    for example, (record, ran) in zip(sample, _from_columns(cell.records, Record), strict=True):
        own_stages = tuple(islice(stages, ran))
        record = replace(record, example=example, label=labels[example], stages=own_stages)
        if shown := cell.examples.get(example):
            record = replace(
                record, **msgspec.structs.asdict(shown) | {"edits": tuple(shown.edits)}
            )
        if not has_valid_answers(record, task):
            raise ValueError(f"{example} has no answer of this task")
        if record.outcome == "success" and record.queries_to_success is None:
            raise ValueError(f"the success on {example} lacks its queries")
        records[example] = record
    return records


def _from_columns(columns: Columns, kind: type[Record | Stage]) -> Iterator[tuple[Any, int]]:
    """Each row as a `kind`, with its number of stages."""
    names = [name for name in columns if name in _KEPT[kind]]
    for values in zip(*(columns[name] for name in names), strict=True):
        row = dict(zip(names, values, strict=True))
        edits, stages = (msgspec.convert(row.pop(name, 0), Count) for name in _COUNTED)
        yield replace(msgspec.convert(row, kind), edits=hidden_edits(edits)), stages
