"""Models by hub name or folder, as a local folder and the key of its contents."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import model_info, snapshot_download

from textsiege.bench.errors import UsageError
from textsiege.bench.keys import files_key
from textsiege.defenders.model.io import INNER_MODEL

# What transformers reads. Other weight formats are pickles, or would only slow the download.
MODEL_FILES = (
    "config.json", "*.safetensors", "model.safetensors.index.json", "tokenizer*", "vocab.*",
    "merges.txt", "special_tokens_map.json", "added_tokens.json", "*.model",
)  # fmt: skip
SECONDS_FOR_THE_HUB = 5


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    key: str
    stamp: tuple[tuple[int, int], ...] = ()


def find_model(name: str, setting: str) -> ModelFiles:
    """A model's files, downloaded if need be. `setting` names the config key, for messages."""
    folder = Path(name) if Path(name).is_absolute() else _download(name, setting)
    if not folder.is_dir():
        raise UsageError(f"{setting}: {name} is not a folder. Name a model folder or a hub model.")
    files = model_files(folder)
    stamp = stamp_of(folder)
    if not any(path.name == "config.json" for path in files):
        raise UsageError(
            f"{setting}: {name} has no config.json. Name a folder that `save_pretrained` wrote."
        )
    if not any(path.suffix == ".safetensors" for path in files):
        raise UsageError(
            f"{setting}: {name} has no safetensors weights, and pickled weights are not loaded. If "
            "you trust them, load the model in transformers, `save_pretrained` it, and name that."
        )
    if not any(path.name.startswith(("tokenizer", "vocab")) for path in files):
        raise UsageError(f"{setting}: {name} has no tokenizer. Save the tokenizer there too.")
    return ModelFiles(folder, files_key(folder, files), stamp)


def stamp_of(folder: Path) -> tuple[tuple[int, int], ...]:
    """A quick sign that a model's files are still those that its key was made from."""
    return tuple((stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, model_files(folder)))


def model_files(folder: Path) -> list[Path]:
    places = (folder, folder / INNER_MODEL)
    return sorted(path for place in places for kind in MODEL_FILES for path in place.glob(kind))


def _hub_answers(name: str) -> bool:
    """Whether the hub answers soon. Its own client waits for ever, and fails on a dead proxy."""
    try:
        model_info(name, timeout=SECONDS_FOR_THE_HUB)
    except OSError:
        return False
    return True


def _download(name: str, setting: str) -> Path:
    try:
        if not _hub_answers(name):
            with suppress(OSError):
                return Path(snapshot_download(name, local_files_only=True))
        return Path(
            snapshot_download(name, allow_patterns=list(MODEL_FILES), ignore_patterns="*/*")
        )
    except (OSError, ValueError) as error:
        raise UsageError(
            f'{setting}: "{name}" is not a folder, and the Hugging Face hub did not give it '
            f"({type(error).__name__}). Check the name and the connection; to work offline, first "
            "run `textsiege fetch` with the same arguments."
        ) from error
