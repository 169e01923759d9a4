"""What to pass to `from_pretrained`, for any folder: a stranger's, or one from transformers 5."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from textsiege.core.transformers5 import config_for_4, tied_as_in_5, tokenizer_options_for_4
from textsiege.core.untrusted_models import (
    check_config,
    check_tokenizer,
    check_weights,
    without_hub_kernels,
)

ADAPTER_CONFIG = "adapter_config.json"
SHARD_INDEX = "model.safetensors.index.json"
WEIGHTS_OPTIONS = {"use_safetensors": True, "trust_remote_code": False, "output_loading_info": True}


@contextmanager
def readable_config(folder: Path) -> Iterator[Path]:
    """Where `AutoConfig` is to read the folder's config: from a copy, if it needs changes."""
    saved = _settings(folder / "config.json")
    if "configuration_files" in saved:
        raise ValueError("its configuration_files name other configs. Save the model again.")
    settings = config_for_4(without_hub_kernels(saved))
    if settings == saved:
        yield folder
        return
    with TemporaryDirectory() as copy:
        Path(copy, "config.json").write_text(json.dumps(settings))
        yield Path(copy)


@contextmanager
def readable_weights(folder: Path, config: Any) -> Iterator[Path]:
    """Where to read the folder's weights, with `WEIGHTS_OPTIONS` and this config."""
    check_config(config)
    check_weights(_settings(folder / SHARD_INDEX), config)
    # transformers follows the first to a base of its own choosing, and imports code in the second.
    if not any((folder / name).exists() for name in (ADAPTER_CONFIG, "custom_generate")):
        yield folder
        return
    with TemporaryDirectory() as links:
        for kind in ("config.json", "*.safetensors", SHARD_INDEX):
            for file in folder.glob(kind):
                Path(links, file.name).symlink_to(file.resolve())
        yield Path(links)


def missing_weights(model: Any, report: dict[str, Any], folder: Path) -> list[str]:
    """The names of the weights that the folder did not give a model just loaded from it."""
    # Transformers 5 lists a mismatched name with its two shapes.
    mismatched = (key if isinstance(key, str) else key[0] for key in report["mismatched_keys"])
    return tied_as_in_5(model, sorted([*report["missing_keys"], *mismatched]), folder)


def tokenizer_options(folder: Path, config: Any) -> dict[str, Any]:
    settings = _settings(folder / "tokenizer_config.json")
    check_tokenizer(settings, config)
    options = tokenizer_options_for_4(settings, folder, config.model_type)
    return options | {"config": config, "trust_remote_code": False}


def _settings(file: Path) -> dict[str, Any]:
    try:
        settings = json.loads(file.read_bytes()) if file.exists() else {}
    except ValueError as error:
        raise ValueError(f"its {file.name} is not valid JSON: {error}") from error
    if not isinstance(settings, dict):
        raise ValueError(f"its {file.name} is not a JSON object.")
    return settings
