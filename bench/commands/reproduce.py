"""`textsiege reproduce`: train and attack a result file's row again, and compare."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from textsiege.bench.config.loading import config_from_tables, normalise_keys
from textsiege.bench.config.schema import Config
from textsiege.bench.display import Display
from textsiege.bench.migrate import unrecorded_inputs
from textsiege.bench.pipeline.run import run_pipeline
from textsiege.bench.plan import make_plan
from textsiege.bench.prepare import load_inputs
from textsiege.bench.store.export import confidences_of, finished_models
from textsiege.bench.store.folder import RunFolder, task_of
from textsiege.bench.store.result_file import read_result
from textsiege.core.errors import UsageError, choices
from textsiege.core.fingerprints import attack_inputs, defender_inputs
from textsiege.core.manifest import Manifest
from textsiege.reports.agreement import Repeat, beyond_rounding, exact_faults, rough_faults
from textsiege.reports.comparability import other_revisions
from textsiege.reports.run_data import RunData

SAME_CONFIDENCE = 1e-6  # rounding in one pass moves it less, and any in the training far more


class Finding(NamedTuple):
    text: str
    verdict: Literal["agrees", "unconfirmed", "disagrees"]


@dataclass(frozen=True)
class StoredRow:
    path: Path
    name: str
    seeds: dict[int, RunData]
    config: Config


def stored_rows(
    paths: list[Path], defender: str | None, overrides: Sequence[str], plugins: Path | None
) -> list[StoredRow]:
    """The chosen rows. Every config is read first, so that no error waits for hours of work."""
    results = {path: read_result(path) for path in paths}
    names = {path: result.manifest.defenders[0].name for path, (result, _) in results.items()}
    if defender is not None and defender not in names.values():
        message = f'no row is called "{defender}". {choices(defender, names.values())}'
        raise UsageError(message, code="unknown-defender")
    return [
        StoredRow(
            path,
            names[path],
            {run.manifest.models[0].seed: run for run in runs},
            _config(path, result.manifest.config, overrides, plugins),
        )
        for path, (result, runs) in results.items()
        if defender in (None, names[path])
    ]


def _config(
    path: Path, stored: dict[str, Any], overrides: Sequence[str], plugins: Path | None
) -> Config:
    stored = normalise_keys(
        _without_nulls(stored)
    )  # so that no other spelling gets past the checks
    if any(table["kind"] == "function" for table in stored["defenders"]):
        message = f"{path} is of a model that was only in memory, so it cannot be run again."
        raise UsageError(message, code="model-in-memory")
    try:
        config = config_from_tables(stored, plugins or Path.cwd(), overrides, plugins is not None)
    except UsageError as error:
        raise UsageError(f"{path}: {error}", error.code) from error
    if any(entry.is_served for entry in config.defenders):
        raise UsageError(
            f"{path} is of a server, and would send it the variables that it names. Run its config "
            "from the page, against a server that you trust, and use `textsiege compare`.",
            code="result-of-server",
        )
    return config


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def reproduce(
    row: StoredRow, store: RunFolder, device: str, workers: int | None, display: Display
) -> Iterator[Finding]:
    if not row.seeds.keys() >= set(row.config.seeds):
        message = f"{row.path} has only the seeds {list(row.seeds)}. Choose among them."
        raise UsageError(message, code="unknown-seed")
    try:
        inputs = load_inputs(row.config, "cpu", display)
    except UsageError as error:
        message = f"{row.path}: {error} To move a file, use --set KEY=PATH."
        raise UsageError(message, error.code) from error
    if mismatch := next(_mismatches(row, make_plan(inputs, store).manifest), None):
        yield Finding(f"{row.name} ({row.path.name}) disagrees: {mismatch}.", "disagrees")
        return
    run_pipeline(row.config, store, device, display, workers)
    again = store.read()
    models = again.manifest.models_of(row.name)
    finished = finished_models(again)
    repeats = [Repeat(row.seeds[each.seed], again, each) for each in models if each in finished]
    for model in models:
        title = f"{row.name}, seed {model.seed} ({row.path.name})"
        if repeat := next((each for each in repeats if each.model == model), None):
            yield _judge(title, repeat, repeats)
        else:
            cause = model.failure or "too many errors"
            yield Finding(f"{title} did not finish: {cause}.", "disagrees")


def _mismatches(row: StoredRow, planned: Manifest) -> Iterator[str]:
    """How the fingerprints and the sample that the config gives differ from the stored ones."""
    if not planned.models_of(row.name):
        yield "the config has no such defender"
    for model in planned.models_of(row.name):
        stored = row.seeds[model.seed].manifest
        for split, key in planned.data.keys.items():
            if stored.data.keys.get(split) != key:
                yield f"its {split} data are not those that were stored"
        ours, theirs = (defender_inputs(m, row.name, task_of(m)) for m in (planned, stored))
        for part in _differing(ours, theirs, stored):
            yield f"the config gives another model than the stored one, by its {part}"
        seen = {cell.attack: cell.seen for cell in stored.cells}
        for cell in planned.cells_of(model):
            if (attack := cell.attack) not in seen:
                yield f"it has no attack called {attack}"
                continue
            ours, theirs = (attack_inputs(m, m.attack(attack)) for m in (planned, stored))
            for part in _differing(ours, theirs, stored):
                yield f"the config gives another {attack} than the stored one, by its {part}"
            if planned.attack(attack).title != stored.attack(attack).title:
                yield f"it has another title for {attack}"
            if cell.seen != seen[attack]:
                yield "it has other flags for what the defender knew of an attack"
        # A smaller sample is the start of a larger one, so no other choice of examples can pass.
        if any(a != b for a, b in zip(planned.data.sample, stored.data.sample, strict=False)):
            yield "its sample is not the one that the config draws"


def _differing(ours: dict[str, Any], theirs: dict[str, Any], stored: Manifest) -> list[str]:
    # A result of another revision is still run, since the fix may not have touched it.
    ignored = "revision", *unrecorded_inputs(stored)
    names = (name for name in ours | theirs if name not in ignored)
    return [name for name in names if ours.get(name) != theirs.get(name)]


def _judge(title: str, repeat: Repeat, all_seeds: list[Repeat]) -> Finding:
    sizes = [len(run.manifest.data.sample) for run in (repeat.again, repeat.stored)]
    if sizes[0] < sizes[1]:
        title += ", on {:,} of its {:,} examples,".format(*sizes)
    has_same_scores = _has_same_scores(repeat)
    if has_same_scores:
        faults = list(exact_faults(repeat))
    elif repeat.again.manifest.is_trained(repeat.model.defender):
        faults = list(rough_faults(repeat, all_seeds))
    else:
        faults = list(beyond_rounding(repeat, examples=1))
    old, new = (run.profiles[each.predictions].get("threshold") for run, each in repeat.sides)
    if (has_same_scores or not repeat.again.task.answers.calibrates) and not np.isclose(
        old or 0, new or 0
    ):
        faults.append(f"Its threshold is stored as {old}, and came out as {new}")
    if faults:
        if fixed := other_revisions(repeat.stored, repeat.again):
            faults.append(f"It was made before a fix to textsiege ({', '.join(fixed)})")
        lines = [f"{title} disagrees:", *(f"{each}." for each in faults)]
        return Finding("\n  ".join(lines), "disagrees")
    if has_same_scores:
        return Finding(f"{title} agrees exactly.", "agrees")
    figures = "; ".join(
        f"{name} {100 * old.mean():.1f} and {100 * new.mean():.1f} "
        f"({(old & ~new).sum()} lost, {(new & ~old).sum()} gained)"
        for name, (old, new) in repeat.outcomes().items()
    )
    # Anyone can make a file look like another training's, so chance must not pass for agreement.
    if any(beyond_rounding(repeat)):
        return Finding(
            f"{title} is not confirmed. The model gave other scores here, and its figures "
            f"moved, by no more than chance allows. Stored and new: {figures}.",
            "unconfirmed",
        )
    return Finding(f"{title} agrees but for rounding. Stored and new: {figures}.", "agrees")


def _has_same_scores(repeat: Repeat) -> bool:
    """Whether the weights came out the same. The file's device is only its author's claim."""
    stored = repeat.stored.profiles[repeat.stored_model.predictions].get("confidences", [])
    again = confidences_of(repeat.again, repeat.model)
    is_comparable = 0 < len(stored) == len(again)
    return is_comparable and np.allclose(stored, again, rtol=0, atol=SAME_CONFIDENCE)
