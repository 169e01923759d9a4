"""The one place that tells the kinds of victim apart."""

from pathlib import Path
from typing import Any

from textsiege.bench.config.entries import Entry, parse_entries
from textsiege.bench.plugins.loading import set_plugin_folders
from textsiege.bench.specs.base import StoredModelContext, VictimSpec
from textsiege.bench.specs.filtered import behind
from textsiege.bench.specs.function import FunctionSpec
from textsiege.bench.specs.language_model import LanguageModelSpec
from textsiege.bench.specs.server import ServerSpec
from textsiege.bench.specs.transformer import TransformerSpec
from textsiege.bench.store.folder import RunFolder, task_of
from textsiege.core.errors import UsageError, as_usage_error
from textsiege.core.manifest import Manifest, ModelEntry
from textsiege.core.text import Text
from textsiege.core.victim import Victim
from textsiege.tasks.data.dataset import PROBES
from textsiege.victims.settings import Function, Server, ServerOrLanguageModel


def spec_class_of(method: Any) -> type[VictimSpec]:
    if isinstance(method, Function):
        return FunctionSpec
    if isinstance(method, Server) and method.url:
        return ServerSpec
    return LanguageModelSpec if isinstance(method, ServerOrLanguageModel) else TransformerSpec


def load_stored_victim(
    store: RunFolder,
    manifest: Manifest,
    model: ModelEntry,
    device: str,
    plugins: Path | None,
    texts: list[Text],
) -> Victim:
    """The victim that a manifest describes, without the run's config or data."""
    row = StoredModelContext(store, manifest, model, task_of(manifest), texts[:PROBES])
    table = manifest.defender_table(model.defender)
    if table["kind"] == "function":
        raise UsageError(
            f"{row.setting} was only in memory, and verify needs the models.", "model-missing"
        )
    with as_usage_error(row.setting, table["kind"]):
        entry = _stored_entry(table, row, plugins) if row.entry.predicts else None
        method, filters = (entry.method, entry.filters) if entry else (None, ())
        return behind(filters, spec_class_of(method).from_run(method, row), row.task).load(device)


def _stored_entry(
    table: dict[str, Any], row: StoredModelContext, plugins: Path | None
) -> Entry[Any]:
    """Without `plugins`, a stored kind resolves only among the built-in ones."""
    given = {key: value for key, value in table.items() if value is not None}
    set_plugin_folders([plugins] if plugins else [])
    try:
        entry, *_ = parse_entries([given], "defenders", plugins=plugins is not None)
    except UsageError as error:
        raise UsageError(f"{row.setting}: {error}", error.code) from error
    if entry.code_key != row.entry.code:
        raise row.changed("its code")
    return entry
