"""Classifiers in and out of model folders. Weights are safetensors only."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, load_model, save_file, save_model
from torch import nn

from textsiege.defenders.model.heads import SEQUENCE, WORDS, Head
from textsiege.defenders.model.linkers.ranker import RANKER_KEY, TransformerRanker
from textsiege.defenders.model.mimics import read_mimic
from textsiege.defenders.model.own_files import load_own, own_settings, save_own
from textsiege.defenders.model.relations.marked import MARKERS_KEY, MarkedClassifier, MarkerHead
from textsiege.defenders.model.synonyms import SYNONYMS_FILE, Synonyms
from textsiege.defenders.model.taggers.transformer import TransformerTagger
from textsiege.victims.errors import ModelError
from textsiege.victims.seeding import keeping_random_state
from textsiege.victims.transformer.add_ons import Mimic, StoredPrefix
from textsiege.victims.transformer.architectures import most_tokens
from textsiege.victims.transformer.classifier import Classifier
from textsiege.victims.transformer.custom_network import OwnModel
from textsiege.victims.transformer.loading import (
    INNER_MODEL,
    TRAINABLE_TYPES,
    read_adapted,
    read_config,
    read_model,
    read_tokenizer,
)
from textsiege.victims.transformer.outputs import SINGLE_LABEL

MIMIC_FILE = "mimic.safetensors"
PREFIX_FILE = "prefix.safetensors"
MODULE_FILE = "module.safetensors"
TRAINING_MODULE_FILE = "training_module.safetensors"  # which no prediction needs


def from_backbone(
    folder: Path,
    classes: tuple[str, ...],
    max_length: int,
    layers: int | None = None,
    head: Head = SEQUENCE,
    markers: int = 0,
    ranker: dict[str, Any] | None = None,
) -> Classifier:
    """The pretrained encoder, cut to its first `layers`, with a head for these classes.

    With `markers`, it reads that many marked spans. With the settings of a `ranker`, it is one.
    """
    config = read_config(folder)
    config.update({MARKERS_KEY: markers} if markers else {RANKER_KEY: ranker} if ranker else {})
    head = MarkerHead(markers) if markers else head
    if config.model_type not in TRAINABLE_TYPES:
        raise ModelError(
            f"it is a {config.model_type} model, and defenders train on "
            f"{', '.join(TRAINABLE_TYPES)}. Choose one of those, or attack it as a checkpoint."
        )
    if layers is not None:
        if layers > config.num_hidden_layers:
            raise ModelError(f"it has {config.num_hidden_layers} layers. Lower model.layers.")
        config.num_hidden_layers = layers
    config.id2label = dict(enumerate(head.outputs(classes)))
    config.label2id = {name: index for index, name in config.id2label.items()}
    config.problem_type = SINGLE_LABEL  # whatever its old head was for
    model, tokenizer, missing = _load(folder, head, config=config, ignore_mismatched_sizes=True)
    if any(key.startswith(model.base_model_prefix) and "pooler" not in key for key in missing):
        raise ModelError(f"its weights lack {missing[0]}. Save the whole model again.")
    return as_classifier(model, tokenizer, max_length, head)


def load(
    folder: Path,
    max_length: int | None = None,
    head: Head = SEQUENCE,
    build: Callable[[Any], nn.Module | None] | None = None,
    base: Path | None = None,
) -> Classifier:
    """A trained classifier. It reads as many tokens as it was saved for, or `max_length`.

    `build` is that of the defender that trained it, where its module takes part in a prediction.
    With `base`, the folder holds a PEFT adapter for that model.
    """
    if settings := own_settings(folder):
        return load_own(folder, settings)
    if base is not None:
        return as_classifier(*read_adapted(folder, base, head), max_length, head).eval()
    inner = folder / INNER_MODEL
    if inner.is_dir() and (folder / MODULE_FILE).exists():
        classifier = _rebuilt(folder, max_length, head, build)
    else:
        model, tokenizer, missing = _load(inner if inner.is_dir() else folder, head)
        if missing:
            raise ModelError(
                f"it is not a trained classifier: its weights lack {missing[0]}. "
                "Name a fine-tuned model, or train this one as model.backbone."
            )
        classifier = as_classifier(model, tokenizer, max_length, head)
    if inner.is_dir() and (folder / MIMIC_FILE).exists():
        classifier.mimic = load_mimic(folder)
    if inner.is_dir() and (folder / PREFIX_FILE).exists():
        attach_stored_prefix(classifier, folder)
    if (folder / SYNONYMS_FILE).exists():
        classifier.synonyms = Synonyms.load(folder, classifier.tokenizer)
    classifier.load_parts(folder)
    return classifier.eval()


def _rebuilt(
    folder: Path,
    max_length: int | None,
    head: Head,
    build: Callable[[Any], nn.Module | None] | None,
) -> Classifier:
    if build is None:
        raise ModelError(
            "it has a plug-in's own layers, which only that plug-in's `build` can make. Run the "
            "config that trained it, with the same --out."
        )
    model, tokenizer, _ = _load(folder / INNER_MODEL, head, ignore_mismatched_sizes=True)
    classifier = as_classifier(model, tokenizer, max_length, head)
    with keeping_random_state():
        classifier.attach(build(model))
    assert classifier.module is not None
    # Again, since `build` may have replaced layers or written to weights.
    load_model(model, folder / INNER_MODEL / "model.safetensors")
    load_model(classifier.module, folder / MODULE_FILE)
    return classifier.requires_grad_(False)


def attach_stored_prefix(classifier: Classifier, folder: Path) -> None:
    prefix = StoredPrefix(load_file(folder / PREFIX_FILE)["keys_and_values"])
    classifier.attach(prefix.hooked_into(classifier.model))


def as_classifier(
    model: Any, tokenizer: Any, max_length: int | None, head: Head = SEQUENCE
) -> Classifier:
    if max_length is None:
        max_length = min(tokenizer.model_max_length, most_tokens(model))
    max_length = _checked_length(model, tokenizer, max_length)
    if hasattr(model.config, MARKERS_KEY):
        return MarkedClassifier(model, tokenizer, max_length)
    if hasattr(model.config, RANKER_KEY):
        return TransformerRanker(model, tokenizer, max_length)
    if head == WORDS:
        return TransformerTagger(model, tokenizer, max_length)
    return Classifier(model, tokenizer, max_length, head)


def load_mimic(folder: Path) -> Mimic:
    return read_mimic(folder / MIMIC_FILE)


def save(classifier: Classifier, folder: Path) -> None:
    if isinstance(classifier, OwnModel):
        save_own(classifier, folder)
        return
    plain = classifier.mimic is None and classifier.prefix is None and not classifier.needs_code
    inner = folder if plain else folder / INNER_MODEL
    classifier.absorb_temperature()
    if classifier.needs_code:  # `save_pretrained` refuses weights that a `build` has tied
        classifier.model.config.save_pretrained(inner)
        save_model(classifier.model, str(inner / "model.safetensors"), {"format": "pt"})
    else:
        classifier.model.save_pretrained(inner)
    classifier.tokenizer.model_max_length = classifier.max_length
    classifier.tokenizer.save_pretrained(inner)
    classifier.save_parts(folder)
    if classifier.synonyms is not None:
        classifier.synonyms.save(folder)
    if classifier.mimic is not None:
        classifier.mimic.save(folder / MIMIC_FILE)
    if classifier.prefix is not None:
        exported = classifier.prefix().detach().contiguous()
        save_file({"keys_and_values": exported}, folder / PREFIX_FILE)
    elif classifier.module is not None:
        name = MODULE_FILE if classifier.needs_code else TRAINING_MODULE_FILE
        save_model(classifier.module, str(folder / name))


def _load(folder: Path, head: Head, **options: Any) -> tuple[Any, Any, list[str]]:
    if "config" not in options and hasattr(read_config(folder), MARKERS_KEY):
        head = MarkerHead()
    model, missing = read_model(folder, head, **options)
    return model, read_tokenizer(folder, model.config), missing


def _checked_length(model: Any, tokenizer: Any, max_length: int) -> int:
    if max_length > most_tokens(model):
        raise ModelError(f"it reads at most {most_tokens(model)} tokens. Lower model.max_length.")
    if max_length <= tokenizer.num_special_tokens_to_add(pair=True) + 1:
        raise ModelError(f"{max_length} tokens leave no room for text. Raise model.max_length.")
    return max_length
