"""A model that is a module of ours, and is stored whole, beside its `settings`."""

from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from textsiege.core.text import Text
from textsiege.defenders.model.classifier import Classifier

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
