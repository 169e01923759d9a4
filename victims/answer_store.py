"""A black box's answers on disk, with their texts."""

import json
import sqlite3
import weakref
from collections.abc import Mapping
from pathlib import Path
from threading import Lock
from typing import Any

from textsiege.core.text import Text, digest


class AnswerStore:
    """Any thread may use it. Its file is made with the first `add`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = Lock()
        self._opened: sqlite3.Connection | None = None

    def get(self, text: Text) -> Any:
        """The answer, or None."""
        rows = self._select("SELECT answer FROM answers WHERE key = ?", digest(text))
        return json.loads(rows[0][0]) if rows else None

    def create(self) -> None:
        """Make the file, though it has no answer yet."""
        with self._lock:
            self._database.commit()

    def add(self, answers: Mapping[Text, Any]) -> None:
        if not answers:
            return
        rows = [
            (digest(text), json.dumps(each), json.dumps(text)) for text, each in answers.items()
        ]
        with self._lock, self._database as database:
            database.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?, ?)", rows)

    def spread(self, count: int) -> dict[Text, Any]:
        """Up to `count` answers by their texts, evenly from the first that came to the last."""
        [[total]] = self._select("SELECT max(rowid) FROM answers") or [[None]]
        places = {1 + (total - 1) * n // max(1, count - 1) for n in range(count if total else 0)}
        query = "SELECT text, answer FROM answers WHERE rowid = ?"
        rows = (map(json.loads, row) for at in sorted(places) for row in self._select(query, at))
        return {text if isinstance(text, str) else tuple(text): answer for text, answer in rows}

    def _select(self, query: str, *values: Any) -> list[Any]:
        with self._lock:
            if self._opened is None and not self.path.exists():
                return []
            return self._database.execute(query, values).fetchall()

    @property
    def _database(self) -> sqlite3.Connection:
        if self._opened is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._opened = sqlite3.connect(self.path, check_same_thread=False)
            weakref.finalize(self, self._opened.close)
            # Safe against a kill, like the records, and far quicker than waiting for the disk.
            self._opened.execute("PRAGMA synchronous = OFF")
            self._opened.execute(
                "CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, answer TEXT, text TEXT)"
            )
        return self._opened
