"""Which of a folder's files are a model's."""

from collections.abc import Iterable
from pathlib import Path

from textsiege.bench.keys import files_key
from textsiege.defenders.model.adapters import ADAPTER_CONFIG
from textsiege.defenders.model.pretrained import INNER_MODEL, TOKENIZER_FILES

# Never add to these: the key of any folder with such a file would change.
KEYED_FILES = (
    "config.json", "*.safetensors", "model.safetensors.index.json", "tokenizer*", "vocab.*",
    "merges.txt", "special_tokens_map.json", "added_tokens.json", "*.model",
)  # fmt: skip
# What transformers reads. Other weight formats are pickles, or would only slow the download.
MODEL_FILES = (*KEYED_FILES, *TOKENIZER_FILES, ADAPTER_CONFIG)

Stamp = tuple[tuple[int, int], ...]


def model_files(folder: Path, kinds: Iterable[str] = MODEL_FILES) -> list[Path]:
    places = (folder, folder / INNER_MODEL)
    found = {path for kind in kinds for place in places for path in place.glob(kind)}
    return sorted(filter(Path.is_file, found))


def key_of(folder: Path) -> str:
    kinds = MODEL_FILES if is_adapter(folder) else KEYED_FILES
    return files_key(folder, model_files(folder, kinds))


def stamp_of(*folders: Path) -> Stamp:
    """A quick sign that a model's files are still those that its key was made from."""
    stats = (path.stat() for folder in folders for path in model_files(folder))
    return tuple((stat.st_size, stat.st_mtime_ns) for stat in stats)


def is_adapter(folder: Path) -> bool:
    """Whether it holds an adapter, and no whole model."""
    return (folder / ADAPTER_CONFIG).exists() and not any(folder.glob("model.safetensors*"))
