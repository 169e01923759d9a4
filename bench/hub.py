"""Models by hub name or folder, as a local folder and the key of its contents."""

from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import snapshot_download

from textsiege.defenders.folders import INNER_MODEL

from .errors import UsageError
from .keys import files_key

# What transformers reads. Other weight formats are pickles, or would only slow the download.
MODEL_FILES = (
    "config.json", "*.safetensors", "model.safetensors.index.json", "tokenizer*", "vocab.*",
    "merges.txt", "special_tokens_map.json", "added_tokens.json", "*.model",
)  # fmt: skip


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    key: str


def find_model(name: str, setting: str) -> ModelFiles:
    """`setting` names the config key, for messages."""
    folder = Path(name) if Path(name).is_absolute() else _download(name, setting)
    if not folder.is_dir():
        raise UsageError(f"{setting}: {name} is not a folder. Name a model folder or a hub model.")
    files = [
        path
        for place in (folder, folder / INNER_MODEL)
        for pattern in MODEL_FILES
        for path in place.glob(pattern)
    ]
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
    return ModelFiles(folder, files_key(folder, files))


def _download(name: str, setting: str) -> Path:
    try:
        return Path(
            snapshot_download(name, allow_patterns=list(MODEL_FILES), ignore_patterns="*/*")
        )
    except (OSError, ValueError) as error:
        raise UsageError(
            f'{setting}: "{name}" is not a folder, and the Hugging Face hub did not give it '
            f"({type(error).__name__}). Check the name and the connection; to work offline, first "
            "run `textsiege fetch` with the same arguments."
        ) from error
