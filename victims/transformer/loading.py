"""A transformers model and its tokenizer, from safetensors and with no code of their own."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoTokenizer

from textsiege.core.model_folders import (
    WEIGHTS_OPTIONS,
    missing_weights,
    readable_config,
    readable_weights,
    tokenizer_options,
)
from textsiege.defenders.model.heads import Head
from textsiege.victims.errors import ModelError
from textsiege.victims.transformer.adapters import Adapter

TRAINABLE_TYPES = ("bert", "distilbert", "roberta", "xlm-roberta")
# With an add-on the weights go one level down, so that `from_pretrained` cannot silently
# load the model without its defence.
INNER_MODEL = "inner"
# Every file that a tokenizer of transformers 4.57 takes its vocabulary from.
TOKENIZER_FILES = (
    "tokenizer*", "vocab.*", "merges.txt", "*.model", "*.codes", "*.spm", "*.tokenizer", "dict.txt",
    "vocab-*.json", "*_vocab.json", "byte_maps.json", "emoji.json", "normalizer.json",
    "word_pronunciation.json", "word_shape.json",
)  # fmt: skip


def read_config(folder: Path) -> Any:
    with readable_config(folder) as path:
        return AutoConfig.from_pretrained(path, trust_remote_code=False)


def read_model(folder: Path, head: Head, **options: Any) -> tuple[Any, list[str]]:
    return read_weights(folder, head.auto_model, **options)


def read_weights(
    folder: Path, auto_model: Any, config: Any = None, **options: Any
) -> tuple[Any, list[str]]:
    """The model, and the names of the weights that the folder did not give it."""
    config = config or read_config(folder)
    try:
        with readable_weights(folder, config) as path:
            model, report = auto_model.from_pretrained(
                path, config=config, dtype=torch.float32, **WEIGHTS_OPTIONS, **options
            )
    except ImportError as error:  # as for quantised weights
        raise ModelError(str(error)) from error
    return model, missing_weights(model, report, folder)


def has_tokenizer(folder: Path) -> bool:
    return any(path.is_file() for kind in TOKENIZER_FILES for path in folder.glob(kind))


def read_tokenizer(folder: Path, config: Any) -> Any:
    options = tokenizer_options(folder, config)
    try:
        return AutoTokenizer.from_pretrained(folder, **options)
    except ImportError as error:  # its message names the package to install
        raise ModelError(" ".join(str(error).split())) from error
    except (TypeError, AttributeError) as error:
        if "NoneType" not in str(error):  # as it is where a file's name was None
            raise ModelError(f"transformers cannot read its tokenizer: {error}") from error
        raise ModelError(
            "a file of its tokenizer is missing. Save the tokenizer there again, or for a hub "
            "model, run `textsiege fetch` again."
        ) from error


def read_adapted(folder: Path, base: Path, head: Head) -> tuple[Any, Any]:
    """An adapter on its base, and the tokenizer. The adapter's own files come first."""
    adapter = Adapter(folder)
    config = read_config(folder if (folder / "config.json").exists() else base)
    if adapter.outputs not in (None, config.num_labels):
        config.num_labels = adapter.outputs
        config.problem_type = None  # it was that of another head
    model, missing = read_model(base, head, config=config, ignore_mismatched_sizes=True)
    tokenizer = read_tokenizer(folder if has_tokenizer(folder) else base, config)
    return adapter.put_on(model, missing), tokenizer
