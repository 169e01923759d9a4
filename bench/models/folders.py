"""Which of a folder's files are a model's: all but those that no loading reads."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from textsiege.bench.keys import files_key
from textsiege.defenders.model.adapters import ADAPTER_CONFIG
from textsiege.defenders.model.pretrained import INNER_MODEL

UNREAD_FILES = (
    # Other weights are pickles, or would only slow the download.
    "*.bin", "*.bin.index.json", "*.pt", "*.pth", "*.ckpt*", "*.pkl", "*.joblib", "*.h5",
    "*.msgpack", "*.ot", "*.onnx*", "*.tflite", "*.mlmodel", "*.gguf", "*.zip", "*.tar*",
    "consolidated.*",
    # Code, documents, data and logs.
    ".*", "*.py", "*.ipynb", "*.md", "LICENSE*", "NOTICE*", "*.pdf", "*.png", "*.jpg", "*.jpeg",
    "*.gif", "*.svg", "*.toml", "*.csv", "*.tsv", "*.jsonl", "*.parquet", "*.log", "*.out",
    # What the Trainer, textsiege's own training and sentence-transformers leave.
    "trainer_state.json", "*_results.*", "events.out.*", "training.json", "modules.json",
    "sentence_bert_config.json", "config_sentence_transformers.json", "data_config.json",
)  # fmt: skip

Stamp = tuple[tuple[int, int], ...]


def model_files(folder: Path, kinds: Iterable[str] = ("*",)) -> list[Path]:
    places = (folder, folder / INNER_MODEL)
    found = {path for kind in kinds for place in places for path in place.glob(kind)}
    return sorted(path for path in found if path.is_file() and is_read(path.name))


def is_read(name: str) -> bool:
    return not any(fnmatchcase(name, pattern) for pattern in UNREAD_FILES)


def key_of(folder: Path) -> str:
    return files_key(folder, model_files(folder))


def stamp_of(*folders: Path) -> Stamp:
    """A quick sign that a model's files are still those that its key was made from."""
    stats = (path.stat() for folder in folders for path in model_files(folder))
    return tuple((stat.st_size, stat.st_mtime_ns) for stat in stats)


def is_adapter(folder: Path) -> bool:
    """Whether it holds an adapter, and no whole model."""
    return (folder / ADAPTER_CONFIG).exists() and not any(folder.glob("model.safetensors*"))
