"""A relation from how often the training data has it for this head, and for this tail."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from torch import nn

from textsiege.core.text import Text
from textsiege.defenders.model.relations.triples import Pair
from textsiege.victims.transformer.custom_network import OwnModel

SMOOTHING = 0.1


class CountModel(OwnModel):
    network = "counts"

    def __init__(self, settings: dict[str, Any]) -> None:
        super().__init__(nn.Module(), None, 0)
        self.settings = settings
        self._counts = defaultdict[tuple[int, str], Counter[int]](Counter)  # by role and key
        for head, relation, tail in settings["triples"]:
            self._counts[0, head][relation] += 1
            self._counts[1, tail][relation] += 1

    @classmethod
    def rebuilt(cls, settings: dict[str, Any], folder: Path) -> Self:
        return cls(settings)

    def logits(self, texts: Sequence[Text], seen: Any = None) -> np.ndarray:
        self.passes += len(texts)
        counts = np.full((len(texts), 2, len(self.classes)), SMOOTHING)
        for own, text in zip(counts, texts, strict=True):
            for role, key in enumerate(Pair.of(text).keys):
                for relation, count in self._counts.get((role, key), {}).items():
                    own[role, relation] += count
        return np.log(counts).sum(axis=1)[:, self.columns or slice(None)]
