"""Load a transformers model and its tokenizer, from safetensors and with no code of their own."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoTokenizer

from textsiege.core.errors import ModelError
from textsiege.victims.transformer.adapters import Adapter
from textsiege.victims.transformer.architectures import max_tokens
from textsiege.victims.transformer.classifier import Classifier
from textsiege.victims.transformer.safe_loading import (
    WEIGHTS_OPTIONS,
    missing_weights,
    readable_config,
    readable_weights,
    tokenizer_options,
)
from textsiege.victims.transformer.transformers5 import with_repaired_merges

TRAINABLE_TYPES = ("bert", "distilbert", "roberta", "xlm-roberta")
# With an add-on the weights go one level down, so that `from_pretrained` cannot silently
# load the model without its defence.
INNER_MODEL = "inner"
# Every file that a tokenizer of transformers takes its vocabulary from.
TOKENIZER_FILES = (
    "tokenizer*", "vocab.*", "merges.txt", "*.model", "*.codes", "*.spm", "*.tokenizer", "dict.txt",
    "vocab-*.json", "*_vocab.json", "byte_maps.json", "emoji.json", "normalizer.json",
    "word_pronunciation.json", "word_shape.json",
)  # fmt: skip
NETWORK_KEY = "textsiege_network"  # in the config.json of a custom network

Networks = Sequence[type[Classifier]]


def read_config(folder: Path) -> Any:
    with readable_config(folder) as path:
        return AutoConfig.from_pretrained(path, trust_remote_code=False)


def from_backbone(
    folder: Path,
    classes: Sequence[str],
    max_length: int,
    layers: int | None = None,
    head: type[Classifier] = Classifier,
    settings: Any = None,
) -> Any:
    """The pretrained encoder, cut to its first `layers`, under a new head with these `settings`."""
    config = read_config(folder)
    if config.model_type not in TRAINABLE_TYPES:
        raise ModelError(
            f"it is a {config.model_type} model, and defenders train on "
            f"{', '.join(TRAINABLE_TYPES)}. Choose one of those, or attack it as a checkpoint."
        )
    if layers is not None:
        if layers > config.num_hidden_layers:
            raise ModelError(f"it has {config.num_hidden_layers} layers. Lower model.layers.")
        config.num_hidden_layers = layers
    if old_head := stored_kind(vars(config)):
        delattr(config, old_head)
    if head.kind:
        setattr(config, head.kind, settings)
    config.id2label = dict(enumerate(head.output_names(classes, settings)))
    config.label2id = {name: index for index, name in config.id2label.items()}
    config.problem_type = head.problem_type  # whatever its old head was for
    model, missing = read_weights(folder, head.auto_model, config, ignore_mismatched_sizes=True)
    tokenizer = read_tokenizer(folder, config)
    if any(key.startswith(model.base_model_prefix) and "pooler" not in key for key in missing):
        raise ModelError(f"its weights lack {missing[0]}. Save the whole model again.")
    return as_classifier(model, tokenizer, max_length, [head])


def as_classifier(
    model: Any, tokenizer: Any, max_length: int | None, networks: Networks = (Classifier,)
) -> Classifier:
    """Wrap a model in the class that its config names. By default it reads its full length."""
    if max_length is None:
        max_length = min(tokenizer.model_max_length, max_tokens(model))
    if max_length > max_tokens(model):
        raise ModelError(f"it reads at most {max_tokens(model)} tokens. Lower model.max_length.")
    if max_length <= tokenizer.num_special_tokens_to_add(pair=True) + 1:
        raise ModelError(f"{max_length} tokens leave no room for text. Raise model.max_length.")
    return network_for(vars(model.config), networks)(model, tokenizer, max_length)


def stored_kind(config: Mapping[str, Any]) -> str:
    """The `Classifier.kind` of the class that saved this config."""
    heads = (key for key in config if key.startswith("textsiege_"))
    return str(config.get(NETWORK_KEY) or next(heads, ""))


def network_for(config: Mapping[str, Any], networks: Networks) -> type[Classifier]:
    """A stored config can only choose among the task's own classes."""
    kind = stored_kind(config)
    for network in networks:
        if network.kind == kind:
            return network
    raise ModelError(
        f"it is not a model for this task ({kind or 'a plain classifier'}). Check task.kind, or "
        "upgrade textsiege if a later release saved it.",
        "model-of-another-task",
    )


def read_weights(
    folder: Path, auto_model: Any, config: Any = None, **options: Any
) -> tuple[Any, list[str]]:
    """The model, and the names of the weights that the folder did not give it."""
    config = config or read_config(folder)
    try:
        with readable_weights(folder, config) as path:
            model, report = auto_model.from_pretrained(
                path, config=config, **WEIGHTS_OPTIONS, **{"dtype": torch.float32} | options
            )
    except ImportError as error:  # as for quantised weights
        raise ModelError(str(error)) from error
    return model, missing_weights(model, report, folder)


def has_tokenizer(folder: Path) -> bool:
    return any(path.is_file() for kind in TOKENIZER_FILES for path in folder.glob(kind))


def read_tokenizer(folder: Path, config: Any) -> Any:
    options = tokenizer_options(folder, config)
    try:
        return with_repaired_merges(AutoTokenizer.from_pretrained(folder, **options))
    except ImportError as error:  # its message names the package to install
        raise ModelError(" ".join(str(error).split())) from error
    except (TypeError, AttributeError) as error:
        if "NoneType" not in str(error):  # as it is where a file's name was None
            raise ModelError(f"transformers cannot read its tokenizer: {error}") from error
        raise ModelError(
            "a file of its tokenizer is missing. Save the tokenizer there again, or for a hub "
            "model, run `textsiege fetch` again."
        ) from error


def read_adapted(folder: Path, base: Path, auto_model: Any) -> tuple[Any, Any]:
    """An adapter on its base, and the tokenizer. The adapter's own files come first."""
    adapter = Adapter(folder)
    config = read_config(folder if (folder / "config.json").exists() else base)
    if adapter.outputs not in (None, config.num_labels):
        config.num_labels = adapter.outputs
        config.problem_type = None  # it was that of another head
    model, missing = read_weights(base, auto_model, config, ignore_mismatched_sizes=True)
    tokenizer = read_tokenizer(folder if has_tokenizer(folder) else base, config)
    return adapter.apply_to(model, missing), tokenizer
