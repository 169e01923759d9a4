"""Open a user's file, gzipped or not, and download one that is given by its address."""

import gzip
import hashlib
import io
import logging
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from textsiege.core.errors import UsageError, first_line

ENCODING_HINT = "Save it as UTF-8, or name its encoding, as in --set data.encoding=cp1251."
CODE_FENCE = r"[ \t]*```[\w-]*[ \t]*"  # the line above and below what was copied from Markdown
TIMEOUT = 30  # seconds without a byte


def file_format(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_binary(path: Path) -> Iterator[Any]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield file
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or first_line(error)
        raise UsageError(
            f"cannot read {path}: {cause}. Check the path and the file.", code="unreadable-file"
        ) from error


@dataclass(frozen=True)
class TextFile:
    """Iterating gives its lines, with every kind of line break as a line feed."""

    path: Path
    encoding: str

    @classmethod
    def at(cls, path: Path, encoding: str | None = None) -> "TextFile":
        """The file at `path`. Its encoding is detected unless one is named."""
        if encoding is None:
            from bs4 import UnicodeDammit

            with open_binary(path) as file:
                detected = UnicodeDammit(file.read() or b"\n", user_encodings=["utf-8", "cp1252"])
            encoding = str(detected.original_encoding)
        return cls(path, encoding)

    def __iter__(self) -> Iterator[str]:
        with open_binary(self.path) as file:
            try:
                lines = io.TextIOWrapper(file, self.encoding)
                yield lines.readline().lstrip("\ufeff")
                yield from lines
            except LookupError as error:
                message = f'data.encoding "{self.encoding}" is unknown. Try "utf-8".'
                raise UsageError(message, code="unknown-encoding") from error
            except UnicodeError as error:
                raise self.encoding_error() from error

    def encoding_error(self) -> UsageError:
        message = f"{self.path} is not {self.encoding} text. {ENCODING_HINT}"
        return UsageError(message, code="wrong-encoding")


def is_url(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def download(url: str, setting: str, sha256: str | None = None) -> Path:
    """The cached copy, which is fetched only once. `setting` names the config key in errors."""
    import pooch
    from huggingface_hub import cached_assets_path
    from requests import RequestException

    if re.search(r"//[^/]*@|\?", url):
        raise UsageError(
            f"{setting}: an address with a password or a query would be published with the "
            "results. Download the file, and give its path.",
            code="secret-in-address",
        )
    cache = cached_assets_path("textsiege", subfolder="downloads")
    folder = cache / hashlib.sha256(url.encode()).hexdigest()[:20]
    # The name keeps its ending, which tells the format.
    name = re.sub(r"^\.*$|[^\w.-]", "_", PurePosixPath(urlsplit(url).path).name[-100:])
    downloader = pooch.HTTPDownloader(chunk_size=2**16, timeout=TIMEOUT)
    log = pooch.get_logger()
    level = log.level
    log.setLevel(logging.WARNING)  # its advice is for programmers
    try:
        pooch.retrieve(url, sha256, name, folder, downloader=downloader)
    except (RequestException, ValueError) as error:  # pooch's for a wrong hash is a ValueError
        raise UsageError(
            f"{setting}: cannot download {url} ({first_line(error)}). Check the address and the "
            "connection, or give the path of a copy.",
            code="download-failed",
        ) from error
    finally:
        log.setLevel(level)
    return folder / name
