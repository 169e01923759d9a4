"""Public files on the web. Each is downloaded once, and kept beside the hub's models."""

import hashlib
import re
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from filelock import FileLock

from textsiege.core.errors import UsageError, first_line
from textsiege.core.files import atomic_write

SECONDS_OF_SILENCE = 30


def is_url(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def downloaded(url: str, setting: str, sha256: str | None = None) -> Path:
    """The local copy. `setting` names the config key, for messages."""
    from huggingface_hub import cached_assets_path

    if re.search(r"//[^/]*@|\?", url):
        raise UsageError(
            f"{setting}: an address with a password or a query would be published with the "
            "results. Download the file, and give its path."
        )
    folder = cached_assets_path("textsiege", subfolder="downloads") / _digest(url.encode())[:20]
    # It keeps its ending, which tells its format.
    path = folder / re.sub(r"^\.*$|[^\w.-]", "_", PurePosixPath(urlsplit(url).path).name[-100:])

    def is_whole(file: Path) -> bool:
        return file.exists() and (sha256 is None or _digest(file.read_bytes()) == sha256)

    if not is_whole(path):
        with FileLock(folder.with_suffix(".lock")), atomic_write(path) as partial:
            _save(url, partial, setting)
            if not is_whole(partial):
                raise UsageError(
                    f"{setting}: {url} gave a file with another SHA-256 than the published one. "
                    "Check your proxy, or give the path of a copy."
                )
    return path


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _save(url: str, path: Path, setting: str) -> None:
    import httpx

    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=SECONDS_OF_SILENCE) as answer:
            answer.raise_for_status()
            with path.open("wb") as file:
                file.writelines(answer.iter_bytes())
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UsageError(
            f"{setting}: cannot download {url} ({first_line(error)}). Check the address and the "
            "connection, or give the path of a copy."
        ) from error
