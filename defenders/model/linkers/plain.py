"""The linkers that learn nothing but counts: trigrams, popularity and BM25."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import Any, Self

import numpy as np
from torch import nn

from textsiege.core.spans import unmarked
from textsiege.core.text import field_of
from textsiege.defenders.model.linkers.base import LinkingModel, Trial
from textsiege.defenders.model.linkers.candidates import DECIMALS, Generator
from textsiege.victims.transformer.custom_network import OwnModel

K1, B = 1.2, 0.75


class PlainLinker(LinkingModel, OwnModel):
    network = "plain-linker"

    def __init__(self, settings: dict[str, Any], generator: Generator) -> None:
        super().__init__(nn.Module(), None, 0)
        self.settings = settings
        self.generator = generator

    @classmethod
    def rebuilt(cls, settings: dict[str, Any], folder: Path) -> Self:
        return cls(settings, Generator.load(folder))

    def scores(self, trials: list[Trial]) -> np.ndarray:
        match self.settings["rule"]:
            case "trigram":  # use in training breaks only a tie
                return np.array(
                    [
                        each.cosine + each.uses / (1 + each.uses) / 10 ** (DECIMALS + 1)
                        for _, each in trials
                    ]
                )
            case "popularity":
                return np.log1p([each.uses for _, each in trials])
        by_text = groupby(trials, key=lambda trial: trial[0])
        return np.concatenate(
            [
                bm25(unmarked(field_of(text, 0))[0], [each.name for _, each in own])
                for text, own in by_text
            ]
        )


def bm25(sentence: str, documents: Sequence[str]) -> list[float]:
    """The candidates are the documents, and the sentence's distinct words the query."""
    query = set(_words(sentence))
    bags = [Counter(_words(document)) for document in documents]
    holding = Counter(word for bag in bags for word in bag)
    usual = fmean(bag.total() for bag in bags) or 1

    def weight(word: str, bag: Counter[str]) -> float:
        rarity = math.log(1 + (len(bags) - holding[word] + 0.5) / (holding[word] + 0.5))
        return rarity * bag[word] * (K1 + 1) / (bag[word] + K1 * (1 - B + B * bag.total() / usual))

    return [math.fsum(weight(word, bag) for word in query & bag.keys()) for bag in bags]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())
