"""The hash of a split."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from textsiege.core.hashing import files_key as files_key  # FORWARD
from textsiege.core.hashing import files_key_of as files_key_of  # FORWARD
from textsiege.core.manifest import REVISIONS as REVISIONS  # FORWARD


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
