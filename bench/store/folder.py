"""The run folder. One process writes it, and every write is whole or absent."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from filelock import FileLock, Timeout

from textsiege.bench.store.migrate import migrated
from textsiege.bench.store.prediction_files import predictions_agree, read_predictions
from textsiege.bench.store.records import as_record, has_answers, record_line, validity
from textsiege.core.errors import UsageError
from textsiege.core.files import write_lines
from textsiege.core.records import Prediction, Record
from textsiege.core.task import Task
from textsiege.reports.manifest import Manifest, ModelEntry
from textsiege.reports.run_data import RunData
from textsiege.tasks.registry import DEFAULT_KIND, TASKS, task_from

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 3
LOCK_FILE = ".lock"
MANIFEST = "manifest.json"
EARLIER = "earlier"
LABELS = "labels.json"
Row = dict[str, Any]


@dataclass(frozen=True)
class RunFolder:
    path: Path
    manifest_file: str = MANIFEST

    @classmethod
    def named(cls, path: Path) -> "RunFolder":
        """A folder, or the folder as one of its earlier manifests describes it."""
        if path.is_file() and path.resolve().parent.name == EARLIER:
            return cls(path.resolve().parents[1], f"{EARLIER}/{path.name}")
        return cls(path)

    @property
    def report(self) -> Path:
        if self.manifest_file == MANIFEST:
            return self.path / "report"
        return self.path / "report" / Path(self.manifest_file).with_suffix("")

    @property
    def answers(self) -> Path:
        return self.path / "answers"

    def answers_file(self, name: str) -> Path:
        return self._keyed("answers", name, ".sqlite")

    def model(self, key: str) -> Path:
        return self._keyed("models", key, "")

    def weights_of(self, model: ModelEntry) -> Path:
        """The folder of a model's weights, which it may share with other models."""
        return self.model(model.folder or model.key)

    def snapshot(self, key: str) -> Path:
        return self._keyed("models", key, ".snapshot")

    def records_file(self, cell: str) -> Path:
        return self._keyed("records", cell, ".jsonl")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Lock the folder. If nothing is stored meanwhile, no new folder is left behind."""
        try:
            self.check_usable()
            new_folders = [path for path in (self.path, *self.path.parents) if not path.exists()]
            self.path.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.path / LOCK_FILE).acquire(timeout=0)
        except Timeout as error:
            raise UsageError(
                f"another run is writing to {self.path}. Wait for it, or choose another --out."
            ) from error
        except OSError as error:
            raise UsageError(
                f"cannot write to {self.path}: {error.strerror}. Choose another --out."
            ) from error
        with lock:
            try:
                yield
            finally:
                if not self.has_manifest():
                    with suppress(OSError):
                        (self.path / LOCK_FILE).unlink()
                        for folder in new_folders:
                            folder.rmdir()

    def has_manifest(self) -> bool:
        return self._manifest.exists()

    def all_manifests(self) -> Iterator[Manifest]:
        for path in (self._manifest, *sorted((self.path / EARLIER).glob("*.json"))):
            with suppress(UsageError):  # a damaged one stops only its own report
                yield RunFolder(self.path, str(path.relative_to(self.path))).read_manifest()

    def write_manifest(self, manifest: Manifest) -> None:
        stored = {"format_version": FORMAT_VERSION} | msgspec.to_builtins(manifest)
        write_lines(self._manifest, [stored], indent=1)

    def keep_manifest(self) -> Path:
        """Copy the manifest aside, so that its table can still be made once it is replaced."""
        manifest = json.loads(self._manifest.read_bytes())
        number = 1
        while (path := self.path / EARLIER / f"{number}.json").exists():
            with suppress(ValueError):
                if json.loads(path.read_bytes()) == manifest:
                    return path
            number += 1
        write_lines(path, [manifest], indent=1)
        return path

    def read_manifest(self) -> Manifest:
        try:
            manifest = json.loads(self._manifest.read_bytes())
            too_new = manifest["format_version"] > FORMAT_VERSION
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UsageError(
                f"{self.path} is not a run folder. Name the folder that `textsiege run` wrote, "
                "which holds a readable manifest.json."
            ) from error
        if too_new:
            raise UsageError(
                f"{self.path} was written by a newer textsiege, in format version "
                f"{manifest['format_version']}; this one reads up to {FORMAT_VERSION}. Upgrade."
            )
        try:
            if (version := manifest["format_version"]) < FORMAT_VERSION:
                keys = {model["defender"]: model["key"] for model in manifest["models"]}
                manifest = migrated(manifest, version, keys)
            typed = msgspec.convert(manifest, Manifest)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise UsageError(f"{self._manifest} is damaged: {error}. Put it back.") from error
        kind = typed.config.get("task", {}).get("kind", DEFAULT_KIND)
        if kind not in TASKS:
            raise UsageError(f'{self.path} has the task "{kind}" of a newer textsiege. Upgrade.')
        return typed

    def has_predictions(self, key: str) -> bool:
        return self._predictions(key).exists()

    def write_predictions(self, key: str, rows: Iterable[Prediction]) -> None:
        kept = "prediction", "logits"
        lines = ({k: row[k] for k in {**row} if row[k] is not None or k in kept} for row in rows)
        write_lines(self._predictions(key), lines)

    def read_predictions(self, key: str, task: Task) -> "pd.DataFrame":
        return read_predictions(self._predictions(key), task)

    def add_labels(self, labels: dict[str, str]) -> None:
        """Store people's labels for texts, by id. A later label replaces an earlier one."""
        write_lines(self.path / LABELS, [self._labels() | labels], indent=1)

    def _labels(self) -> dict[str, str]:
        try:
            return (
                json.loads((self.path / LABELS).read_bytes())
                if (self.path / LABELS).exists()
                else {}
            )
        except ValueError as error:
            raise UsageError(
                f"{self.path / LABELS} is damaged. Delete it, and import again."
            ) from error

    def predictions_agree(self, key: str, rows: Iterable[Row]) -> bool:
        return predictions_agree(self._predictions(key), rows)

    def write_profile(self, key: str, profile: Row) -> None:
        write_lines(self._keyed("profiles", key, ".json"), [profile])

    def read_profile(self, key: str) -> Row:
        with suppress(FileNotFoundError, ValueError):
            return json.loads(self._keyed("profiles", key, ".json").read_bytes())
        return {}

    def write_certificates(self, key: str, rows: Iterable[Row]) -> None:
        write_lines(self._keyed("certificates", key, ".jsonl"), rows)

    def read_certificates(self, key: str) -> dict[str, Row]:
        """The stored certificates, by example id."""
        path = self._keyed("certificates", key, ".jsonl")
        try:
            lines = path.read_bytes().splitlines() if path.exists() else []
            return {row["example"]: row for row in map(json.loads, lines)}
        except (ValueError, KeyError, TypeError) as error:
            raise UsageError(f"{path} is damaged. Delete it, and run again.") from error

    def record_lines(self, cell: str, unended: bool = False) -> Iterator[tuple[int, Record | None]]:
        """Each whole line's number and its record, or None if it is damaged.

        `unended` adds a last record that lacks only its line feed, as an editor may leave it.
        """
        path = self.records_file(cell)
        *lines, rest = (path.read_bytes() if path.exists() else b"").split(b"\n")
        if unended and _record_in(rest):
            lines.append(rest)
        for number, line in enumerate(lines, 1):
            if line.strip():
                yield number, _record_in(line)

    def read_records(self, cell: str) -> dict[str, Record]:
        """A cell's records, by example id. The last line for an example counts."""
        records = {}
        for number, record in self.record_lines(cell):
            if record is None:
                raise UsageError(
                    f"{self.records_file(cell)}, line {number} is damaged. Delete that line, and "
                    "run again to redo it."
                )
            records[record["example"]] = msgspec.convert(record, Record)
        return records

    def mend_records(self, cell: str) -> None:
        """Cut off the half line that a killed run may have left. Call it before appending."""
        path = self.records_file(cell)
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            file.truncate(path.read_bytes().rfind(b"\n") + 1)

    def append_record(self, record: Record) -> None:
        with self.records_file(record["cell"]).open("a", encoding="utf-8", newline="\n") as file:
            file.write(record_line(record) + "\n")

    def read(self) -> RunData:
        manifest = self.read_manifest()
        task = manifest.task
        keys = [model.predictions for model in manifest.models]
        certified = [model.certificates for model in manifest.models]
        test_set_keys = [
            scoring.predictions for model in manifest.models for scoring in model.test_sets
        ]
        mixed = [model for model in manifest.models if model.is_mixed]
        left_out = {cell.key for model in mixed for cell in manifest.cells_of(model)}
        left_out |= {model.predictions for model in mixed}
        left_out |= {each.predictions for model in mixed for each in model.test_sets}
        records = {
            cell.key: {} if cell.key in left_out else self.read_records(cell.key)
            for cell in manifest.cells
        }

        def predictions(key: str) -> "pd.DataFrame":
            table = self.read_predictions(key, task)
            return table[:0] if key in left_out else table

        for cell, by_example in records.items():
            if not all(has_answers(record, task) for record in by_example.values()):
                raise UsageError(
                    f"{self.records_file(cell)} has a label or a prediction that the data cannot "
                    "have. Run `textsiege verify` to find the line."
                )
        if labels := self._labels():
            for by_example in records.values():
                for example, record in by_example.items():
                    if record.outcome == "success":
                        valid = (validity(each, manifest, labels) for each in record.successes)
                        by_example[example] = msgspec.structs.replace(record, valid=tuple(valid))
        return RunData(
            manifest,
            records,
            {key: predictions(key) for key in keys},
            {key: self.read_profile(key) for key in keys},
            {key: self.read_certificates(key) for key in filter(None, certified)},
            {key: predictions(key) for key in test_set_keys},
        )

    def check_usable(self) -> None:
        """Refuse a place where a run would overwrite someone else's files."""
        leftovers = (LOCK_FILE, "manifest.partial", f"{MANIFEST}.partial", self.answers.name)
        if self.has_manifest():
            self.read_manifest()
        elif self.path.exists() and (
            not self.path.is_dir()
            or any(file.name not in leftovers for file in self.path.iterdir())
        ):
            raise UsageError(f"{self.path} exists and is not a run folder. Choose another --out.")

    @property
    def _manifest(self) -> Path:
        return self.path / self.manifest_file

    def _predictions(self, key: str) -> Path:
        return self._keyed("predictions", key, ".jsonl")

    def _keyed(self, folder: str, key: str, suffix: str) -> Path:
        if not re.fullmatch(r"[\w-]+", key):  # it may come from someone else's manifest
            raise UsageError(f'{self._manifest} is damaged: "{key}" is not a key.')
        return self.path / folder / f"{key}{suffix}"


def task_of(manifest: Manifest) -> Task:
    """The manifest's task, without what only the data gives it."""
    return task_from(manifest.config.get("task", {}), manifest.data.classes, manifest.data.labels)


def default_folder(name: str) -> Path:
    return Path("runs", re.sub(r"^\.*$|[\\\0]", "_", Path(name).name))


def _record_in(line: bytes) -> Record | None:
    try:
        parsed = json.loads(line)
        return parsed if as_record(parsed) else None
    except ValueError:
        return None
