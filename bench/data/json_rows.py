"""The rows of a JSON Lines file, or of a JSON array."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from textsiege.bench.data.table import Rows
from textsiege.bench.text_files import CODE_FENCE, TextFile
from textsiege.core.errors import UsageError

_COMMENT_OR_FENCE = re.compile(rf"\s*(//|#)|{CODE_FENCE}$")
# A string is matched first and put back, so that nothing inside it is changed.
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*+(?:[\]}]|\Z))')


def json_rows(file: TextFile) -> Rows:
    rows: Iterable[tuple[int, Any]]
    if next(filter(str.strip, _lines(file)), "").lstrip().startswith("["):
        rows = enumerate(_parsed("".join(_lines(file)), file.path, 1), 1)
    else:
        lines = ((number, line) for number, line in enumerate(_lines(file), 1) if line.strip())
        rows = ((number, _parsed(line.rstrip(), file.path, number)) for number, line in lines)
    for number, row in rows:
        match row:
            case [str(text), dict(annotations)]:  # as spaCy's training data has it
                row = {"text": text} | annotations
        if not isinstance(row, dict):
            raise UsageError(
                f"{file.path}, row {number} is not a JSON object. Write one object a line."
            )
        yield number, row


def _lines(file: TextFile) -> Iterator[str]:
    """No line of JSON starts as a comment does. Those are emptied, which keeps the numbering."""
    return ("\n" if _COMMENT_OR_FENCE.match(line) else line for line in file)


def _parsed(text: str, path: Path, first_line: int) -> Any:
    try:
        with suppress(json.JSONDecodeError):
            return json.loads(text)
        return json.loads(_STRING_OR_LAST_COMMA.sub(r"\1", text))
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        cause = getattr(error, "msg", error)
        raise UsageError(f"{path}, row {line}: {cause}. Write one JSON object a line.") from error
