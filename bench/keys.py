"""Content keys: a result is stored under the hash of all that decides it."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from textsiege.attackers.settings import Settings
from textsiege.core.examples import Example
from textsiege.core.stored import stored_form
from textsiege.core.text import field_of

from .errors import UsageError

# Raise one when a change to the code changes its results, so that stored ones are not reused.
# Other rounding, or other draws from the same distribution, is no such change.
TRAINING_REVISION = 1  # how a model is trained, or how it reads a text
ATTACK_REVISION = 1  # the searches, and the built-in word lists


def content_key(*parts: Any) -> str:
    """The hash of the parts, which are JSON values or dataclasses."""
    text = json.dumps(parts, sort_keys=True, default=_fields)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def _fields(value: Any) -> Any:
    if not is_dataclass(value):
        raise TypeError(f"a {type(value).__name__} cannot be part of a key")
    return stored_form(value)


def whole_texts_part(
    settings: Settings, examples: Iterable[Example], field: int
) -> list[tuple[str, str]]:
    """What keeps a result apart from an earlier release's, which searched only a text's start."""
    differs = any(settings.searches_whole(field_of(each.text, field)) for each in examples)
    return [("corrected", "very long texts")] if differs else []


def rows_key(rows: Sequence[Any]) -> str:
    """The `content_key` of the rows as they are keyed, without holding them all as one text."""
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
    return content_key(digests)
