"""A folder of result files, and the choice between it and a run folder."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from textsiege.bench.store.columns import json_lines
from textsiege.bench.store.exporting import finished_models, result_files
from textsiege.bench.store.folder import EARLIER, MANIFEST, RunFolder
from textsiege.bench.store.migrate import migrated
from textsiege.bench.store.result_file import RESULT_FORMAT, ResultFile, Seed
from textsiege.core.errors import UsageError, first_line, plural
from textsiege.core.files import atomic_write
from textsiege.core.hashing import stable_hash
from textsiege.reports.comparability import board_id
from textsiege.reports.fingerprints import defender_fingerprint
from textsiege.reports.origins import Origin
from textsiege.reports.run_data import RunData

MAX_BYTES = 100_000_000


def result_paths(path: Path) -> list[Path]:
    """The result files that a path stands for. A run folder has none."""
    if path.is_file():
        is_manifest = path.name == MANIFEST or path.resolve().parent.name == EARLIER
        return [] if is_manifest else [path]
    return [] if (path / MANIFEST).exists() else sorted(path.glob("*.json"))


def runs_in(path: Path) -> list[RunData]:
    """A run folder as one run, or result files as a run for each seed of each."""
    runs = [run for file in result_paths(path) for run in read_result(file)[1]]
    return runs or [RunFolder.named(path).read()]


def read_result(path: Path) -> tuple[ResultFile, list[RunData]]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it has over {MAX_BYTES:,} bytes")
        stored = json.loads(path.read_bytes())
        is_newer = stored["result_format"] > RESULT_FORMAT
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise UsageError(
            f"{path} is not a result file that `textsiege export` wrote. Move it away, or name "
            "a run folder or a folder of results."
        ) from error
    if is_newer:
        raise UsageError(f"{path} was written by a newer textsiege. Upgrade.")
    try:
        if stored["result_format"] == 1:
            model = stored["seeds"][0]["model"]
            stored["manifest"] = migrated(stored["manifest"], 2, {model["defender"]: model["key"]})
        result = msgspec.convert(stored, ResultFile)
        runs = result.runs()
        _path_of(runs[0], path.parent)  # which reads the row's settings as a report does
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UsageError(f"{path} is damaged: {first_line(error)}. Export it again.") from error
    return result, runs


def export(run: RunData, folder: Path) -> Iterator[str]:
    """Add the run's finished rows to the folder, with a line on each."""
    if (folder / MANIFEST).exists() or folder.is_file():
        raise UsageError(f"{folder} is a run folder or a file. Choose another --out.")
    finished = finished_models(run)
    if not finished:
        raise UsageError(
            "no row of the run is finished. Run it again, with --retry-errors if searches ended "
            "in errors, and then export."
        )
    for result in result_files(run, finished):
        yield _added(result, _path_of(result.runs()[0], folder))
    for model in run.manifest.models:
        if model not in finished:
            yield f"Left out {model.defender}, seed {model.seed}, which is unfinished or failed."


def _path_of(run: RunData, folder: Path) -> Path:
    """The same for every export of one row, so that further seeds join its file."""
    manifest = run.manifest
    origin = Origin(run, manifest.defenders[0].name)
    # A black box keeps its file from run to run, or its former figures would stay on the board.
    address = (origin.described.answers or "").partition("-")[0]
    row = origin.name, defender_fingerprint(manifest, origin.name), address or None
    key = stable_hash(
        board_id(run), stable_hash(*row), list(run.attack_titles), manifest.data.keys["test"]
    )
    words = (re.findall(r"[a-z0-9+]+", name.lower()) for name in (manifest.data.name, origin.name))
    ending = f"_{key[:8]}.json"
    named = folder / ("_".join("-".join(each)[:50] for each in words) + ending)
    return min(folder.glob(f"*{ending}"), default=named)


def _added(result: ResultFile, path: Path) -> str:
    stored = read_result(path)[0] if path.exists() else result
    earlier = {seed.model.seed: seed for seed in stored.seeds}
    is_afresh = stored.manifest.defenders[0].answers != result.manifest.defenders[0].answers
    if is_afresh:
        stored, earlier = result, {}
    new = {seed.model.seed: _with_sets(seed, earlier.get(seed.model.seed)) for seed in result.seeds}
    seeds = dict(sorted((earlier | new).items()))
    config = result.manifest.config
    config["seeds"] = list(seeds)
    listed = (*stored.manifest.config["test_sets"], *config["test_sets"])
    config["test_sets"] = list({table["name"]: table for table in listed}.values())
    text = json_lines(msgspec.to_builtins(replace(result, seeds=list(seeds.values())))) + "\n"
    if path.exists() and path.read_text("utf-8") == text:
        return f"{path} is up to date."
    try:
        with atomic_write(path) as partial:
            partial.write_text(text, "utf-8", newline="\n")
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}. Choose another --out.") from error
    replaced = [
        str(number) for number, seed in new.items() if earlier.get(number, seed).cells != seed.cells
    ]
    note = f" Other outcomes replace those of seed {', '.join(replaced)}." if replaced else ""
    note += " It replaces the row of an earlier run." * is_afresh
    return f"Wrote {path}: {plural(len(seeds), 'seed')}, {len(text) / 1_000:.0f} kB.{note}"


def _with_sets(seed: Seed, earlier: Seed | None) -> Seed:
    """The seed, with any further test sets that only an earlier export of its model has."""
    if earlier is None or earlier.predictions != seed.predictions:
        return seed
    by_name = {each.name: each for each in (*earlier.model.test_sets, *seed.model.test_sets)}
    answers = earlier.test_sets | seed.test_sets
    return replace(
        seed,
        model=replace(seed.model, test_sets=list(by_name.values())),
        test_sets={each.predictions: answers[each.predictions] for each in by_name.values()},
    )
