"""A server's answers on disk, by the digest of their texts."""

import json
import sqlite3
import weakref
from collections.abc import Mapping
from pathlib import Path
from threading import Lock
from typing import Any


class AnswerStore:
    """Any thread may use it. Its file is made with the first answer."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = Lock()
        self._opened: sqlite3.Connection | None = None

    def get(self, key: bytes) -> Any:
        """The answer, or None."""
        with self._lock:
            if self._opened is None and not self.path.exists():
                return None
            query = self._database.execute("SELECT answer FROM answers WHERE key = ?", [key])
            row = query.fetchone()
        return row and json.loads(row[0])

    def add(self, answers: Mapping[bytes, Any]) -> None:
        rows = [(key, json.dumps(answer)) for key, answer in answers.items()]
        with self._lock, self._database as database:
            database.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?)", rows)

    def set_aside(self, suffix: str) -> None:
        """Start afresh, and keep the old file."""
        with self._lock:
            self._database.close()
            self._opened = None
            self.path.replace(self.path.with_stem(f"{self.path.stem}-{suffix}"))

    @property
    def _database(self) -> sqlite3.Connection:
        if self._opened is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._opened = sqlite3.connect(self.path, check_same_thread=False)
            weakref.finalize(self, self._opened.close)
            # Safe against a kill, like the records, and far quicker than waiting for the disk.
            self._opened.execute("PRAGMA synchronous = OFF")
            self._opened.execute(
                "CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, answer TEXT)"
            )
        return self._opened
