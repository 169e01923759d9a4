"""A transformers model and its tokenizer, from safetensors and with no code of their own."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoTokenizer

from .adapters import ADAPTER_CONFIG, Adapter
from .errors import ModelError
from .heads import Head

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
    return AutoConfig.from_pretrained(folder, trust_remote_code=False)


def read_model(folder: Path, head: Head, **options: Any) -> tuple[Any, list[str]]:
    return read_weights(folder, head.auto_model, **options)


def read_weights(folder: Path, auto_model: Any, **options: Any) -> tuple[Any, list[str]]:
    """The model, and the names of the weights that the folder did not give it."""
    if (folder / ADAPTER_CONFIG).exists():
        # With peft installed, transformers would follow that file to a base of its own choosing.
        folder, options = folder.parent, options | {"subfolder": folder.name}
    try:
        model, report = auto_model.from_pretrained(
            folder,
            use_safetensors=True,
            trust_remote_code=False,
            dtype=torch.float32,
            output_loading_info=True,
            **options,
        )
    except ImportError as error:  # as for quantised weights
        raise ModelError(str(error)) from error
    return model, sorted([*report["missing_keys"], *report["mismatched_keys"]])


def has_tokenizer(folder: Path) -> bool:
    return any(path.is_file() for kind in TOKENIZER_FILES for path in folder.glob(kind))


def read_tokenizer(folder: Path, config: Any) -> Any:
    try:
        return AutoTokenizer.from_pretrained(folder, config=config, trust_remote_code=False)
    except ImportError as error:  # its message names the package to install
        raise ModelError(" ".join(str(error).split())) from error
    except (TypeError, AttributeError) as error:  # it was given None for a file's name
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
