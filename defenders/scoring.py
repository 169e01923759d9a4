"""A victim made of any function from texts to scores."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch

from .base import Defender
from .classifier import Classifier
from .reading import Text

TEXTS_AT_ONCE = 256
SMALLEST_PROBABILITY = 1e-300


class ContractError(ValueError):
    """A plug-in's answer has the wrong form."""


def checked_scores(answer: Any, texts: int, classes: int | None = None) -> np.ndarray:
    if isinstance(answer, torch.Tensor):
        answer = answer.detach().cpu().double()
    wanted = (
        f"one row for each text and one column for each class: ({texts}, {classes or 'classes'})"
    )
    try:
        scores = np.array(answer, dtype=float)
    except (TypeError, ValueError) as error:
        given = f"a {type(answer).__name__} that is no table of numbers"
        raise ContractError(f"it gave {given}. Give {wanted}") from error
    if scores.ndim != 2 or len(scores) != texts or scores.shape[1] != (classes or scores.shape[1]):
        given = "None" if answer is None else f"scores of shape {scores.shape}"
        raise ContractError(f"it gave {given}. Give {wanted}")
    # The logarithm of a probability of 0 is a fair score.
    if not np.isfinite(scores.max(axis=1)).all():
        raise FloatingPointError("it gave scores that are not finite")
    return np.where(np.isneginf(scores), np.log(SMALLEST_PROBABILITY), scores)


def answerable(function: Callable[[list[Text]], Any], texts: Sequence[Text]) -> list[Text]:
    """The texts that it scores without an error. With none, the fault is its own, and is raised."""
    kept = []
    for text in texts:
        with suppress(Exception):
            checked_scores(function([text]), 1)
            kept.append(text)
    if not kept:
        checked_scores(function(list(texts)), len(texts))
        checked_scores(function([texts[0]]), 1)
    return kept


class FunctionVictim:
    """Whether the scores are probabilities or logits is settled once, on `probes`."""

    read_words: int | None = None

    def __init__(
        self,
        function: Callable[[list[Text]], Any],
        probes: Sequence[Text],
        classes: int | None = None,
        columns: list[int] | None = None,
    ) -> None:
        self._function, self._columns = function, columns
        self.probes = answerable(function, probes)
        scores = checked_scores(function(list(self.probes)), len(self.probes), classes)
        self.classes = scores.shape[1]
        # Loose enough for probabilities that were rounded.
        self._probabilities = scores.min() >= 0 and np.abs(scores.sum(axis=1) - 1).max() < 0.11

    def logits(
        self, texts: Sequence[Text], seen: dict[bytes, np.ndarray] | None = None
    ) -> np.ndarray:
        seen = {} if seen is None else seen
        keys = [hashlib.blake2b(repr(text).encode(), digest_size=16).digest() for text in texts]
        new = list({k: text for k, text in zip(keys, texts, strict=True) if k not in seen}.items())
        for start in range(0, len(new), TEXTS_AT_ONCE):
            own_keys, own_texts = zip(*new[start : start + TEXTS_AT_ONCE], strict=True)
            seen.update(zip(own_keys, self._logits(list(own_texts)), strict=True))
        return np.stack([seen[key] for key in keys])

    def _logits(self, texts: list[Text]) -> np.ndarray:
        count = len(texts)  # the function may change its list
        scores = checked_scores(self._function(texts), count, self.classes)
        if self._probabilities:
            scores = np.log(scores.clip(SMALLEST_PROBABILITY))
        return scores if self._columns is None else scores[:, self._columns]


class DefendedVictim(FunctionVictim):
    """A classifier behind a defender's `predict`."""

    def __init__(self, defender: Defender, classifier: Classifier, probes: Sequence[Text]) -> None:
        self.passes = 0  # texts that the classifier was given
        classes = classifier.model.config.num_labels

        def model(texts: Sequence[Text]) -> np.ndarray:
            if isinstance(texts, str):
                raise ContractError("`model` was given one text. Give it a list of texts")
            self.passes += len(texts := list(texts))
            return classifier.logits(texts) if texts else np.empty((0, classes))

        super().__init__(lambda texts: defender.predict(texts, model), probes, classes)


def unsteadiness(victim: FunctionVictim) -> str | None:
    """`random` if its scores change when asked again, and `batch` if they do with their company."""

    def differ(first: np.ndarray, second: np.ndarray) -> bool:
        first, second = (each - each.max(axis=1, keepdims=True) for each in (first, second))
        return not np.allclose(np.exp(first), np.exp(second), rtol=1e-2, atol=1e-6)

    texts = victim.probes
    together = victim.logits(texts)
    if any(differ(together, victim.logits(texts)) for _ in range(2)):
        return "random"
    alone = np.concatenate([victim.logits([text]) for text in texts])
    reversed_ = victim.logits(texts[::-1])[::-1]
    return "batch" if differ(together, alone) or differ(together, reversed_) else None
