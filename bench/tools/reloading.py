"""The victim that a manifest describes, without the run's config or data."""

from pathlib import Path
from typing import Any

from textsiege.bench.config.entries import Entry, parse_entries
from textsiege.bench.data.dataset import PROBES
from textsiege.bench.errors import UsageError, as_usage_error
from textsiege.bench.keys import TRAINING_REVISION
from textsiege.bench.models.hub import find_checkpoint
from textsiege.bench.models.loadable import (
    AnsweringModel,
    DefendedModel,
    FunctionModel,
    StoredModel,
)
from textsiege.bench.planning.deployed import stored_model
from textsiege.bench.planning.plan import checkpoint_key
from textsiege.bench.plugins.loading import search_in
from textsiege.bench.store.folder import RunFolder
from textsiege.core.tasks.detection import positive_of
from textsiege.core.text import Text
from textsiege.core.victim import Victim
from textsiege.defenders.composition import builder_of, predictor_of
from textsiege.defenders.model.heads import HEADS
from textsiege.defenders.victims.external import Deployed, Function
from textsiege.reports.manifest import DefenderEntry, Manifest, ModelEntry, Table


def reloaded(
    store: RunFolder,
    manifest: Manifest,
    model: ModelEntry,
    device: str,
    plugins: Path | None,
    texts: list[Text],
) -> Victim:
    name = model.defender
    table = manifest.defender_table(name)
    used = manifest.defender(name)
    setting = f'defender "{name}"'
    probes = texts[:PROBES]
    if table["kind"] == "function":
        raise UsageError(f"{setting} was only in memory, and verify needs the models.")
    with as_usage_error(setting, table["kind"]):
        if not used.predicts:
            return _weights(store, manifest, model, setting).load(device)
        entry = _plugin(table, used, plugins, setting)
        task = manifest.task
        if isinstance(entry.method, Deployed):
            return stored_model(entry.method, manifest, used, store.answers, probes).load(device)
        if isinstance(entry.method, Function) and not task.scores_classes:
            return AnsweringModel(entry.method, probes, task=task).load(device)
        if isinstance(entry.method, Function):
            reading = used.columns, None, task.classes, positive_of(task)
            return FunctionModel(entry.method, probes, *reading).load(device)
        weights = _weights(store, manifest, model, setting)
        weights = weights._replace(builder=builder_of(entry.method))
        predictor = predictor_of(entry.method)
        return (DefendedModel(weights, predictor, probes) if predictor else weights).load(device)


def _plugin(table: Table, used: DefenderEntry, folder: Path | None, setting: str) -> Entry[Any]:
    filled = {key: value for key, value in table.items() if value is not None}
    if used.code is None:  # a built-in one
        return parse_entries([filled], "defenders")[0]
    if folder is None:
        raise UsageError(
            f'{setting} predicts through the code "{table["kind"]}". If you trust this run, name '
            "the folder of that code with --plugins DIR."
        )
    search_in([folder])
    [entry] = parse_entries([filled], "defenders")
    if entry.code_key != used.code:
        raise UsageError(f"{setting}: its code has changed since the run. Put it back.")
    return entry


def _weights(store: RunFolder, manifest: Manifest, model: ModelEntry, setting: str) -> StoredModel:
    used = manifest.defender(model.defender)
    path = manifest.checkpoint_of(model.defender)
    head = HEADS[manifest.task.head]
    if path is None:
        folder = store.weights_of(model)
        if not folder.is_dir():
            raise UsageError(f"{setting}: {folder} is missing, and verify needs the models.")
        return StoredModel(folder, head=head)
    files = find_checkpoint(path, setting, manifest.commits)
    reading = used.settings["max_length"], used.columns
    revisions = range(1, TRAINING_REVISION + 1)
    keys = [checkpoint_key(files.key, *reading, revision) for revision in revisions]
    if used.files != files.key and model.key not in keys:
        raise UsageError(f"{setting}: {path} has changed since the run. Put it back.")
    return StoredModel(files.folder, *reading, head=head, base=files.base_folder)
