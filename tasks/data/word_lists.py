"""Files of words: neighbour tables, stop words, scored pairs, and words with categories."""

import json
import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from textsiege.core.errors import UsageError, listed_names
from textsiege.tasks.data.config import DataConfig
from textsiege.tasks.data.files import TextFile, download
from textsiege.tasks.data.formats import read_table
from textsiege.tasks.data.table import Rows, Warn

PAIR_COLUMNS = ("word1", "word2", "score")
CATEGORY_COLUMNS = ("word", "category")
MIN_ROWS = 3
COLUMNS_HINT = "Name its columns word1, word2 and score, or word and category."


class PublishedTable(NamedTuple):
    url: str
    sha256: str
    key: str  # of its contents, by which a copy in any format is known


PUBLISHED_TABLES = {
    # Jia, Raghunathan, Göksel and Liang (2019), under the MIT licence.
    "jia2019": PublishedTable(
        "https://raw.githubusercontent.com/robinjia/certified-word-sub/"
        "42006fe9ea68663443be794a96d9daccfc664dc4/data/counterfitted_neighbors.json",
        "103247143f39bd5dd66850f3a912393392641dbd98093c61e2b24a4cc8a96fb0",
        "065ec78151baeed5c0d3",
    )
}


def name_of_table(key: str) -> str | None:
    return next((name for name, table in PUBLISHED_TABLES.items() if table.key == key), None)


def load_neighbours(name: str, warn: Warn) -> dict[str, list[str]]:
    """A published table, or else the file at that path."""
    if name not in PUBLISHED_TABLES:
        return read_neighbours(Path(name), warn)
    table = PUBLISHED_TABLES[name]
    path = download(table.url, "resources.neighbours", table.sha256)
    pairs = json.loads(path.read_bytes()).items()
    rows = ({"word": word, "neighbors": others} for word, others in pairs)
    return _parse_neighbours(enumerate(rows, 1), path)


def read_neighbours(path: Path, warn: Warn) -> dict[str, list[str]]:
    return _parse_neighbours(read_table(path, DataConfig(), warn).rows, path)


def _parse_neighbours(rows: Rows, path: Path) -> dict[str, list[str]]:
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


class Pairs(NamedTuple):
    first: list[str]
    second: list[str]
    scores: list[float]


class Categories(NamedTuple):
    words: list[str]
    categories: list[str]


def read_word_set(path: Path, warn: Warn) -> Pairs | Categories:
    try:
        table = list(read_table(path, DataConfig(), warn).rows)
    except UsageError as error:
        if error.code != "no-header":  # whose hint is a key that only a run has
            raise
        raise UsageError(f"{path} has no header. {COLUMNS_HINT}") from error
    rows = {
        number: {re.sub(r"[\W_]", "", str(name).lower()): value for name, value in row.items()}
        for number, row in table
    }
    if len(rows) < MIN_ROWS:
        raise UsageError(f"{path} has {len(rows)} rows, and a score needs {MIN_ROWS} or more.")
    present = {name for row in rows.values() for name in row}
    columns = next(
        (names for names in (PAIR_COLUMNS, CATEGORY_COLUMNS) if present >= {*names}), None
    )
    if columns is None:
        raise UsageError(f"{path} has the columns {listed_names(sorted(present))}. {COLUMNS_HINT}")
    cells: list[Any] = [
        [_parse_cell(row.get(name), name, f"{path}, row {number}") for number, row in rows.items()]
        for name in columns
    ]
    if len(set(cells[-1])) < 2:
        raise UsageError(
            f"{path} has one {columns[-1]} for all its rows, so nothing can be scored."
        )
    return Pairs(*cells) if columns == PAIR_COLUMNS else Categories(*cells)


def _parse_cell(value: Any, column: str, place: str) -> str | float:
    text = "" if value is None else str(value).strip().lower()
    if not text:
        raise UsageError(f"{place} has no {column}. Fill it in, or delete the row.")
    if column != "score":
        return text
    with suppress(ValueError):
        if math.isfinite(score := float(text.replace(",", "."))):
            return score
    raise UsageError(f'{place} has the score "{text}". Give a number.')
