"""The user's own neighbour table and stop words."""

from collections.abc import Callable
from pathlib import Path

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.errors import UsageError
from textsiege.bench.text_files import TextFile

from .files import read_table


def read_neighbours(path: Path, warn: Callable[[str], None]) -> dict[str, list[str]]:
    neighbours: dict[str, list[str]] = {}
    for number, row in read_table(path, DataConfig(), warn).rows:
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
