"""A data file of any format, as rows that are read one at a time."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.errors import UsageError
from textsiege.bench.text_files import ENCODING_REMEDY, TextFile, opened

from .delimited import delimited_lines
from .headers import named_rows

FORMATS = (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson", ".json", ".parquet")
BATCH_ROWS = 10_000

# By line number, or by row number where there are no lines.
Rows = Iterator[tuple[int, dict[str, Any]]]


@dataclass(frozen=True)
class Table:
    origin: str  # names the file or split in messages
    rows: Rows
    class_names: dict[str, list[str]] = field(default_factory=dict)  # by column


def file_format(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_table(path: Path, data: DataConfig, warn: Callable[[str], None]) -> Table:
    kind = file_format(path)
    origin = str(path)
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Name a file, or give the folder as data.source.")
    if kind == ".parquet":
        return _parquet(path)
    if kind == ".xlsx":
        from .excel import sheet_lines

        return Table(origin, named_rows(sheet_lines(path, data), origin, data, warn, in_cells=True))
    # Excel saves both of its tab-separated forms as .txt.
    if kind not in (*FORMATS, ".txt") and not data.separator and path.exists():
        raise UsageError(f"{path} has an unknown format. Use {', '.join(FORMATS)}, gzipped or not.")
    file = TextFile.at(path, data.encoding)
    if data.encoding is None and not file.encoding.startswith("utf"):
        warn(f"{path} is not UTF-8, and is read as {file.encoding}. Not so? {ENCODING_REMEDY}")
    if "json" in kind:
        return Table(origin, _json_rows(file))
    return Table(origin, named_rows(delimited_lines(file, data), origin, data, warn))


def table_of(dataset: Any, origin: str) -> Table:
    """The rows of a `datasets.Dataset`, with the class names that it declares."""
    batches = dataset.data.to_batches(BATCH_ROWS)
    return Table(origin, _arrow_rows(batches), _class_names(dataset.features))


def _class_names(features: dict[str, Any]) -> dict[str, list[str]]:
    return {
        name: list(feature.names) for name, feature in features.items() if hasattr(feature, "names")
    }


def _arrow_rows(batches: Iterable[Any]) -> Rows:
    return enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1)


def _parquet(path: Path) -> Table:
    import datasets
    import pyarrow.parquet

    def schema_then_batches() -> Iterator[Any]:
        with opened(path) as file:
            try:
                parquet = pyarrow.parquet.ParquetFile(file)
                yield parquet.schema_arrow
                yield from parquet.iter_batches(BATCH_ROWS)
            except pyarrow.ArrowException as error:
                raise UsageError(f"{path} is not a Parquet file. Export it again.") from error

    parts = schema_then_batches()
    features = datasets.Features.from_arrow_schema(next(parts))
    return Table(str(path), _arrow_rows(parts), _class_names(features))


def _json_rows(file: TextFile) -> Rows:
    rows: Iterable[tuple[int, Any]]
    if next(filter(str.strip, file), "").lstrip().startswith("["):
        rows = enumerate(_parsed("".join(file), file.path, 1), 1)
    else:
        lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
        rows = ((number, _parsed(line.rstrip(), file.path, number)) for number, line in lines)
    for number, row in rows:
        if not isinstance(row, dict):
            raise UsageError(
                f"{file.path}, row {number} is not a JSON object. Write one object a line."
            )
        yield number, row


def _parsed(text: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        cause = getattr(error, "msg", error)
        raise UsageError(f"{path}, row {line}: {cause}. Write one JSON object a line.") from error
