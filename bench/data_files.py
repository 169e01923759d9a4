"""CSV, TSV, JSON Lines and Parquet files, gzipped or not, as rows."""

import csv
import gzip
import io
import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .errors import UsageError, first_line

FORMATS = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet")
SEPARATORS = ",\t;|"


@dataclass(frozen=True)
class Table:
    origin: str  # names the file or split in messages
    rows: dict[int, dict[str, Any]]  # by line number, or by row number where there are no lines
    class_names: dict[str, list[str]] = field(default_factory=dict)  # by column


def file_format(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_text(path: Path, encoding: str = "utf-8-sig") -> str:
    try:
        return _read_bytes(path).decode(encoding)
    except UnicodeError as error:
        raise UsageError(
            f"{path} is not {encoding.removesuffix('-sig')} text. Save it as UTF-8, or for a data "
            "file name its encoding, as in --set data.encoding=cp1252."
        ) from error
    except LookupError as error:
        raise UsageError(f'data.encoding "{encoding}" is unknown. Try "utf-8".') from error


def read_table(path: Path, separator: str | None = None, encoding: str = "utf-8-sig") -> Table:
    kind = file_format(path)
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Name a file, or give the folder as data.source.")
    if kind == ".parquet":
        return _parquet(path)
    text = read_text(path, encoding) if kind in FORMATS or separator or not path.exists() else None
    if text is None:
        raise UsageError(
            f"{path} has an unknown format. Use {', '.join(FORMATS)}, gzipped or not; "
            "from a spreadsheet, save as CSV UTF-8."
        )
    if "json" in kind:
        return Table(str(path), _json_rows(path, text))
    return Table(str(path), _delimited_rows(path, text, separator))


def table_of(dataset: Any, origin: str) -> Table:
    """The rows of a `datasets.Dataset`, with the class names that it declares."""
    features = dataset.features.items()
    names = {column: list(each.names) for column, each in features if hasattr(each, "names")}
    return Table(origin, dict(enumerate(dataset.to_list(), 1)), names)


def _read_bytes(path: Path) -> bytes:
    try:
        content = path.read_bytes()
        return gzip.decompress(content) if path.suffix.lower() == ".gz" else content
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or first_line(error)
        raise UsageError(f"cannot read {path}: {cause}. Check the path and the file.") from error


def _parquet(path: Path) -> Table:
    import datasets
    import pyarrow.parquet

    try:
        arrow = pyarrow.parquet.read_table(io.BytesIO(_read_bytes(path)))
    except pyarrow.ArrowException as error:
        raise UsageError(f"{path} is not a Parquet file. Export it again.") from error
    return table_of(datasets.Dataset(arrow), str(path))


def _json_rows(path: Path, text: str) -> dict[int, dict[str, Any]]:
    rows: dict[int, Any] = {}
    number = 1
    try:
        if text.lstrip().startswith("["):
            rows = dict(enumerate(json.loads(text), 1))
        else:
            # Not `splitlines`, which also breaks at characters that JSON allows inside a string.
            for number, line in enumerate(text.split("\n"), 1):
                if line.strip():
                    rows[number] = json.loads(line)
    except json.JSONDecodeError as error:
        raise UsageError(
            f"{path}, row {number + error.lineno - 1}: {error.msg}. Write one JSON object a line."
        ) from error
    for number, row in rows.items():
        if not isinstance(row, dict):
            raise UsageError(f"{path}, row {number} is not a JSON object. Write one object a line.")
    return rows


def _delimited_rows(path: Path, text: str, separator: str | None) -> dict[int, dict[str, Any]]:
    lines = io.StringIO(text, newline="").readlines()
    filled = [line for line in lines if line.strip(SEPARATORS + " \r\n")]
    if not filled:
        return {}
    separator = separator or max(SEPARATORS, key=filled[0].count)
    if len(separator) != 1:
        raise UsageError('data.separator must be one character, such as ";" or "\\t".')
    # GLUE's TSV files do not quote: a quotation mark is text, and each line is a whole row.
    whole_rows = separator == "\t" and len({line.count("\t") for line in filled}) == 1
    try:
        parsed = _parsed(path, lines, separator, csv.QUOTE_MINIMAL)
    except UsageError:
        if not whole_rows:
            raise
        parsed = {}
    if whole_rows and len(parsed) != len(filled):
        parsed = _parsed(path, lines, separator, csv.QUOTE_NONE)
    header = [name.strip() for name in parsed.pop(min(parsed))]
    if len(named := [name for name in header if name]) != len(set(named)):
        raise UsageError(f"{path} has two columns of the same name. Rename one.")
    for number, cells in parsed.items():
        if len(cells) != len(header):
            raise UsageError(
                f"{path}, row {number} has {len(cells)} fields, but the header has {len(header)} "
                f"({', '.join(header)}). Start the file with the column names, and quote any text "
                f"that holds {separator!r}."
            )
    return {number: dict(zip(header, cells, strict=True)) for number, cells in parsed.items()}


def _parsed(path: Path, lines: list[str], separator: str, quoting: Any) -> dict[int, list[str]]:
    reader = csv.reader(lines, delimiter=separator, quoting=quoting, strict=True)
    try:
        return dict((reader.line_num, row) for row in reader if "".join(row).strip())  # noqa: C402
    except csv.Error as error:
        raise UsageError(
            f"{path}, row {reader.line_num}: {error}. Check the quotation marks up to that row."
        ) from error
