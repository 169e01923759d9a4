"""Read a data file of any format as a table: JSON, Excel, Parquet or delimited text."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from textsiege.core.errors import UsageError, choices, listed_names
from textsiege.tasks.data.config import DataConfig
from textsiege.tasks.data.delimited import FASTTEXT, read_delimited
from textsiege.tasks.data.files import CODE_FENCE, ENCODING_HINT, TextFile, file_format, open_binary
from textsiege.tasks.data.headers import (
    MAX_TITLE_ROWS,
    Line,
    count_known_names,
    has_content,
    name_cells,
)
from textsiege.tasks.data.table import Rows, Table, Warn

FORMATS = (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson", ".json", ".parquet")
BATCH_ROWS = 10_000
_PUBTATOR = re.compile(r"(\w+)\|t\|.*\n\1\|a\|")
_COMMENT_OR_FENCE = re.compile(rf"\s*(//|#)|{CODE_FENCE}$")
# A string is matched first and put back, so that nothing inside it is changed.
_STRING_OR_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*+(?:[\]}]|\Z))')


def read_table(path: Path, data: DataConfig, warn: Warn) -> Table:
    kind = file_format(path)
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Name a file.")
    if kind == ".parquet":
        return _read_parquet(path)
    if kind == ".xlsx":
        rows = name_cells(_workbook_lines(path, data), str(path), data, warn, is_sheet=True)
        return Table(str(path), rows, keys=("sheet", "columns"))
    # Excel saves both of its tab-separated forms as .txt. fastText's files have any ending.
    if kind not in (*FORMATS, ".txt") and not data.separator:
        with open_binary(path) as file:
            if FASTTEXT.encode() not in file.read(20):
                raise UsageError(
                    f"{path} has an unknown format. Use {', '.join(FORMATS)} or .txt, gzipped or "
                    "not."
                )
    text = open_text(path, data, warn)
    if "json" in kind:
        return Table(str(path), _json_rows(text), keys=("encoding",))
    return read_delimited(text, data, warn)


def open_text(path: Path, data: DataConfig, warn: Warn) -> TextFile:
    file = TextFile.at(path, data.encoding)
    if data.encoding is None and not file.encoding.startswith("utf"):
        warn(f"{path} is not UTF-8, and is read as {file.encoding}. Not so? {ENCODING_HINT}")
    if _PUBTATOR.match("".join(islice(filter(str.strip, file), 2))):
        raise UsageError(
            f"{path} is in PubTator's format, which is not read. Convert it: for tagging, to JSON "
            'Lines of "text" and "entities", each [start, end, type] in characters; for linking, '
            'to a table of "mention" and "gold".',
            code="pubtator",
        )
    return file


def _json_rows(file: TextFile) -> Rows:
    def lines() -> Iterator[str]:  # comments are emptied, which keeps the line numbers
        return ("\n" if _COMMENT_OR_FENCE.match(line) else line for line in file)

    rows: Iterable[tuple[int, Any]]
    if next(filter(str.strip, lines()), "").lstrip().startswith("["):
        rows = enumerate(_parse_json("".join(lines()), file.path, 1), 1)
    else:
        filled = ((number, line) for number, line in enumerate(lines(), 1) if line.strip())
        rows = ((number, _parse_json(line.rstrip(), file.path, number)) for number, line in filled)
    for number, row in rows:
        match row:
            case [str(text), dict(annotations)]:  # spaCy's training data
                yield number, {"text": text} | annotations
            case dict():
                yield number, row
            case _:
                message = f"{file.path}, row {number} is not a JSON object. Write one a line."
                raise UsageError(message, code="bad-json")


def _parse_json(text: str, path: Path, first_line: int) -> Any:
    try:
        with suppress(json.JSONDecodeError):
            return json.loads(text)
        return json.loads(_STRING_OR_TRAILING_COMMA.sub(r"\1", text))
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        message = f"{path}, row {line}: {getattr(error, 'msg', error)}."
        raise UsageError(f"{message} Write one JSON object a line.", code="bad-json") from error


def _workbook_lines(path: Path, data: DataConfig) -> Iterator[Line]:
    import openpyxl

    with open_binary(path) as file:
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = {sheet.title: sheet for sheet in book.worksheets}
            yield from _sheet_lines(sheets[_choose_sheet(sheets, path, data)])
        except (BadZipFile, KeyError, ParseError) as error:
            message = f"{path} is damaged, has a password, or is not an .xlsx file. Save it again."
            raise UsageError(message, code="damaged-file") from error


def _choose_sheet(sheets: dict[str, Any], path: Path, data: DataConfig) -> str:
    if data.sheet is not None:
        if name := {name.lower(): name for name in sheets}.get(data.sheet.lower()):
            return name
        hint = choices(data.sheet, sheets)
        raise UsageError(f'data.sheet: {path} has no sheet "{data.sheet}". {hint}')
    tops = {
        name: [cells for _, cells in islice(filter(has_content, _sheet_lines(own)), MAX_TITLE_ROWS)]
        for name, own in sheets.items()
    }
    headed = [name for name in tops if any(count_known_names(row, data) > 1 for row in tops[name])]
    likely = headed or [name for name in tops if tops[name]] or list(sheets)[:1]
    if len(likely) != 1:
        raise UsageError(
            f"{path} has data on several sheets ({listed_names(likely)}). "
            "Name one with --set data.sheet=NAME.",
            code="several-sheets",
        )
    return likely[0]


def _sheet_lines(sheet: Any) -> Iterator[Line]:
    from openpyxl.utils.escape import unescape

    def value(cell: Any) -> Any:
        if cell.data_type == "e":  # such as #NAME?, which Excel makes of a text that starts with -
            return None
        is_text = isinstance(cell.value, str)
        return unescape(cell.value).replace("\r\n", "\n") if is_text else cell.value

    sheet.reset_dimensions()  # some programs state too few rows, and the rest would be dropped
    for number, row in enumerate(sheet.iter_rows(), 1):
        yield number, list(map(value, row))


def arrow_table(origin: str, batches: Iterable[Any], features: dict[str, Any]) -> Table:
    """Arrow record batches, with the class names that their `datasets.Features` declare."""
    # A column of lists declares the names on its items.
    items = {name: getattr(feature, "feature", feature) for name, feature in features.items()}
    names = {name: list(item.names) for name, item in items.items() if hasattr(item, "names")}
    rows = chain.from_iterable(batch.to_pylist() for batch in batches)
    return Table(origin, enumerate(rows, 1), names)


def _read_parquet(path: Path) -> Table:
    import datasets
    import pyarrow.parquet

    def schema_then_batches() -> Iterator[Any]:
        with open_binary(path) as file:
            try:
                parquet = pyarrow.parquet.ParquetFile(file)
                yield parquet.schema_arrow
                yield from parquet.iter_batches(BATCH_ROWS)
            except pyarrow.ArrowException as error:
                message = f"{path} is not a Parquet file. Export it again."
                raise UsageError(message, code="damaged-file") from error

    parts = schema_then_batches()
    features = datasets.Features.from_arrow_schema(next(parts))
    return arrow_table(str(path), parts, features)


def data_file(data: Any, scratch: Path) -> Path:
    """The path of the `data` that `evaluate` was given. Data in memory is written to `scratch`."""
    if isinstance(data, str | PathLike):
        return Path(data)
    if hasattr(data, "features"):  # a `datasets.Dataset`, whose class names Parquet keeps
        data.to_parquet(scratch / "data.parquet")
        return scratch / "data.parquet"
    try:
        _as_frame(data).to_json(
            scratch / "data.jsonl",
            orient="records",
            lines=True,
            double_precision=15,  # the default would round a label up to its threshold
            default_handler=str,
        )
    except (TypeError, ValueError) as error:
        raise UsageError(
            "`data` must be a file, a DataFrame, one split of a data set, or a list of "
            f"(text, label), of (text, text_pair, label) or of dictionaries: {error}."
        ) from error
    return scratch / "data.jsonl"


def _as_frame(data: Any) -> Any:
    import numpy as np
    import pandas as pd

    def is_text_pair(row: Any) -> bool:  # and not a sentence's words, beside a list of tags
        return isinstance(row[0], tuple) and not isinstance(row[1], list | tuple | np.ndarray)

    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, Mapping):
        return pd.DataFrame(dict(data))
    rows = list(data)
    if all(isinstance(row, Mapping) for row in rows):
        return pd.DataFrame(rows)
    if any(isinstance(row, str) for row in rows):
        raise ValueError("it has texts without labels")
    flat = [(*row[0], row[1]) if is_text_pair(row) else tuple(row) for row in rows]
    columns = ["text", "text_pair", "label"] if len(flat[0]) == 3 else ["text", "label"]
    return pd.DataFrame(flat, columns=columns)
