"""Neighbour tables, and the user's own stop words."""

import json
from collections.abc import Callable
from pathlib import Path

from textsiege.bench.config.published_tables import PUBLISHED_TABLES
from textsiege.bench.config.schema import DataConfig
from textsiege.bench.data.files import read_table
from textsiege.bench.data.table import Rows
from textsiege.bench.text_files import TextFile
from textsiege.bench.web_files import downloaded
from textsiege.core.errors import UsageError


def neighbours_named(name: str, warn: Callable[[str], None]) -> dict[str, list[str]]:
    """A published table, or else the file at that path."""
    if name not in PUBLISHED_TABLES:
        return read_neighbours(Path(name), warn)
    table = PUBLISHED_TABLES[name]
    path = downloaded(table.url, "resources.neighbours", table.sha256)
    pairs = json.loads(path.read_bytes()).items()
    rows = ({"word": word, "neighbors": others} for word, others in pairs)
    return _neighbours_in(enumerate(rows, 1), path)


def read_neighbours(path: Path, warn: Callable[[str], None]) -> dict[str, list[str]]:
    return _neighbours_in(read_table(path, DataConfig(), warn).rows, path)


def _neighbours_in(rows: Rows, path: Path) -> dict[str, list[str]]:
    neighbours: dict[str, list[str]] = {}
    for number, row in rows:
        word = row.get("word")
        others = row.get("neighbors", row.get("neighbours"))
        if not (
            isinstance(word, str)
            and isinstance(others, list)
            and all(isinstance(other, str) and other.strip() for other in others)
        ):
            raise UsageError(
                f"{path}, row {number} needs a word and a list of its neighbours, as in "
                '{"word": "good", "neighbors": ["fine", "nice"]}.'
            )
        known = neighbours.setdefault(word.lower(), [])
        known += [other for other in dict.fromkeys(others) if other not in (word, *known)]
    if not neighbours:
        raise UsageError(f"{path} has no rows. Add some, or leave its key out of the config.")
    return neighbours


def read_stopwords(path: Path) -> frozenset[str]:
    return frozenset("".join(TextFile.at(path)).split())
