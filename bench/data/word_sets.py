"""Files of word pairs with scores, and of words with categories."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.data.files import read_table
from textsiege.core.errors import UsageError, listed_names

PAIR_COLUMNS = ("word1", "word2", "score")
CATEGORY_COLUMNS = ("word", "category")
MIN_ROWS = 3
REMEDY = "Name its columns word1, word2 and score, or word and category."


class Pairs(NamedTuple):
    first: list[str]
    second: list[str]
    scores: list[float]


class Categories(NamedTuple):
    words: list[str]
    categories: list[str]


def read_word_set(path: Path, warn: Callable[[str], None]) -> Pairs | Categories:
    try:
        table = list(read_table(path, DataConfig(), warn).rows)
    except UsageError as error:
        if "data.columns" not in str(error):  # a remedy that only a run has
            raise
        raise UsageError(f"{path} has no header. {REMEDY}") from error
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
        raise UsageError(f"{path} has the columns {listed_names(sorted(present))}. {REMEDY}")
    cells: list[Any] = [
        [_cell(row.get(name), name, f"{path}, row {number}") for number, row in rows.items()]
        for name in columns
    ]
    if len(set(cells[-1])) < 2:
        raise UsageError(
            f"{path} has one {columns[-1]} for all its rows, so nothing can be scored."
        )
    return Pairs(*cells) if columns == PAIR_COLUMNS else Categories(*cells)


def _cell(value: Any, column: str, place: str) -> str | float:
    text = "" if value is None else str(value).strip().lower()
    if not text:
        raise UsageError(f"{place} has no {column}. Fill it in, or delete the row.")
    if column != "score":
        return text
    try:
        score = float(text.replace(",", "."))
        if math.isfinite(score):
            return score
    except ValueError:
        pass
    raise UsageError(f'{place} has the score "{text}". Give a number.')
