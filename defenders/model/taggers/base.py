"""A model that gives each sentence a `Tagged`, in place of a row of logits."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from textsiege.core.entities import Tagged
from textsiege.core.text import Text
from textsiege.victims.transformer.batching import scored_once
from textsiege.victims.transformer.classifier import Classifier
from textsiege.victims.transformer.tokens import Tokens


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
