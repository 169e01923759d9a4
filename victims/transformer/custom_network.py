"""Base classes for a network that is no transformers classifier, and is stored whole."""

import json
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_model, save_model
from transformers import AutoModel

from textsiege.core.errors import ModelError
from textsiege.victims.seeding import preserve_random_state
from textsiege.victims.transformer.classifier import Classifier
from textsiege.victims.transformer.loading import (
    INNER_MODEL,
    NETWORK_KEY,
    read_config,
    read_tokenizer,
    read_weights,
)

CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"


class CustomNetwork(Classifier):
    """A subclass sets `kind`, and can be made again from its `settings`, which are JSON values."""

    first_token_only = False
    is_plain = False
    has_low_precision = False
    has_gradients = False
    read_words = truncation = None

    def __init__(
        self, model: Any, settings: dict[str, Any], tokenizer: Any = None, max_length: int = 0
    ) -> None:
        super().__init__(model, tokenizer, max_length)
        self.settings = settings
        self.may_pack = False

    @classmethod
    def from_settings(cls, settings: dict[str, Any], folder: Path) -> Self:
        """An untrained network, ready for the weights in `folder`."""
        raise NotImplementedError

    @classmethod
    def load(cls, settings: dict[str, Any], folder: Path) -> Self:
        with preserve_random_state():
            network = cls.from_settings(settings, folder)
        load_model(network.model, folder / WEIGHTS_FILE)
        return network.eval()

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        settings = self.settings | {NETWORK_KEY: self.kind}
        (folder / CONFIG_FILE).write_text(json.dumps(settings), "utf-8")
        self.save_parts(folder)
        # On a GPU, an LSTM's weights are views of one block, which safetensors refuses.
        save_model(self.model.cpu(), str(folder / WEIGHTS_FILE))

    @property
    def classes(self) -> list[str]:
        return self.settings["classes"]

    @property
    def device(self) -> torch.device:
        return next(chain(self.model.parameters(), self.model.buffers(), [torch.empty(0)])).device


class CustomNetworkOnBackbone(CustomNetwork):
    """Its constructor takes settings, a backbone and a tokenizer. It holds `model.backbone`."""

    @classmethod
    def from_settings(cls, settings: dict[str, Any], folder: Path) -> Self:
        config = read_config(folder / INNER_MODEL)
        backbone = AutoModel.from_config(config, trust_remote_code=False, dtype=torch.float32)
        make: Callable[..., Self] = cls
        return make(settings, backbone, read_tokenizer(folder / INNER_MODEL, config))

    def save_parts(self, folder: Path) -> None:
        """All but the backbone's weights, which are stored with the network's."""
        self.model.backbone.config.save_pretrained(folder / INNER_MODEL)
        self.tokenizer.save_pretrained(folder / INNER_MODEL)


def load_bare_backbone(
    folder: Path, families: Sequence[str], layers: int | None
) -> tuple[Any, Any]:
    """The pretrained model with no head, cut to its first `layers`, and its tokenizer."""
    config = read_config(folder)
    if config.model_type not in families:
        raise ModelError(f"it is a {config.model_type} model. Choose {', '.join(families)}.")
    for key in ("num_hidden_layers", "decoder_layers", "num_decoder_layers"):
        if layers and hasattr(config, key):
            setattr(config, key, min(getattr(config, key), layers))
    backbone, missing = read_weights(folder, AutoModel, config)
    if lacking := [key for key in missing if "pooler" not in key]:
        raise ModelError(f"its weights lack {lacking[0]}. Save the whole model again.")
    return backbone, read_tokenizer(folder, config)


def mean_rows(table: torch.Tensor, pieces: Sequence[Sequence[int]]) -> torch.Tensor:
    """The mean embedding of each list of token ids."""
    ids = torch.tensor([each for own in pieces for each in own], device=table.device)
    counts = ids.new_tensor(list(map(len, pieces)))
    return torch.nn.functional.embedding_bag(ids, table, counts.cumsum(0) - counts, mode="mean")


def run_layers(layers: Iterable[Any], states: torch.Tensor, visible: torch.Tensor) -> torch.Tensor:
    """Apply BERT layers. `visible` is (texts, queries or 1, keys): where each may attend."""
    bias = torch.where(visible, 0.0, torch.finfo(states.dtype).min)[:, None]
    for layer in layers:
        outputs = layer(states, attention_mask=bias)
        states = outputs[0] if isinstance(outputs, tuple) else outputs  # transformers 4, and 5
    return states
