"""A model that gives each sentence a `Tagged`, in place of a row of logits."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from torch import Tensor

from textsiege.core.entities import Tagged
from textsiege.core.text import Text
from textsiege.defenders.model.batching import scored_once
from textsiege.defenders.model.classifier import Classifier
from textsiege.defenders.model.tokens import Tokens

NETWORK_KEY = "textsiege_network"  # in the config.json of a network that is not transformers'


class Tagger(Classifier):
    emits_tags: ClassVar[bool] = True

    @property
    def read_words(self) -> None:
        return None

    def logits(
        self, texts: Sequence[Text], seen: dict[bytes, np.ndarray] | None = None
    ) -> np.ndarray:
        self.passes += len(texts)
        if self.training:
            self.eval()
        return scored_once(self.read(texts), self.tagged, seen)

    def tagged(self, rows: list[Tokens]) -> list[Tagged]:
        raise NotImplementedError

    def gains(self, text: Text, others: Sequence[Text], label: int) -> np.ndarray:
        raise NotImplementedError("a tagger's gradient is not followed")


class OwnTagger(Tagger):
    """Its `model` is a module of ours, which is stored whole, beside its `settings`."""

    network: ClassVar[str]
    settings: dict[str, Any]

    @property
    def classes(self) -> list[str]:
        return self.settings["types"]

    @classmethod
    def rebuilt(cls, settings: dict[str, Any], folder: Path) -> Self:
        """Ready for the stored weights."""
        raise NotImplementedError

    def save_parts(self, folder: Path) -> None:
        """Write what else `rebuilt` reads."""


def finite(scores: Tensor) -> np.ndarray:
    if not np.isfinite(values := scores.cpu().double().numpy()).all():
        raise FloatingPointError("the model gave logits that are not finite")
    return values
