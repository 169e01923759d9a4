"""The run folder. One process writes it, and every write is whole or absent."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from textsiege.reports.run_data import RunData

from .errors import UsageError

FORMAT_VERSION = 1
LOCK_FILE = ".lock"
Row = dict[str, Any]


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def report(self) -> Path:
        return self.path / "report"

    def model(self, key: str) -> Path:
        return self.path / "models" / key

    def check_usable(self) -> None:
        """Refuse a place where a run would overwrite someone else's files."""
        if self.has_manifest():
            self.read_manifest()
        elif self.path.exists() and (
            not self.path.is_dir()
            or any(each.name not in (LOCK_FILE, "manifest.partial") for each in self.path.iterdir())
        ):
            raise UsageError(f"{self.path} exists and is not a run folder. Choose another --out.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            held = FileLock(self.path / LOCK_FILE).acquire(timeout=0)
        except Timeout as error:
            raise UsageError(
                f"another run is writing to {self.path}. Wait for it, or choose another --out."
            ) from error
        except OSError as error:
            raise UsageError(
                f"cannot write to {self.path}: {error.strerror}. Choose another --out."
            ) from error
        with held:
            yield

    def has_manifest(self) -> bool:
        return self._manifest.exists()

    def write_manifest(self, manifest: Row) -> None:
        versioned = {"format_version": FORMAT_VERSION} | manifest
        _write_whole(self._manifest, json.dumps(versioned, indent=1) + "\n")

    def read_manifest(self) -> Row:
        try:
            manifest = json.loads(self._manifest.read_bytes())
            too_new = manifest["format_version"] > FORMAT_VERSION
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UsageError(
                f"{self.path} is not a run folder. Name the folder that `textsiege run` wrote, "
                "which holds a readable manifest.json."
            ) from error
        if too_new:
            raise UsageError(f"{self.path} was written by a newer textsiege. Upgrade to open it.")
        return manifest

    @contextmanager
    def new_model(self, key: str) -> Iterator[Path]:
        """A folder to fill, which takes its key's name only once it is complete."""
        partial = self.model(key).with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        yield partial
        partial.rename(self.model(key))

    def has_predictions(self, key: str) -> bool:
        return self._predictions(key).exists()

    def write_predictions(self, key: str, rows: list[Row]) -> None:
        _write_whole(self._predictions(key), "".join(json.dumps(row) + "\n" for row in rows))

    def read_records(self, cell: str) -> dict[str, Row]:
        """By example; the last line for an example counts."""
        return {record["example"]: record for record in _read_lines(self._records(cell))}

    def mend_records(self, cell: str) -> None:
        """Call it before appending: a killed run may have left half a line."""
        path = self._records(cell)
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            file.truncate(path.read_bytes().rfind(b"\n") + 1)

    def append_record(self, record: Row) -> None:
        with self._records(record["cell"]).open("a", encoding="utf-8", newline="\n") as file:
            file.write(json.dumps(record) + "\n")

    def read(self) -> RunData:
        manifest = self.read_manifest()
        keys = [model["predictions"] for model in manifest["models"]]
        return RunData(
            manifest,
            {cell["key"]: self.read_records(cell["key"]) for cell in manifest["cells"]},
            {key: _read_lines(self._predictions(key)) for key in keys},
        )

    @property
    def _manifest(self) -> Path:
        return self.path / "manifest.json"

    def _records(self, cell: str) -> Path:
        return self.path / "records" / f"{cell}.jsonl"

    def _predictions(self, key: str) -> Path:
        return self.path / "predictions" / f"{key}.jsonl"


def _write_whole(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_text(text, "utf-8", newline="\n")
    partial.replace(path)


def _read_lines(path: Path) -> list[Row]:
    rows = []
    whole_lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    for number, line in enumerate(whole_lines, 1):
        try:
            rows.append(json.loads(line))
        except ValueError as error:
            raise UsageError(
                f"{path}, line {number} is damaged. Delete that file, and run again to redo it."
            ) from error
    return rows
