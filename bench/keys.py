"""The hashes of data and of files, and the revisions of the code, for fingerprints."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from textsiege.core.errors import UsageError
from textsiege.core.hashing import stable_hash

# Raise one when a change to its code changes results. Stored ones are then not reused, and no board
# or gate joins them with new ones. Other rounding or other random draws are no such change.
REVISIONS = {
    "attacks": 1,
    "training": 1,
    "checkpoint": 2,
    "function": 2,
    "server": 2,
    "language model": 2,
}


def rows_key(rows: Sequence[Any]) -> str:
    """The `stable_hash` of the rows as they are keyed, without holding them all as one text."""
    digest = hashlib.sha256(b"[[")
    for start in range(0, len(rows), 1_000):
        if start:
            digest.update(b", ")
        part = [getattr(row, "keyed", row) for row in rows[start : start + 1_000]]
        digest.update(json.dumps(part)[1:-1].encode())
    digest.update(b"]]")
    return digest.hexdigest()[:20]


def files_key_of(places: Sequence[str]) -> list[str]:
    """The key of each file or folder, which does not depend on where it lies."""
    keys = []
    for place in map(Path, places):
        if not place.exists():
            raise UsageError(f"depends_on: {place} does not exist. Name a file or a folder.")
        files = [path for path in (place, *place.rglob("*")) if path.is_file()]
        keys.append(files_key(place, files))
    return keys


def files_key(folder: Path, files: list[Path]) -> str:
    digests = {}
    for path in files:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        digests[path.relative_to(folder).as_posix()] = digest
    return stable_hash(digests)
