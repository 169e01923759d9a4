"""The run folder. One process writes it, and a crash leaves no half-written file."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from filelock import FileLock, Timeout

from textsiege.bench.migrate import migrate_manifest
from textsiege.bench.store.records import (
    has_valid_answers,
    parse_prediction,
    parse_record,
    prediction_fields,
    record_fields,
    with_validity,
)
from textsiege.core.errors import UsageError
from textsiege.core.files import write_lines
from textsiege.core.manifest import Manifest, ModelEntry
from textsiege.core.records import Prediction, Record
from textsiege.core.task import Task
from textsiege.reports.run_data import RunData
from textsiege.tasks.registry import DEFAULT_KIND, TASKS, task_from

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 3
LOCK_FILE = ".lock"
MANIFEST = "manifest.json"
EARLIER = "earlier"
LABELS = "labels.json"
SAME_LOGITS = 1e-3


def task_of(manifest: Manifest) -> Task:
    """The manifest's task, without the parts that only the data can give it."""
    return task_from(manifest.config.get("task", {}), manifest.data.classes, manifest.data.labels)


def default_folder(name: str) -> Path:
    return Path("runs", re.sub(r"^\.*$|[\\\0]", "_", Path(name).name))


@dataclass(frozen=True)
class RunFolder:
    path: Path
    manifest_file: str = MANIFEST

    @classmethod
    def named(cls, path: Path) -> "RunFolder":
        """A folder, or the folder as one of its manifests in `earlier/` describes it."""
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
        return self._file("answers", name, ".sqlite")

    def model(self, key: str) -> Path:
        return self._file("models", key, "")

    def weights_of(self, model: ModelEntry) -> Path:
        """The folder of a model's weights, which it may share with other models."""
        return self.model(model.weights_key)

    def snapshot(self, key: str) -> Path:
        return self._file("models", key, ".snapshot")

    def records_file(self, cell: str) -> Path:
        return self._file("records", cell, ".jsonl")

    def check_usable(self) -> None:
        """Refuse a path where a run would overwrite someone else's files."""
        leftovers = LOCK_FILE, "manifest.partial", f"{MANIFEST}.partial", self.answers.name
        if self.has_manifest():
            self.read_manifest()
        elif self.path.exists() and (
            not self.path.is_dir()
            or any(file.name not in leftovers for file in self.path.iterdir())
        ):
            raise UsageError(
                f"{self.path} exists and is not a run folder. Choose another --out.",
                code="not-a-run-folder",
            )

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
                f"another run is writing to {self.path}. Wait for it, or choose another --out.",
                code="folder-locked",
            ) from error
        except OSError as error:
            raise cannot_write(self.path, error) from error
        with lock:
            try:
                yield
            finally:
                if not self.has_manifest():
                    with suppress(OSError):
                        (self.path / LOCK_FILE).unlink()
                        for folder in new_folders:
                            folder.rmdir()

    def read(self) -> RunData:
        """Everything that a report needs."""
        manifest = self.read_manifest()
        task = task_of(manifest)
        models = manifest.models
        # A model whose answers changed during the run shows no results.
        mixed = [model for model in models if model.is_mixed]
        hidden = {cell.key for model in mixed for cell in manifest.cells_of(model)}
        hidden |= {each.predictions for model in mixed for each in model.test_sets}
        hidden |= {model.predictions for model in mixed}

        def table(key: str) -> "pd.DataFrame":
            predictions = self.read_predictions(key, task)
            return predictions[:0] if key in hidden else predictions

        records = {
            key: {} if key in hidden else self._audited_records(key, manifest, task)
            for key in (cell.key for cell in manifest.cells)
        }
        scorings = (scoring for model in models for scoring in model.test_sets)
        certified = filter(None, (model.certificates for model in models))
        return RunData(
            manifest=manifest,
            records=records,
            predictions={model.predictions: table(model.predictions) for model in models},
            profiles={model.predictions: self.read_profile(model.predictions) for model in models},
            certificates={key: self.read_certificates(key) for key in certified},
            test_sets={scoring.predictions: table(scoring.predictions) for scoring in scorings},
            task=task,
        )

    def has_manifest(self) -> bool:
        return self._manifest.exists()

    def read_manifest(self) -> Manifest:
        try:
            stored = json.loads(self._manifest.read_bytes())
            is_newer = stored["format_version"] > FORMAT_VERSION
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UsageError(
                f"{self.path} is not a run folder. Name the folder that `textsiege run` wrote, "
                "which holds a readable manifest.json.",
                code="not-a-run-folder",
            ) from error
        if is_newer:
            raise UsageError(
                f"{self.path} was written by a newer textsiege, in format version "
                f"{stored['format_version']}; this one reads up to {FORMAT_VERSION}. Upgrade.",
                code="newer-format",
            )
        try:
            manifest = msgspec.convert(migrate_manifest(stored), Manifest)
            kind = manifest.config.get("task", {}).get("kind", DEFAULT_KIND)
            if kind in TASKS:
                task_of(manifest)
                return manifest
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            message = f"{self._manifest} is damaged: {error}. Restore it."
            raise UsageError(message, code="damaged-file") from error
        raise UsageError(
            f'{self.path} has the task "{kind}" of a newer textsiege. Upgrade.', code="newer-format"
        )

    def all_manifests(self) -> Iterator[Manifest]:
        """The current manifest and those in `earlier/`, less any that are damaged."""
        for path in (self._manifest, *sorted((self.path / EARLIER).glob("*.json"))):
            with suppress(UsageError):
                yield RunFolder(self.path, str(path.relative_to(self.path))).read_manifest()

    def write_manifest(self, manifest: Manifest) -> None:
        stored = {"format_version": FORMAT_VERSION} | msgspec.to_builtins(manifest)
        write_lines(self._manifest, [stored], indent=1)

    def keep_manifest(self) -> Path:
        """Copy the manifest to `earlier/`, so that its report can be made after it is replaced."""
        manifest = json.loads(self._manifest.read_bytes())
        paths = (self.path / EARLIER / f"{number}.json" for number in count(1))
        while (path := next(paths)).exists():
            with suppress(ValueError):
                if json.loads(path.read_bytes()) == manifest:
                    return path
        write_lines(path, [manifest], indent=1)
        return path

    def record_lines(self, cell: str) -> list[bytes]:
        """The lines of a cell's file. The last is empty, unless it lacks its line feed."""
        path = self.records_file(cell)
        return (path.read_bytes() if path.exists() else b"").split(b"\n")

    def read_records(self, cell: str) -> dict[str, Record]:
        """A cell's records, by example id. The last whole line for an example counts."""
        records = {}
        for number, line in enumerate(self.record_lines(cell)[:-1], 1):
            if record := parse_record(line):
                records[record.example] = record
            elif line.strip():
                raise UsageError(
                    f"{self.records_file(cell)}, line {number} is damaged. Delete that line, and "
                    "run again to redo it.",
                    code="damaged-file",
                )
        return records

    def repair_records(self, cell: str) -> None:
        """Cut off the half line that a killed run may have left. Call it before appending."""
        path = self.records_file(cell)
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            file.truncate(path.read_bytes().rfind(b"\n") + 1)

    def append_record(self, record: Record) -> None:
        with self.records_file(record.cell).open("a", encoding="utf-8", newline="\n") as file:
            file.write(json.dumps(record_fields(record)) + "\n")

    def has_predictions(self, key: str) -> bool:
        return self._predictions_file(key).exists()

    def read_predictions(self, key: str, task: Task) -> "pd.DataFrame":
        """A `prediction_table`, which is empty if nothing is stored."""
        from textsiege.reports.predictions import prediction_table

        with _reading(self._predictions_file(key)):
            return prediction_table(self._predictions(key), task)

    def write_predictions(self, key: str, predictions: Iterable[Prediction]) -> None:
        write_lines(self._predictions_file(key), map(prediction_fields, predictions))

    def predictions_agree(self, key: str, predictions: Iterable[Prediction]) -> bool:
        """Whether these logits are the stored ones, apart from rounding."""
        with _reading(self._predictions_file(key)):
            stored = {each.example: each.logits for each in self._predictions(key)}
        pairs = ((stored[each.example], each.logits) for each in predictions)
        return all(np.allclose(a, b, rtol=0, atol=SAME_LOGITS) for a, b in pairs if a and b)

    def read_profile(self, key: str) -> dict[str, Any]:
        with suppress(FileNotFoundError, ValueError):
            return json.loads(self._file("profiles", key, ".json").read_bytes())
        return {}

    def write_profile(self, key: str, profile: dict[str, Any]) -> None:
        write_lines(self._file("profiles", key, ".json"), [profile])

    def read_certificates(self, key: str) -> dict[str, dict[str, Any]]:
        """The stored certificates, by example id."""
        with _reading(path := self._file("certificates", key, ".jsonl")):
            lines = path.read_bytes().splitlines() if path.exists() else []
            return {row["example"]: row for row in map(json.loads, lines)}

    def write_certificates(self, key: str, rows: Iterable[dict[str, Any]]) -> None:
        write_lines(self._file("certificates", key, ".jsonl"), rows)

    def add_labels(self, labels: dict[str, str]) -> None:
        """Store an audit's labels, by text id. A new label replaces a stored one."""
        write_lines(self.path / LABELS, [self._read_labels() | labels], indent=1)

    def _audited_records(self, cell: str, manifest: Manifest, task: Task) -> dict[str, Record]:
        records = self.read_records(cell)
        if not all(has_valid_answers(record, task) for record in records.values()):
            raise UsageError(
                f"{self.records_file(cell)} has a label or a prediction that the data cannot "
                "have. Run `textsiege verify` to find the line.",
                code="damaged-file",
            )
        if labels := self._read_labels():
            field = manifest.data.attack_index
            return {key: with_validity(each, labels, field, task) for key, each in records.items()}
        return records

    def _read_labels(self) -> dict[str, str]:
        with _reading(path := self.path / LABELS, then="import"):
            stored = json.loads(path.read_bytes()) if path.exists() else {}
            return msgspec.convert(stored, dict[str, str])

    def _predictions(self, key: str) -> Iterator[Prediction]:
        """One at a time, since there may be millions."""
        if self.has_predictions(key):
            with self._predictions_file(key).open("rb") as file:
                yield from map(parse_prediction, filter(bytes.strip, file))

    @property
    def _manifest(self) -> Path:
        return self.path / self.manifest_file

    def _predictions_file(self, key: str) -> Path:
        return self._file("predictions", key, ".jsonl")

    def _file(self, folder: str, key: str, suffix: str) -> Path:
        if not re.fullmatch(r"[\w-]+", key):  # it may come from someone else's manifest
            raise UsageError(f'{self._manifest} is damaged: "{key}" is not a key.', code="bad-key")
        return self.path / folder / f"{key}{suffix}"


def cannot_write(path: Path, error: OSError) -> UsageError:
    message = f"cannot write to {path}: {error.strerror}. Fix that, or choose another --out."
    return UsageError(message, code="cannot-write")


@contextmanager
def _reading(path: Path, then: str = "run") -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError) as error:
        message = f"{path} is damaged. Delete it, and {then} again."
        raise UsageError(message, code="damaged-file") from error
