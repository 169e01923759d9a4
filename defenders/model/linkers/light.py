"""The lightweight linker: its vocabulary, its batches and its three extras."""

import math
import random
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from textsiege.core.knowledge import Query
from textsiege.core.text import Text
from textsiege.defenders.model.linkers.alignment import KERNELS, AlignmentNetwork, Side
from textsiege.defenders.model.linkers.base import TrainedRanker, Trial
from textsiege.defenders.model.linkers.candidates import Generator
from textsiege.victims.transformer.custom_network import OwnModel, finite, mean_rows, piece_ids
from textsiege.victims.transformer.tokens import Tokens

MOST_WORDS, MOST_CONTEXT_WORDS, MOST_LETTERS = 20, 100, 25
UNKNOWN = 0
UNKNOWN_SHARE = 0.1  # of the words in training, so that their shared vector is learnt
TRIALS_AT_ONCE = 512


class LightLinker(TrainedRanker, OwnModel):
    network = "light-linker"

    def __init__(self, settings: dict[str, Any], generator: Generator) -> None:
        sizes = len(settings["words"]) + 1, len(settings["alphabet"]) + 1, settings["width"]
        super().__init__(AlignmentNetwork(*sizes, settings["extras"]), None, 0)
        self.settings = settings
        self.generator = generator
        self.may_pack = False
        self._rows = {word: row for row, word in enumerate(settings["words"], 1)}
        self._letters = {letter: row for row, letter in enumerate(settings["alphabet"], 1)}

    @classmethod
    def for_data(
        cls,
        settings: dict[str, Any],
        generator: Generator,
        texts: Sequence[Text],
        backbone: Any,
        tokenizer: Any,
    ) -> Self:
        """Each word's vector starts as the mean of its pieces' in the backbone."""
        sources = [name for names in generator.knowledge.entries.values() for name in names]
        sources += [
            str(part)
            for text in texts
            for part in Query.of(text)[: 1 + ("context" in settings["extras"])]
        ]
        words = sorted({word for source in sources for word in source.lower().split()})
        table = backbone.get_input_embeddings().weight.detach()
        known = {
            "words": words,
            "alphabet": "".join(sorted(set("".join(words)))),
            "width": table.shape[1],
        }
        linker = cls(settings | known, generator)
        linker.table.data.copy_(
            mean_rows(table, [[tokenizer.unk_token_id], *piece_ids(tokenizer, words)])
        )
        return linker

    @classmethod
    def rebuilt(cls, settings: dict[str, Any], folder: Path) -> Self:
        return cls(settings, Generator.load(folder))

    def read(self, texts: Sequence[Text]) -> list[Tokens]:
        """Only their lengths count, since the names are drawn anew for each batch."""
        return [Tokens([0] * len(Query.of(text).mention.split()), []) for text in texts]

    def training_batch(
        self, rows: Sequence[Tokens], texts: Sequence[Text], labels: Sequence[str]
    ) -> list[Trial]:
        return self.training_trials(texts, labels)

    @torch.no_grad()
    def scores(self, trials: list[Trial]) -> np.ndarray:
        starts = range(0, len(trials), TRIALS_AT_ONCE)
        return np.concatenate(
            [finite(self(trials[at : at + TRIALS_AT_ONCE]))[:, 0] for at in starts]
        )

    def forward(
        self, batch: Any, delta: Tensor | None = None, prefix: Tensor | None = None
    ) -> Tensor:
        queries = [Query.of(text) for text, _ in batch]
        mentions = [_words(query.mention, MOST_WORDS) for query in queries]
        names = [_words(candidate.name, MOST_WORDS) for _, candidate in batch]
        distinct = list(dict.fromkeys(word for words in mentions + names for word in words))
        spellings = [
            [self._letters.get(letter, UNKNOWN) for letter in word[:MOST_LETTERS]]
            for word in distinct
        ]
        vectors = self.model.vectors(self._rows_of(distinct), spellings)
        sides = [_side(texts, distinct, vectors) for texts in (mentions, names)]
        extras = []
        if "prior" in self.settings["extras"]:
            extras.append(vectors.new_tensor([math.log(each.uses or 1) for _, each in batch]))
        if "context" in self.settings["extras"]:
            sentences = [_words(query.context, MOST_CONTEXT_WORDS) for query in queries]
            distinct = list(dict.fromkeys(word for words in names + sentences for word in words))
            rows = self.model.words(self._rows_of(distinct))
            extras.append(
                self.model.context_fit(
                    *(_side(texts, distinct, rows) for texts in (names, sentences))
                )
            )
        if "coherence" in self.settings["extras"]:
            pairs = zip(queries, batch, strict=True)
            extras.append(
                vectors.new_tensor(
                    [self._coherence(query, each.answer) for query, (_, each) in pairs]
                )
            )
        return self.model(*sides, extras)

    def _rows_of(self, words: list[str]) -> Tensor:
        hidden = UNKNOWN_SHARE * self.training
        rows = [
            UNKNOWN if hidden and random.random() < hidden else self._rows.get(word, UNKNOWN)
            for word in words
        ]
        return torch.tensor(rows, device=self.device)

    def _coherence(self, query: Query, answer: str) -> float:
        """Its mean cosine to the first candidates of the document's nearest other mentions."""
        firsts = [own[0].answer for own in self.generator.candidates(query.neighbours) if own]
        units, usual = self._entry_units
        cosines = [units.get(answer, usual) @ units.get(first, usual) for first in firsts]
        return float(np.mean(cosines)) if cosines else 0.0

    @cached_property
    def _entry_units(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Each entry's unit vector, and the mean's, which stands in for a missing one."""
        vectors = self.generator.knowledge.vectors
        rows = np.array([*vectors.values(), np.mean([*vectors.values()], axis=0)])
        units = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)
        return dict(zip(vectors, units, strict=False)), units[-1]


def _words(text: str, most: int) -> list[str]:
    return text.lower().split()[:most] or ["?"]


def _side(texts: list[list[str]], distinct: list[str], vectors: Tensor) -> Side:
    numbers = {word: number for number, word in enumerate(distinct)}
    longest = max(*KERNELS, *map(len, texts))
    padded = [[numbers[word] for word in words] + [-1] * (longest - len(words)) for words in texts]
    places = torch.tensor(padded, device=vectors.device)
    return vectors[places] * (places >= 0)[..., None], places >= 0
