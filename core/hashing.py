"""The one hash behind fingerprints, example ids, seeds and checksums."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from textsiege.core.errors import UsageError


def stable_hash(*parts: Any) -> str:
    """Hash JSON values and dataclasses. Stored samples, seeds and checksums rest on its values."""
    text = json.dumps(parts, sort_keys=True, default=_fields)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def files_key(folder: Path, files: Iterable[Path]) -> str:
    """Hash files by their contents and their paths within `folder`."""
    digests = {}
    for path in files:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        digests[path.relative_to(folder).as_posix()] = digest
    return stable_hash(digests)


def files_key_of(paths: Iterable[str]) -> list[str]:
    """Hash each file or folder that a `depends_on` names."""
    keys = []
    for path in map(Path, paths):
        if not path.exists():
            raise UsageError(
                f"depends_on: {path} does not exist. Name a file or a folder.", code="missing-file"
            )
        keys.append(files_key(path, filter(Path.is_file, (path, *path.rglob("*")))))
    return keys


def as_table(value: Any) -> Any:
    """A dataclass as JSON values, with every field."""
    return json.loads(json.dumps(value, default=_fields))


def _fields(value: Any) -> dict[str, Any]:
    if not is_dataclass(value):
        raise TypeError(f"a {type(value).__name__} cannot be stored")
    return {field.name: getattr(value, field.name) for field in fields(value)}
