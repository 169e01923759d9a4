"""What to pass to `from_pretrained` for an untrusted folder, so that none of its code runs.

`trust_remote_code=False` and `use_safetensors=True` leave gaps, which the checks here close.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from textsiege.victims.transformer.transformers5 import (
    config_for_4,
    tied_as_in_5,
    tokenizer_options_for_4,
)

ADAPTER_CONFIG = "adapter_config.json"
SHARD_INDEX = "model.safetensors.index.json"
WEIGHTS_OPTIONS = {"use_safetensors": True, "trust_remote_code": False, "output_loading_info": True}

# These may name a repository on the hub, whose kernel is then downloaded and imported.
_IMPLEMENTATION = re.compile(r"_?(attn|experts)_implementation(_internal)?")
# Types that take a kernel from the hub wherever the package `kernels` is installed.
_WITH_HUB_KERNELS = re.compile(r".*amba2?|falcon_h1|granitemoehybrid|nemotron_h|rwkv|yoso|mra")
# `tokenizer_class` may be any name in transformers, whose `from_pretrained` is then called.
_TOKENIZER = re.compile(r"(?!Auto|Rag|TransfoXL)\w+Tokenizer(Fast|Legacy)?|TokenizersBackend")
_IMPLIED_TOKENIZERS = {"rag": "RagTokenizer", "transfo-xl": "TransfoXLTokenizer"}


@contextmanager
def readable_config(folder: Path) -> Iterator[Path]:
    """Where `AutoConfig` is to read the folder's config: from a copy, if it needs changes."""
    saved = _read_json(folder / "config.json")
    if "configuration_files" in saved:
        raise ValueError("its configuration_files name other configs. Save the model again.")
    settings = config_for_4(_without_hub_kernels(saved))
    if settings == saved:
        yield folder
        return
    with TemporaryDirectory() as copy:
        Path(copy, "config.json").write_text(json.dumps(settings))
        yield Path(copy)


@contextmanager
def readable_weights(folder: Path, config: Any) -> Iterator[Path]:
    """Where to read the folder's weights, with `WEIGHTS_OPTIONS` and this config."""
    _check_config(config)
    _check_weights(_read_json(folder / SHARD_INDEX), config)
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
    settings = _read_json(folder / "tokenizer_config.json")
    _check_tokenizer(settings, config)
    options = tokenizer_options_for_4(settings, folder, config.model_type)
    return options | {"config": config, "trust_remote_code": False}


def _read_json(file: Path) -> dict[str, Any]:
    try:
        settings = json.loads(file.read_bytes()) if file.exists() else {}
    except ValueError as error:
        raise ValueError(f"its {file.name} is not valid JSON: {error}") from error
    if not isinstance(settings, dict):
        raise ValueError(f"its {file.name} is not a JSON object.")
    return settings


def _without_hub_kernels(settings: dict[str, Any]) -> dict[str, Any]:
    """A config and its sub-configs, with attention left to PyTorch."""
    if find_spec("kernels"):
        kind = str(settings.get("model_type"))
        if settings.get("quantization_config") or _WITH_HUB_KERNELS.fullmatch(kind):
            cause = "quantised" if settings.get("quantization_config") else f"a {kind} model"
            raise ValueError(
                f"it is {cause}, for which transformers may download code from the hub. "
                "Uninstall the package `kernels`, or load the model in a function."
            )
    return {
        key: _without_hub_kernels(value) if isinstance(value, dict) else value
        for key, value in settings.items()
        if not _IMPLEMENTATION.fullmatch(key) or value in (None, "eager", "sdpa")
    }


def _check_config(config: Any) -> None:
    """A vision backbone is loaded by name or by timm, from wherever its config says."""
    for part in _with_sub_configs(config):
        if hasattr(part, "backbone_config") or re.match("timm|gemma3n_vision", part.model_type):
            raise ValueError(
                f"it holds a vision model, {part.model_type}, that would load further files. "
                "Name a text model."
            )


def _with_sub_configs(config: Any) -> Iterator[Any]:
    yield config
    for part in vars(config).values():
        if hasattr(part, "model_type"):
            yield from _with_sub_configs(part)


def _check_weights(index: dict[str, Any], config: Any) -> None:
    """`use_safetensors` does not cover a file that the index of shards or the config names."""
    named = getattr(config, "transformers_weights", None)
    for name in filter(None, {named, *index.get("weight_map", {}).values()}):
        if Path(name).name != name or not name.endswith(".safetensors"):
            raise ValueError(
                f"it takes weights from {name}, which is not a safetensors file in its folder. "
                "Save the model again."
            )


def _check_tokenizer(settings: dict[str, Any], config: Any) -> None:
    """`settings` are those of its tokenizer_config.json."""
    name = settings.get("tokenizer_class") or getattr(config, "tokenizer_class", None)
    name = name or _IMPLIED_TOKENIZERS.get(config.model_type)
    if name and not _TOKENIZER.fullmatch(str(name)):
        raise ValueError(
            f"its tokenizer_class is {name}, which is not loaded from files. Save the tokenizer "
            "there again."
        )
    sudachi = settings.get("sudachi_kwargs") or {}
    if sudachi.get("sudachi_config_path") or sudachi.get("sudachi_resource_dir"):
        raise ValueError("its sudachi_kwargs name files, which may load plug-ins. Remove those.")
