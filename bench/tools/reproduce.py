"""Train and attack a result file's row again, and compare."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from textsiege.bench.config.loading import config_from_tables
from textsiege.bench.config.schema import Config
from textsiege.bench.config.spelling import respelt
from textsiege.bench.display import Display
from textsiege.bench.errors import UsageError, choices
from textsiege.bench.keys import content_key
from textsiege.bench.pipeline.runner import complete_run
from textsiege.bench.planning.gathering import gather_inputs
from textsiege.bench.planning.manifest import make_manifest
from textsiege.bench.planning.plan import make_plan
from textsiege.bench.plugins.loading import is_plugin_name
from textsiege.bench.store.exporting import confidences_of, finished_models
from textsiege.bench.store.folder import RunFolder
from textsiege.bench.store.results import read_result
from textsiege.defenders.victims.deployed import Server
from textsiege.reports.manifest import Manifest
from textsiege.reports.run_data import RunData
from textsiege.reports.stats.agreement import Repeat, exact_faults, rough_faults

SAME_CONFIDENCE = 1e-6  # rounding in one pass moves it less, and any in the training far more


class Finding(NamedTuple):
    text: str
    agrees: bool


@dataclass(frozen=True)
class StoredRow:
    path: Path
    seeds: dict[int, RunData]
    config: Config

    @property
    def name(self) -> str:
        return next(iter(self.seeds.values())).manifest.defenders[0].name


def stored_rows(
    paths: list[Path], defender: str | None, overrides: Sequence[str], plugins: Path | None
) -> list[StoredRow]:
    """The chosen rows. Every config is read first, so that no error waits for hours of work."""
    results = {path: read_result(path) for path in paths}
    names = {path: result.manifest.defenders[0].name for path, (result, _) in results.items()}
    if defender is not None and defender not in names.values():
        raise UsageError(
            f'no row is called "{defender}". {choices(defender, dict.fromkeys(names.values()))}'
        )
    return [
        StoredRow(
            path,
            {run.manifest.models[0].seed: run for run in runs},
            _config(path, result.manifest.config, overrides, plugins),
        )
        for path, (result, runs) in results.items()
        if defender in (None, names[path])
    ]


def _config(
    path: Path, stored: dict[str, Any], overrides: Sequence[str], plugins: Path | None
) -> Config:
    stored = respelt(_without_nulls(stored))  # so that no other spelling gets past the checks
    kinds = [table["kind"] for table in (*stored["defenders"], *stored["attacks"])]
    if "function" in kinds:
        raise UsageError(f"{path} is of a model that was only in memory, so it cannot be redone.")
    code = [kind for kind in kinds if is_plugin_name(kind) and not kind.startswith("textattack:")]
    if code and plugins is None:
        raise UsageError(
            f'{path} runs the code "{code[0]}". If you trust this result, name the folder of that '
            "code with --plugins DIR."
        )
    try:
        config = config_from_tables(stored, plugins or Path.cwd(), overrides)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from error
    if any(isinstance(each.method, Server) and each.method.url for each in config.defenders):
        raise UsageError(
            f"{path} is of a server, and would send it the variables that it names. Run its config "
            "from the page, against a server that you trust, and use `textsiege compare`."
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
        raise UsageError(f"{row.path} has only the seeds {list(row.seeds)}. Choose among them.")
    try:
        inputs = gather_inputs(row.config, "cpu", display)
    except UsageError as error:
        raise UsageError(f"{row.path}: {error} To move a file, use --set KEY=PATH.") from error
    if other := _other_inputs(row, make_manifest(inputs, make_plan(inputs), "cpu")):
        yield Finding(f"{row.name} ({row.path.name}) disagrees: {other}.", False)
        return
    complete_run(row.config, store, device, display, workers)
    again = store.read()
    models = again.manifest.models_of(row.name)
    finished = finished_models(again)
    repeats = [Repeat(row.seeds[each.seed], again, each) for each in models if each in finished]
    for model in models:
        title = f"{row.name}, seed {model.seed} ({row.path.name})"
        if repeat := next((each for each in repeats if each.model == model), None):
            yield _finding(title, repeat, repeats)
        else:
            yield Finding(f"{title} did not finish: {model.failure or 'too many errors'}.", False)


def _other_inputs(row: StoredRow, planned: Manifest) -> str | None:
    """Why the config gives other keys than the stored ones, if it does."""
    models = planned.models_of(row.name)
    if not models:
        return "the config has no such defender"
    for model in models:
        stored = row.seeds[model.seed].manifest
        if splits := [
            key for key, value in planned.data.keys.items() if stored.data.keys.get(key) != value
        ]:
            return f"its {splits[0]} data are not those that were stored"
        if model.key != stored.models[0].key:
            return "the backbone, the settings or the code give another model's key"
        if not {cell.key for cell in planned.cells_of(model)} <= {
            cell.key for cell in stored.cells
        }:
            return "the attacks or their resources give other keys"
        if not {(cell.key, *cell.seen) for cell in planned.cells_of(model)} <= {
            (cell.key, *cell.seen) for cell in stored.cells
        }:
            return "it has other flags for what the defender knew of an attack"
        if not _attack_settings(planned) <= _attack_settings(stored):
            return "its attacks' settings are not those that the config gives"
        # A smaller sample is the start of a larger one, so no other choice of examples can pass.
        pairs = zip(planned.data.sample, stored.data.sample, strict=False)
        if any(ours != theirs for ours, theirs in pairs):
            return "its sample is not the one that the config draws"
    return None


def _attack_settings(manifest: Manifest) -> set[str]:
    return {content_key(attack.settings) for attack in manifest.attacks}


def _finding(title: str, repeat: Repeat, all_seeds: list[Repeat]) -> Finding:
    sizes = [len(run.manifest.data.sample) for run in (repeat.again, repeat.stored)]
    if sizes[0] < sizes[1]:
        title += ", on {:,} of its {:,} examples,".format(*sizes)
    stored = repeat.stored.profiles[repeat.model.predictions].get("confidences", [])
    again = confidences_of(repeat.again, repeat.model)
    is_same_model = (
        repeat.stored.manifest.device == repeat.again.manifest.device
        and 0 < len(stored) == len(again)
        and np.allclose(stored, again, rtol=0, atol=SAME_CONFIDENCE)
    )
    faults = list(exact_faults(repeat) if is_same_model else rough_faults(repeat, all_seeds))
    if faults:
        return Finding(
            "\n  ".join([f"{title} disagrees:", *(f"{each}." for each in faults)]), False
        )
    if is_same_model:
        return Finding(f"{title} agrees exactly.", True)
    figures = "; ".join(
        f"{name} {100 * old.mean():.1f} and {100 * new.mean():.1f} "
        f"({(old & ~new).sum()} lost, {(new & ~old).sum()} gained)"
        for name, (old, new) in repeat.standing().items()
    )
    return Finding(
        f"{title} agrees within the spread, but not exactly, as the model came out with other "
        f"scores here. Stored and new: {figures}.",
        True,
    )
