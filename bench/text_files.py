"""Open a user's file, gzipped or not, as bytes or as lines of text."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textsiege.core.errors import UsageError, first_line

ENCODING_REMEDY = "Save it as UTF-8, or name its encoding, as in --set data.encoding=cp1251."
CODE_FENCE = r"[ \t]*```[\w-]*[ \t]*"  # the line above and below what was copied from Markdown


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield file
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or first_line(error)
        raise UsageError(f"cannot read {path}: {cause}. Check the path and the file.") from error


@dataclass(frozen=True)
class TextFile:
    """Iterating gives its lines, with every kind of line break as a line feed."""

    path: Path
    encoding: str

    @classmethod
    def at(cls, path: Path, encoding: str | None = None) -> "TextFile":
        """The file at `path`. Its encoding is detected unless one is named."""
        if encoding is None:
            from bs4 import UnicodeDammit  # here, so that the CUDA tests run on a bare host

            with opened(path) as file:
                detected = UnicodeDammit(file.read() or b"\n", user_encodings=["utf-8", "cp1252"])
            encoding = str(detected.original_encoding)
        return cls(path, encoding)

    def __iter__(self) -> Iterator[str]:
        with opened(self.path) as file:
            try:
                lines = io.TextIOWrapper(file, self.encoding)
            except LookupError as error:
                raise UsageError(
                    f'data.encoding "{self.encoding}" is unknown. Try "utf-8".'
                ) from error
            try:
                yield lines.readline().lstrip("\ufeff")
                yield from lines
            except UnicodeError as error:
                raise UsageError(
                    f"{self.path} is not {self.encoding} text. {ENCODING_REMEDY}"
                ) from error
