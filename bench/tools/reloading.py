"""The victim that a manifest describes, without the run's config or data."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from textsiege.bench.config.entries import Entry, parse_entries
from textsiege.bench.data.dataset import PROBES
from textsiege.bench.models.hub import find_checkpoint
from textsiege.bench.models.loadable import (
    DefendedModel,
    FunctionModel,
    StoredModel,
)
from textsiege.bench.planning.deployed import stored_model
from textsiege.bench.planning.functions import answers_to
from textsiege.bench.planning.migrated_models import is_recorded_checkpoint
from textsiege.bench.planning.readers import reader_for
from textsiege.bench.plugins.loading import search_in
from textsiege.bench.store.folder import RunFolder
from textsiege.core.errors import UsageError, as_usage_error
from textsiege.core.text import Text
from textsiege.core.victim import Victim
from textsiege.defenders.composition import builder_of, predictor_of
from textsiege.defenders.model.heads import HEADS
from textsiege.reports.manifest import DefenderEntry, Manifest, ModelEntry, Table
from textsiege.victims.external import Deployed, Function
from textsiege.victims.score_reader import ScoreReader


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
        entry = _entry(table, used, plugins, setting)
        if isinstance(entry.method, Deployed):
            return stored_model(entry.method, manifest, used, store, probes).load(device)
        if isinstance(entry.method, Function):
            reader = _reader(entry.method, manifest, used, probes)
            return FunctionModel(entry.method, manifest.task, probes, reader).load(device)
        weights = _weights(store, manifest, model, setting)
        weights = weights._replace(builder=builder_of(entry.method))
        predictor = predictor_of(entry.method)
        return (DefendedModel(weights, predictor, probes) if predictor else weights).load(device)


def _entry(table: Table, used: DefenderEntry, folder: Path | None, setting: str) -> Entry[Any]:
    filled = {key: value for key, value in table.items() if value is not None}
    search_in([folder] if folder else [])
    try:
        entry, *_ = parse_entries([filled], "defenders", plugins=folder is not None)
    except UsageError as error:
        raise UsageError(f"{setting}: {error}") from error
    if entry.code_key != used.code:
        raise UsageError(f"{setting}: its code has changed since the run. Put it back.")
    return entry


def _reader(
    function: Function, manifest: Manifest, used: DefenderEntry, probes: list[Text]
) -> ScoreReader | None:
    if used.reader or not manifest.task.scores_classes:
        return ScoreReader(**used.reader) if used.reader else None
    reader = reader_for(manifest.task, manifest.data.labels)
    reader = replace(reader, outputs=function.classes, columns=used.columns)
    return reader.fitted(list(answers_to(function, probes).values()), function.settings)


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
    if not is_recorded_checkpoint(files, manifest, model.defender):
        raise UsageError(f"{setting}: {path} has changed since the run. Put it back.")
    return StoredModel(files.folder, *reading, head=head, base=files.base_folder)
