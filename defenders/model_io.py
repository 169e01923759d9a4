"""Save and load a model folder, with whatever its defence added. Weights are safetensors only."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, load_model, save_file, save_model
from torch import nn

from textsiege.core.errors import ModelError
from textsiege.defenders.methods.love_mimics import MIMIC_FILE, load_mimic
from textsiege.defenders.methods.synonyms import SYNONYMS_FILE, Synonyms
from textsiege.victims.seeding import preserve_random_state
from textsiege.victims.transformer.add_ons import StoredPrefix
from textsiege.victims.transformer.classifier import Classifier
from textsiege.victims.transformer.custom_network import CONFIG_FILE, WEIGHTS_FILE, CustomNetwork
from textsiege.victims.transformer.loading import (
    INNER_MODEL,
    Networks,
    as_classifier,
    network_for,
    read_adapted,
    read_tokenizer,
    read_weights,
)
from textsiege.victims.transformer.loading import from_backbone as from_backbone

PREFIX_FILE = "prefix.safetensors"
MODULE_FILE = "module.safetensors"
TRAINING_MODULE_FILE = "training_module.safetensors"  # which no prediction needs


def load(
    folder: Path,
    max_length: int | None = None,
    networks: Networks = (Classifier,),
    build: Callable[[Any], nn.Module | None] | None = None,
    base: Path | None = None,
) -> Classifier:
    """A trained model of one of `networks`. By default it reads the length it was saved for.

    `build` is that of the defender that trained it, where its module takes part in a prediction.
    With `base`, the folder holds a PEFT adapter for that model.
    """
    is_nested = (folder / INNER_MODEL).is_dir()
    inner = folder / INNER_MODEL if is_nested else folder
    config = _read_json(folder / CONFIG_FILE) or _read_json(inner / CONFIG_FILE)
    network = network_for(config, networks)
    if issubclass(network, CustomNetwork):
        return network.load(config, folder)
    if base is not None:
        adapted = read_adapted(folder, base, network.auto_model)
        return as_classifier(*adapted, max_length, networks).eval()
    needs_code = is_nested and (folder / MODULE_FILE).exists()
    if needs_code and build is None:
        raise ModelError(
            "it has a plug-in's own layers, which only that plug-in's `build` can make. Run the "
            "config that trained it, with the same --out.",
            "needs-plugin-code",
        )
    model, missing = read_weights(inner, network.auto_model, ignore_mismatched_sizes=needs_code)
    tokenizer = read_tokenizer(inner, model.config)
    if missing and not needs_code:
        raise ModelError(
            f"it is not a trained classifier: its weights lack {missing[0]}. "
            "Name a fine-tuned model, or train this one as model.backbone.",
            "untrained-model",
        )
    classifier = as_classifier(model, tokenizer, max_length, networks)
    if needs_code and build:
        with preserve_random_state():
            classifier.attach(build(model))
        assert classifier.module is not None
        # Again, since `build` may have replaced layers or written to weights.
        load_model(model, inner / WEIGHTS_FILE)
        load_model(classifier.module, folder / MODULE_FILE)
        classifier.requires_grad_(False)
    if is_nested and (folder / MIMIC_FILE).exists():
        classifier.mimic = load_mimic(folder)
    if is_nested and (folder / PREFIX_FILE).exists():
        attach_stored_prefix(classifier, folder)
    if (folder / SYNONYMS_FILE).exists():
        classifier.synonyms = Synonyms.load(folder, tokenizer)
    classifier.load_parts(folder)
    return classifier.eval()


def attach_stored_prefix(classifier: Classifier, folder: Path) -> None:
    prefix = StoredPrefix(load_file(folder / PREFIX_FILE)["keys_and_values"])
    classifier.attach(prefix.hook_into(classifier.model))


def save(classifier: Classifier, folder: Path) -> None:
    if isinstance(classifier, CustomNetwork):
        classifier.save(folder)
        return
    plain = classifier.mimic is None and classifier.prefix is None and not classifier.needs_code
    inner = folder if plain else folder / INNER_MODEL
    classifier.absorb_temperature()
    if classifier.needs_code:  # `save_pretrained` refuses weights that a `build` has tied
        classifier.model.config.save_pretrained(inner)
        save_model(classifier.model, str(inner / WEIGHTS_FILE), {"format": "pt"})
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


def _read_json(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):  # loading the model then says what is wrong
        return dict(json.loads(path.read_bytes()))
    return {}
