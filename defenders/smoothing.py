"""Defenders that predict from many random copies of a text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from .base import Defender, Step

if TYPE_CHECKING:
    from .classifier import Classifier
    from .reading import Text

_AT_INFERENCE = {"min": 1, "inference": True}  # a change to these trains nothing again


@dataclass(frozen=True)
class Smoothed(Defender):
    """`draws` and `rule` are the deployed rule. A search sees the mean of `search_draws`."""

    randomised: ClassVar[bool] = True

    draws: int = field(default=100, metadata=_AT_INFERENCE)
    rule: Literal["vote", "mean"] = field(default="vote", metadata={"inference": True})
    search_draws: int = field(default=20, metadata=_AT_INFERENCE)

    def draw(self, words: list[str], chances: np.ndarray, mask: str) -> list[str]:
        """One copy, from a uniform random number for each word."""
        raise NotImplementedError

    def copies(self, text: Text, count: int, seed: int, mask: str) -> list[Text]:
        """Under one seed, a word's random numbers depend only on its place."""
        if not isinstance(text, str):
            fields = (self.copies(each, count, seed + n, mask) for n, each in enumerate(text))
            return list(zip(*fields, strict=True))
        words = text.split()
        chances = np.random.default_rng(seed).random((len(words), count)).T
        return [" ".join(self.draw(words, own, mask)) for own in chances]

    def train_step(self, step: Step) -> None:
        seeds = np.random.randint(2**31, size=len(step.texts)).tolist()
        step.on(self._once_each(step.texts, seeds, step.classifier)).loss().backward()

    def for_validation(self, texts: Sequence[Text], classifier: Classifier) -> Sequence[Text]:
        return self._once_each(texts, range(len(texts)), classifier)

    @property
    def changes_prediction(self) -> bool:
        return True

    def _once_each(
        self, texts: Sequence[Text], seeds: Sequence[int], model: Classifier
    ) -> list[Text]:
        mask = model.tokenizer.mask_token
        return [self.copies(t, 1, seed, mask)[0] for t, seed in zip(texts, seeds, strict=True)]
