"""textsiege from Python."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from textsiege.bench.config.entries import Entry
from textsiege.bench.config.loading import DEFAULT_ATTACKS, config_from_file, config_from_tables
from textsiege.bench.config.schema import Config
from textsiege.bench.config.validation import from_table
from textsiege.bench.display import Display
from textsiege.bench.executors.base import check_workers
from textsiege.bench.executors.ray_cluster import connected
from textsiege.bench.libraries import quiet_libraries
from textsiege.bench.plugins.loading import refusing_exits, set_plugin_folders
from textsiege.bench.store.folder import RunFolder, default_folder
from textsiege.bench.store.records import record_fields
from textsiege.bench.store.report_folder import publish
from textsiege.core.errors import UsageError
from textsiege.core.hashing import as_table
from textsiege.reports.board_report import Report
from textsiege.reports.boards import make_boards
from textsiege.reports.run_data import RunData
from textsiege.tasks.data.dataset import dataset_name
from textsiege.victims.settings import BlackBox

PathArgument = str | PathLike[str]


@dataclass(frozen=True, repr=False)
class Results:
    table: pd.DataFrame  # the rows of results.csv, with a column for each swept key
    records: pd.DataFrame  # one row for each defender, seed, attack and example
    folder: Path | None  # the run folder, if one was kept
    differences: pd.DataFrame  # the paired tests of differences.csv
    summary: pd.DataFrame  # the mean over the seeds, for each defender and attack

    def __repr__(self) -> str:
        return self.summary.round(1).to_string(index=False, na_rep="-")

    def _repr_html_(self) -> str:
        return self.summary.round(1).to_html(index=False, na_rep="-")


def run(
    config: PathArgument | Mapping[str, Any],
    *,
    out: PathArgument | None = None,
    device: str = "auto",
    workers: int | None = None,
    retry_errors: bool = False,
    ray: str | None = None,
) -> Results:
    """Do what `textsiege run` does. `config` is a TOML file, or its tables as a dictionary."""
    check_workers(workers, "`workers`")
    if isinstance(config, Mapping):
        parsed = config_from_tables(_as_tables(config), Path.cwd())
        name = dataset_name(parsed.data)
    else:
        parsed = config_from_file(Path(config))
        name = Path(config).stem
    store = RunFolder(Path(out) if out else default_folder(name))
    if workers is None and ray is None:
        workers = 1  # more would need the caller's script to be safe to import
    run_data = _run_locked(parsed, store, device, workers, retry_errors, reports=True, ray=ray)
    return _results(run_data, store.path)


def evaluate(
    model: Any,
    tokenizer: Any,
    data: Any,
    *,
    attacks: Sequence[str | Mapping[str, Any]] = DEFAULT_ATTACKS,
    sample: int | None = None,
    name: str = "model",
    config: Mapping[str, Any] | None = None,
    out: PathArgument | None = None,
    scores: str | None = None,
    negatives: Sequence[str] | None = None,
) -> Results:
    """Attack a model that is in memory, on its own device, and leave it as it was.

    `model` is a transformers classifier, or with no tokenizer any function from texts to scores.
    `data` is a file, a DataFrame, a `datasets.Dataset`, or a list of (text, label) or of
    dictionaries. `config` holds any other config keys, and `out` keeps a run folder.
    `scores` and `negatives` are the keys of a function.
    """
    from textsiege.bench.specs.in_memory import as_function
    from textsiege.tasks.data.formats import data_file

    tables = _as_tables(config or {})
    if "defenders" in tables or "attacks" in tables:
        raise UsageError(
            "`config` cannot list defenders or attacks here. Pass `attacks`.", "bad-options"
        )
    listed = [attacks] if isinstance(attacks, str) else attacks
    if not all(isinstance(attack, str | Mapping) for attack in listed):
        raise UsageError(
            '`attacks` takes kinds. Put your own in a file, and name it "module:Class".',
            "bad-options",
        )
    # The defender stands in for the model until the rest of the config is parsed.
    tables |= _as_tables(
        {"attacks": list(listed), "defenders": [{"kind": "baseline", "name": name}]}
    )
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        data_keys: dict[str, Any] = {"test": str(data_file(data, scratch))}
        if sample is not None:
            data_keys["sample"] = sample
        tables["data"] = tables.get("data", {}) | data_keys
        parsed = config_from_tables(tables, Path.cwd())
        settings = from_table(
            BlackBox, _as_tables({"scores": scores, "negatives": negatives}), "evaluate"
        )
        task = parsed.task if parsed.names_task else None
        function, device = stack.enter_context(
            as_function(model, tokenizer, parsed.checkpoint_length, task, settings)
        )
        defenders: list[Entry[Any]] = [Entry(name, "function", function)]
        parsed = replace(parsed, defenders=defenders, names_attacks=attacks is not DEFAULT_ATTACKS)
        store = RunFolder(Path(out) if out else scratch / "run")
        run_data = _run_locked(parsed, store, device, 1, False, reports=bool(out))
    return _results(run_data, Path(out) if out else None)


def _as_tables(config: Mapping[str, Any]) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: plain(item) for key, item in value.items() if item is not None}
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        return str(value) if isinstance(value, PathLike) else deepcopy(value)

    return plain(config)


def _run_locked(
    config: Config,
    store: RunFolder,
    device: str,
    workers: int | None,
    retry_errors: bool,
    reports: bool,
    ray: str | None = None,
) -> RunData:
    from textsiege.bench.pipeline.run import run_pipeline
    from textsiege.victims.seeding import preserve_random_state

    with (
        refusing_exits(),
        store.locked(),
        quiet_libraries(),
        preserve_random_state(),
        ExitStack() as end,
    ):
        end.callback(set_plugin_folders, [])  # which takes them off the caller's sys.path
        with connected(ray, workers):
            run_pipeline(config, store, device, Display(), workers, retry_errors, ray is not None)
        run_data = store.read()
        if reports:
            publish([run_data], store.report, Display().warn)
    return run_data


def _results(run_data: RunData, folder: Path | None) -> Results:
    records = [
        as_table(record_fields(record)) | cell.place
        for cell in run_data.manifest.cells
        for record in run_data.stored_records(cell)
    ]
    report = Report(make_boards([run_data])[0])
    table = report.results.table
    sweeps = {each.name: each.sweep.values for each in run_data.manifest.defenders if each.sweep}
    swept = pd.DataFrame([sweeps.get(name, {}) for name in table["defender"]], index=table.index)
    table = table.join(swept, rsuffix="_swept")
    differences = report.tables["differences"].astype({"p": float, "p_holm": float})
    return Results(
        table,
        pd.DataFrame(records),
        folder,
        differences,
        _means(table, [*table.columns[len(report.results.table.columns) :]], run_data),
    )


def _means(table: pd.DataFrame, swept: list[str], run_data: RunData) -> pd.DataFrame:
    figures = [*run_data.task.metrics.of_kind("main"), "sample_clean", "aua", "suc", "queries"]
    firsts = ["n", *swept, *(name for name in ("worst_class",) if name in table)]
    figures += [name for name in ("worst_class_aua",) if name in table]
    return table.groupby(["defender", "attack"], sort=False, as_index=False).agg(
        **{name: (name, "first") for name in firsts},
        seeds=("seed", "count"),
        **{name: (name, lambda values: values.mean(skipna=False)) for name in figures},
        flags=("flags", lambda own: ";".join(sorted(set(";".join(own).split(";")) - {""}))),
    )
