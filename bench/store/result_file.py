"""A result file: one defender's row of one board, with all its seeds and none of the texts."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from textsiege.bench.store.columns import Packed, unpacked
from textsiege.bench.store.reported_config import ReportedConfig, ReportedTraining
from textsiege.core.task import Task
from textsiege.reports.manifest import CellEntry, Environment, Manifest, ModelEntry
from textsiege.reports.origins import Origin
from textsiege.reports.predictions import prediction_table
from textsiege.reports.run_data import Record, RunData

RESULT_FORMAT = 2
Count = Annotated[int, Meta(ge=0, le=10**12)]


class Stage(Struct):
    """What is kept of one stage of a suite."""

    outcome: str
    stage: str
    level: str
    search: str
    edits: Count = 0
    similarity: float | None = None


class Attacked(Struct):
    """What is kept of a record. `edits` and `stages` are only counted."""

    outcome: str
    prediction: Any = None
    queries: Count = 0
    queries_to_success: Count | None = None
    words: Count = 0
    edits: Count = 0
    similarity: float | None = None
    candidates: Count | None = None
    budget_exhausted: bool = False
    unconfirmed: bool = False
    no_candidates: bool = False
    dropped_by: str | None = None
    error: str | None = None
    window: Count | None = None
    draws: Count | None = None
    stage: str | None = None
    stages: Count = 0
    by_rate: list[Any] | None = None
    valid: list[bool | None] | None = None
    score: float | None = None
    adversarial_label: Any = None


class Profile(Struct, omit_defaults=True):
    """A model's costs and curves, and what stands in for its scores."""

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


class Cell(Struct, omit_defaults=True):
    entry: CellEntry
    records: Packed  # in the sample's order
    stages: Packed | None = None  # of all the records, one after another


class Seed(Struct, omit_defaults=True):
    model: ModelEntry
    environments: Annotated[list[Environment], Meta(min_length=1)]  # the last one first
    profile: Profile
    predictions: list[Any]  # in order of id
    cells: list[Cell]
    test_sets: dict[str, tuple[list[Any], list[Any]]] = {}  # labels and predictions, by key
    radii: list[Count | None] | None = None  # of its certificates
    scores: list[float | None] | None = None  # beside `predictions`, if the task has them
    counts: dict[str, list[Count]] = {}  # beside them too: those that need the texts, by name


class ResultFile(Struct):
    result_format: int
    place: int  # among the defenders of its run
    manifest: Manifest  # without models and cells, which each seed has
    labels: list[Any]  # of the test split, in order of id
    gaps: list[Count]  # how many test examples lie before each one of the sample, since the last
    seeds: Annotated[list[Seed], Meta(min_length=1)]

    def runs(self) -> list[RunData]:
        """A run for each seed. Raises ValueError, LookupError or TypeError if it is damaged."""
        msgspec.convert(self.manifest.config, ReportedConfig)
        if sum(self.gaps) + len(self.gaps) > len(self.labels):
            raise ValueError("its sample is not part of its test split")
        if self.manifest.config["seeds"] != [seed.model.seed for seed in self.seeds]:
            raise ValueError("its seeds are not those of its config")
        ids = list(islice(self._ids(), len(self.labels)))
        runs = [self._run(seed, ids) for seed in self.seeds]
        if Origin(runs[0], self.manifest.defenders[0].name).is_trained:
            msgspec.convert(self.manifest.config["model"], ReportedTraining)
        return runs

    def _ids(self) -> Iterator[str]:
        """The sample's ids, and between them made-up ones that sort as the real ones did."""
        last = ""
        for example, gap in zip(sorted(self.manifest.data.sample), self.gaps, strict=True):
            yield from (f"{last}+{number:09}" for number in range(gap))
            yield (last := example)
        yield from (f"{last}+{number:09}" for number in range(len(self.labels)))

    def _run(self, seed: Seed, ids: list[str]) -> RunData:
        environment, *earlier = seed.environments
        model = seed.model
        manifest = replace(
            self.manifest,
            models=[model],
            cells=[cell.entry for cell in seed.cells],
            versions=environment.versions,
            device=environment.device,
            earlier_environments=earlier,
        )
        _check_whole(manifest, set(seed.test_sets))
        task = manifest.task
        sample = manifest.data.sample
        labels = dict(zip(ids, map(task.expanded, self.labels), strict=True))
        radii = zip(sample, seed.radii or (), strict=seed.radii is not None)
        return RunData(
            manifest,
            {cell.entry.key: _records(cell, sample, labels, task) for cell in seed.cells},
            {
                model.predictions: _predictions(
                    ids, self.labels, seed.predictions, task, seed.scores, seed.counts
                )
            },
            {model.predictions: {"score_flags": []} | msgspec.to_builtins(seed.profile)},
            {model.certificates or "": {example: {"radius": radius} for example, radius in radii}},
            {
                key: _predictions([f"{n:09}" for n in range(len(labels))], labels, answers, task)
                for key, (labels, answers) in seed.test_sets.items()
            },
            place=self.place,
        )


def _check_whole(manifest: Manifest, test_sets: set[str]) -> None:
    [model] = manifest.models
    names = [attack.name for attack in manifest.attacks]
    if [cell.attack for cell in manifest.cells_of(model)] != names or not names:
        raise ValueError(f"seed {model.seed} does not have one cell for each attack")
    if [defender.name for defender in manifest.defenders] != [model.defender]:
        raise ValueError(f"seed {model.seed} is of another defender")
    if {scoring.predictions for scoring in model.test_sets} != test_sets:
        raise ValueError(f"seed {model.seed} lacks a test set")
    if model.defender not in (table["name"] for table in manifest.config["defenders"]):
        raise ValueError("its config lacks its defender")
    # Or `reproduce` would check less than the board shows.
    if [table["name"] for table in manifest.config["attacks"]] != names:
        raise ValueError("its attacks are not those of its config")
    if manifest.config["data"]["sample"] < len(manifest.data.sample):
        raise ValueError("its sample is larger than its config's")
    listed_sets = {table["name"] for table in manifest.config["test_sets"]}
    parts_of_sets = tuple(f"{name}: " for name in listed_sets)
    if not all(
        each.name in listed_sets or each.name.startswith(parts_of_sets) for each in model.test_sets
    ):
        raise ValueError("its config lacks one of its test sets")


def _predictions(
    ids: list[str],
    labels: list[Any],
    answers: list[Any],
    task: Task,
    scores: list[float | None] | None = None,
    counts: dict[str, list[int]] | None = None,
) -> Any:
    counts = counts or {}
    rows = (
        {"example": example, "label": task.expanded(label), "score": score}
        | {"prediction": _expanded(answer, task), "counts": dict(zip(counts, own, strict=True))}
        for example, label, answer, score, *own in zip(
            ids, labels, answers, scores or [None] * len(ids), *counts.values(), strict=True
        )
    )
    return prediction_table(rows, task)


def _records(
    cell: Cell, sample: list[str], labels: dict[str, Any], task: Task
) -> dict[str, Record]:
    hidden = dict.fromkeys(("text", "text_pair", "adversarial"))
    stages = iter(_checked(cell.stages, Stage) if cell.stages else ())
    records = {}
    for example, record in zip(sample, _checked(cell.records, Attacked), strict=True):
        record |= {key: _expanded(record[key], task) for key in ("prediction", "adversarial_label")}
        if not (record["prediction"] is None or task.is_answer(record["prediction"])):
            raise ValueError(f"{example} has no answer of this task")
        if record["outcome"] == "success" and record["queries_to_success"] is None:
            raise ValueError(f"the success on {example} lacks its queries")
        if record["valid"] is None:
            del record["valid"]
        records[example] = (
            record
            | hidden
            | {
                "example": example,
                "label": labels[example],
                "by_rate": [task.expanded(answer) for answer in record["by_rate"] or ()],
                "stages": list(islice(stages, record["stages"])),
            }
        )
    return records


def _expanded(value: Any, task: Task) -> Any:
    return None if value is None else task.expanded(value)


def _checked(tables: Packed, kind: type[Stage] | type[Attacked]) -> list[Record]:
    records = (msgspec.structs.asdict(msgspec.convert(each, kind)) for each in unpacked(tables))
    return [record | {"edits": range(record["edits"])} for record in records]
