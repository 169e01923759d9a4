"""Sentence cosines on disk, since every model is attacked with many of the same edits."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from textsiege.core.text import digest

Pair = tuple[str, str]

MAX_BYTES = 2**30  # about 30 million pairs. A larger file is started again
SECONDS_TO_WAIT = 1  # for another process's write


class CosineStore:
    """It holds hashes, and no text. A file that cannot be read or written only costs time."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with suppress(OSError):
            if path.stat().st_size > MAX_BYTES:
                path.unlink()

    def cosines(
        self, pairs: list[Pair], encode: Callable[[list[Pair]], Iterable[float]]
    ) -> list[float]:
        keys = list(map(digest, pairs))
        known: dict[bytes, float] = {}
        with self._ignoring_faults(), closing(self._connect()) as database:
            database.execute("BEGIN")  # one lock for all the reads
            for key in keys:
                known.update(database.execute("SELECT * FROM cosines WHERE key = ?", [key]))
        new = {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in known}
        if new:
            found = list(zip(new, encode(list(new.values())), strict=True))
            known.update(found)
            with self._ignoring_faults(), closing(self._connect()) as database, database:
                database.executemany("INSERT OR IGNORE INTO cosines VALUES (?, ?)", found)
        return [known[key] for key in keys]

    @contextmanager
    def _ignoring_faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError:  # it is locked, full or read-only
            pass
        except sqlite3.DatabaseError:  # it is damaged
            with suppress(OSError):
                self._path.unlink()

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._path, SECONDS_TO_WAIT)
        database.executescript(
            "PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS cosines "
            "(key BLOB PRIMARY KEY, cosine REAL NOT NULL) WITHOUT ROWID"
        )
        return database
