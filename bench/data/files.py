"""A data file of any format, as rows that are read one at a time."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.data.delimited import check_dialect, delimited_rows
from textsiege.bench.data.headers import named_rows
from textsiege.bench.data.json_rows import json_rows
from textsiege.bench.data.label_lines import FASTTEXT, label_line_table
from textsiege.bench.data.table import Rows, Table
from textsiege.bench.text_files import ENCODING_REMEDY, TextFile, opened
from textsiege.core.errors import UsageError

FORMATS = (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson", ".json", ".parquet")
CONLL_FORMATS = (".conll", ".conllu", ".bio", ".iob", ".iob2", ".bioes", ".bmes")
BATCH_ROWS = 10_000
DELIMITED_KEYS = ("separator", "quote", "encoding", "columns")
_PUBTATOR = re.compile(r"(\w+)\|t\|.*\n\1\|a\|")


def file_format(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_table(path: Path, data: DataConfig, warn: Callable[[str], None]) -> Table:
    kind = file_format(path)
    origin = str(path)
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Name a file.")
    if kind == ".parquet":
        return _parquet(path)
    if kind == ".xlsx":
        from textsiege.bench.data.excel import sheet_lines

        rows = named_rows(sheet_lines(path, data), origin, data, warn, in_cells=True)
        return Table(origin, rows, keys=("sheet", "columns"))
    # Excel saves both of its tab-separated forms as .txt.
    if kind not in (*FORMATS, ".txt") and not data.separator and not _starts_as_fasttext(path):
        raise UsageError(
            f"{path} has an unknown format. Use {', '.join(FORMATS)} or .txt, gzipped or not."
        )
    file = text_file(path, data, warn)
    if "json" in kind:
        return Table(origin, json_rows(file), keys=("encoding",))
    check_dialect(data)
    return label_line_table(file, data, warn) or Table(
        origin, delimited_rows(file, data, warn), is_delimited=True, keys=DELIMITED_KEYS
    )


def text_file(path: Path, data: DataConfig, warn: Callable[[str], None]) -> TextFile:
    file = TextFile.at(path, data.encoding)
    if data.encoding is None and not file.encoding.startswith("utf"):
        warn(f"{path} is not UTF-8, and is read as {file.encoding}. Not so? {ENCODING_REMEDY}")
    if _PUBTATOR.match("".join(islice(filter(str.strip, file), 2))):
        raise UsageError(
            f"{path} is in PubTator's format, which is not read. Convert it: for tagging, to JSON "
            'Lines of "text" and "entities", each [start, end, type] in characters; for linking, '
            'to a table of "mention" and "gold".'
        )
    return file


def _starts_as_fasttext(path: Path) -> bool:
    """Its files have any ending, such as .train or .valid."""
    with opened(path) as file:
        return FASTTEXT.encode() in file.read(20)


def table_of(dataset: Any, origin: str) -> Table:
    """The rows of a `datasets.Dataset`, with the class names that it declares."""
    batches = dataset.data.to_batches(BATCH_ROWS)
    return Table(origin, _arrow_rows(batches), _class_names(dataset.features))


def _class_names(features: dict[str, Any]) -> dict[str, list[str]]:
    # A column of lists declares the names on its items.
    items = {name: getattr(feature, "feature", feature) for name, feature in features.items()}
    return {name: list(item.names) for name, item in items.items() if hasattr(item, "names")}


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
