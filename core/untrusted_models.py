"""What in a model's folder would make transformers run code, despite `trust_remote_code=False`."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

# These may name a repository on the hub, whose kernel is then downloaded and imported.
_IMPLEMENTATION = re.compile(r"_?(attn|experts)_implementation(_internal)?")
# Types that take a kernel from the hub wherever the package `kernels` is installed.
_WITH_HUB_KERNELS = re.compile(r".*amba2?|falcon_h1|granitemoehybrid|nemotron_h|rwkv|yoso|mra")
# `tokenizer_class` may be any name in transformers, whose `from_pretrained` is then called.
_TOKENIZER = re.compile(r"(?!Auto|Rag|TransfoXL)\w+Tokenizer(Fast|Legacy)?|TokenizersBackend")
_IMPLIED_TOKENIZERS = {"rag": "RagTokenizer", "transfo-xl": "TransfoXLTokenizer"}


def without_hub_kernels(settings: dict[str, Any]) -> dict[str, Any]:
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
        key: without_hub_kernels(value) if isinstance(value, dict) else value
        for key, value in settings.items()
        if not _IMPLEMENTATION.fullmatch(key) or value in (None, "eager", "sdpa")
    }


def check_config(config: Any) -> None:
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


def check_weights(index: dict[str, Any], config: Any) -> None:
    """`use_safetensors` does not cover a file that the index of shards or the config names."""
    named = getattr(config, "transformers_weights", None)
    for name in filter(None, {named, *index.get("weight_map", {}).values()}):
        if Path(name).name != name or not name.endswith(".safetensors"):
            raise ValueError(
                f"it takes weights from {name}, which is not a safetensors file in its folder. "
                "Save the model again."
            )


def check_tokenizer(settings: dict[str, Any], config: Any) -> None:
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
