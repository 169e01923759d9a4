"""LOVE's mimics, kept beside the hub's models, since each serves every run on its backbone."""

import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from huggingface_hub import cached_assets_path

from textsiege.core.files import atomic_write
from textsiege.defenders.model.io import MIMIC_FILE


def cached_mimic(key: str) -> Path | None:
    with suppress(OSError):  # the cache only saves time, so a read-only home stops nothing
        if (_place(key) / MIMIC_FILE).exists():
            return _place(key)
    return None


def cache_mimic(key: str, folder: Path) -> None:
    with suppress(OSError), FileLock(_place(key).with_suffix(".lock")):
        if not _place(key).exists():
            with atomic_write(_place(key)) as partial:
                shutil.copytree(folder, partial)


def _place(key: str) -> Path:
    return cached_assets_path("textsiege", subfolder="mimics") / key
