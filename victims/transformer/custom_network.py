"""A model that is a module of ours, and is stored whole, beside its `settings`."""

from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModel

from textsiege.core.text import Text
from textsiege.victims.errors import ModelError
from textsiege.victims.transformer.classifier import Classifier
from textsiege.victims.transformer.loading import (
    INNER_MODEL,
    read_config,
    read_tokenizer,
    read_weights,
)

NETWORK_KEY = "textsiege_network"  # in its config.json


class OwnModel(Classifier):
    network: ClassVar[str]
    settings: dict[str, Any]

    @classmethod
    def rebuilt(cls, settings: dict[str, Any], folder: Path) -> Self:
        """Ready for the stored weights."""
        raise NotImplementedError

    @property
    def classes(self) -> list[str]:
        return self.settings["classes"]

    @property
    def device(self) -> torch.device:
        tensors = chain(self.model.parameters(), self.model.buffers(), [torch.empty(0)])
        return next(tensors).device

    @property
    def read_words(self) -> None:
        return None

    @property
    def reach(self) -> None:
        return None

    def gains(self, text: Text, others: Any, label: int) -> np.ndarray:
        raise NotImplementedError("this network's gradient is not followed")


def finite(scores: Tensor) -> np.ndarray:
    if not np.isfinite(values := scores.cpu().double().numpy()).all():
        raise FloatingPointError("the model gave logits that are not finite")
    return values


def bare_backbone(folder: Path, families: Sequence[str], layers: int | None) -> tuple[Any, Any]:
    """The pretrained model, cut to its first `layers`, and its tokenizer."""
    config = read_config(folder)
    if config.model_type not in families:
        raise ModelError(f"it is a {config.model_type} model. Choose {', '.join(families)}.")
    for key in ("num_hidden_layers", "decoder_layers", "num_decoder_layers"):
        if layers and hasattr(config, key):
            setattr(config, key, min(getattr(config, key), layers))
    backbone, missing = read_weights(folder, AutoModel, config=config)
    if lacking := [key for key in missing if "pooler" not in key]:
        raise ModelError(f"its weights lack {lacking[0]}. Save the whole model again.")
    return backbone, read_tokenizer(folder, config)


class OwnModelOnBackbone(OwnModel):
    """It is made from its settings, a backbone and a tokenizer, and holds `model.backbone`."""

    @classmethod
    def rebuilt(cls, settings: dict[str, Any], folder: Path) -> Self:
        config = read_config(folder / INNER_MODEL)
        backbone = AutoModel.from_config(config, trust_remote_code=False, dtype=torch.float32)
        make: Callable[..., Self] = cls
        return make(settings, backbone, read_tokenizer(folder / INNER_MODEL, config))

    def save_parts(self, folder: Path) -> None:
        """All but the backbone's weights, which are stored with the network's."""
        self.model.backbone.config.save_pretrained(folder / INNER_MODEL)
        self.tokenizer.save_pretrained(folder / INNER_MODEL)


def piece_ids(tokenizer: Any, names: Sequence[str]) -> list[list[int]]:
    """As inside a sentence. A name with no piece is unknown."""
    found = tokenizer([f" {name}" for name in names], add_special_tokens=False, verbose=False)
    return [ids or [tokenizer.unk_token_id] for ids in found["input_ids"]]


def mean_rows(table: torch.Tensor, pieces: Sequence[Sequence[int]]) -> torch.Tensor:
    ids = torch.tensor([each for own in pieces for each in own], device=table.device)
    counts = ids.new_tensor(list(map(len, pieces)))
    return torch.nn.functional.embedding_bag(ids, table, counts.cumsum(0) - counts, mode="mean")
