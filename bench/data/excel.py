"""The cells of an Excel sheet."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import openpyxl
from openpyxl.utils.escape import unescape

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.data.headers import MAX_TITLE_ROWS, Line, has_content, known_names
from textsiege.bench.text_files import opened
from textsiege.core.errors import UsageError, choices, listed_names


def sheet_lines(path: Path, data: DataConfig) -> Iterator[Line]:
    with opened(path) as file:
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = {sheet.title: sheet for sheet in book.worksheets}
            yield from _lines(sheets[_chosen(sheets, path, data)])
        except (BadZipFile, KeyError, ParseError) as error:
            raise UsageError(
                f"{path} is damaged, has a password, or is not an .xlsx file. Save it again."
            ) from error


def _chosen(sheets: dict[str, Any], path: Path, data: DataConfig) -> str:
    if data.sheet is not None:
        by_name = {name.lower(): name for name in sheets}
        if data.sheet.lower() not in by_name:
            remedy = choices(data.sheet, sheets)
            raise UsageError(f'data.sheet: {path} has no sheet "{data.sheet}". {remedy}')
        return by_name[data.sheet.lower()]
    heads = {
        name: list(islice(filter(has_content, _lines(sheet)), MAX_TITLE_ROWS))
        for name, sheet in sheets.items()
    }
    filled = [name for name in sheets if heads[name]]
    headed = [
        name for name in filled if any(known_names(cells, data) > 1 for _, cells in heads[name])
    ]
    likely = headed or filled or list(sheets)[:1]
    if len(likely) != 1:
        raise UsageError(
            f"{path} has data on several sheets ({listed_names(likely)}). "
            "Name one with --set data.sheet=NAME."
        )
    return likely[0]


def _lines(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs state too few rows, and the rest would be dropped
    for number, row in enumerate(sheet.iter_rows(), 1):
        yield number, list(map(_value, row))


def _value(cell: Any) -> Any:
    if cell.data_type == "e":  # such as #NAME?, which Excel makes of a text that starts with "-"
        return None
    if isinstance(cell.value, str):
        return unescape(cell.value).replace("\r\n", "\n")
    return cell.value
