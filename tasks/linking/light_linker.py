"""The lightweight linker (Chen, Varoquaux and Suchanek, 2021), which aligns words by attention."""

import math
import random
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, dropout, relu
from torch.nn.utils.rnn import pack_padded_sequence, pack_sequence, pad_packed_sequence

from textsiege.core.text import Text
from textsiege.tasks.linking.candidates import CandidateGenerator
from textsiege.tasks.linking.knowledge import Query
from textsiege.tasks.linking.rankers import TextCandidate, TrainedRanker
from textsiege.victims.transformer.batching import to_finite_array
from textsiege.victims.transformer.custom_network import CustomNetwork, mean_rows
from textsiege.victims.transformer.tokens import Tokens, piece_ids

LETTER_WIDTH, LETTER_STATES = 128, 64
KERNELS, FILTERS = (1, 2, 3), 32
CONTEXT_STATES, HIDDEN = 32, 64
DROPOUT = 0.1

Side = tuple[Tensor, Tensor]  # some texts' word vectors, padded with zeros, and which are real
MAX_WORDS, MAX_CONTEXT_WORDS, MAX_LETTERS = 20, 100, 25
UNKNOWN = 0
UNKNOWN_SHARE = 0.1  # of the words in training, so that their shared vector is learnt
PAIRS_AT_ONCE = 512


def aligned(side: Side, other: Side) -> Tensor:
    """For each word, the mixture of the other side's words that it attends to."""
    scores = (side[0] @ other[0].mT).masked_fill(~other[1][:, None], -torch.inf)
    return scores.softmax(dim=-1) @ other[0]


class AlignmentNetwork(nn.Module):
    def __init__(self, words: int, letters: int, width: int, extras: Sequence[str]) -> None:
        super().__init__()
        self.words = nn.Embedding(words, width)
        self.letters = nn.Embedding(letters, LETTER_WIDTH)
        self.spelling = nn.LSTM(LETTER_WIDTH, LETTER_STATES, bidirectional=True)
        joined = 4 * (width + 2 * LETTER_STATES)
        self.filters = nn.ModuleList(nn.Conv1d(joined, FILTERS, size) for size in KERNELS)
        self.hidden = nn.Linear(2 * len(KERNELS) * FILTERS + len(extras), HIDDEN)
        self.score = nn.Linear(HIDDEN, 1)
        readers = range(2 if "context" in extras else 0)  # of the name, and of the sentence
        self.readers = nn.ModuleList(
            nn.GRU(width, CONTEXT_STATES, batch_first=True, bidirectional=True) for _ in readers
        )

    def get_input_embeddings(self) -> nn.Module:
        return self.words

    def vectors(self, rows: Tensor, spellings: list[list[int]]) -> Tensor:
        letters = self.letters(rows.new_tensor([letter for word in spellings for letter in word]))
        packed = pack_sequence([*letters.split(list(map(len, spellings)))], enforce_sorted=False)
        return torch.cat([self.words(rows), *self.spelling(packed)[1][0]], dim=1)

    def forward(self, mentions: Side, names: Side, extras: list[Tensor]) -> Tensor:
        features = [self._features(mentions, names), self._features(names, mentions)]
        joined = torch.cat([*features, *(each[:, None] for each in extras)], dim=1)
        return self.score(self._dropout(relu(self.hidden(self._dropout(joined)))))

    def _dropout(self, values: Tensor) -> Tensor:
        return dropout(values, DROPOUT, self.training)

    def _features(self, side: Side, other: Side) -> Tensor:
        """A text is padded to the widest kernel, and no further padding counts."""
        (own, is_real), mixed = side, aligned(side, other)
        compared = torch.cat([own, mixed, own * mixed, (own - mixed).abs()], dim=-1)
        compared = compared * is_real[..., None]
        lengths = is_real.sum(dim=1, keepdim=True)
        pooled = []
        for size, kernel in zip(KERNELS, self.filters, strict=True):
            found = self._dropout(relu(kernel(compared.mT)))
            starts = torch.arange(found.shape[-1], device=own.device)
            pooled.append((found * (starts <= (lengths - size).clamp_min(0))[:, None]).amax(dim=-1))
        return torch.cat(pooled, dim=1)

    def context_fit(self, names: Side, sentences: Side) -> Tensor:
        """The cosine of each name to what it attends to in its sentence."""

        def read(reader: nn.Module, vectors: Tensor, is_real: Tensor) -> Any:
            return reader(pack_padded_sequence(vectors, is_real.sum(dim=1).cpu(), True, False))

        name = torch.cat([*read(self.readers[0], *names)[1]], dim=1)[:, None]
        packed, _ = read(self.readers[1], *sentences)
        states, _ = pad_packed_sequence(packed, True, total_length=sentences[0].shape[1])
        return cosine_similarity(name, aligned((name, name), (states, sentences[1])), dim=-1)[:, 0]


class LightLinker(TrainedRanker, CustomNetwork):
    kind = "light-linker"

    def __init__(self, settings: dict[str, Any], generator: CandidateGenerator) -> None:
        sizes = len(settings["words"]) + 1, len(settings["alphabet"]) + 1, settings["width"]
        super().__init__(AlignmentNetwork(*sizes, settings["extras"]), settings)
        self.generator = generator
        self._rows = {word: row for row, word in enumerate(settings["words"], 1)}
        self._letters = {letter: row for row, letter in enumerate(settings["alphabet"], 1)}

    @classmethod
    def for_data(
        cls,
        settings: dict[str, Any],
        generator: CandidateGenerator,
        texts: Sequence[Text],
        backbone: Any,
        tokenizer: Any,
    ) -> Self:
        """Each word's vector starts as the mean of its pieces' in the backbone."""
        sources = [name for names in generator.knowledge.entries.values() for name in names]
        read = 2 if "context" in settings["extras"] else 1
        sources += [str(part) for text in texts for part in Query.of(text)[:read]]
        words = sorted({word for source in sources for word in source.lower().split()})
        table = backbone.get_input_embeddings().weight.detach()
        alphabet = "".join(sorted(set("".join(words))))
        known = {"words": words, "alphabet": alphabet, "width": table.shape[1]}
        linker = cls(settings | known, generator)
        pieces = [[tokenizer.unk_token_id], *piece_ids(tokenizer, words)]
        linker.table.data.copy_(mean_rows(table, pieces))
        return linker

    @classmethod
    def from_settings(cls, settings: dict[str, Any], folder: Path) -> Self:
        return cls(settings, CandidateGenerator.load(folder))

    def read(self, texts: Sequence[Text]) -> list[Tokens]:
        """Only their lengths count, since the names are drawn anew for each batch."""
        return [Tokens([0] * len(Query.of(text).mention.split()), []) for text in texts]

    def training_batch(
        self, rows: Sequence[Tokens], texts: Sequence[Text], labels: Sequence[str]
    ) -> list[TextCandidate]:
        return self.training_pairs(texts, labels)

    @torch.no_grad()
    def scores(self, pairs: list[TextCandidate]) -> np.ndarray:
        starts = range(0, len(pairs), PAIRS_AT_ONCE)
        return np.concatenate(
            [to_finite_array(self(pairs[at : at + PAIRS_AT_ONCE]))[:, 0] for at in starts]
        )

    def forward(self, batch: Any, delta: Tensor | None = None) -> Tensor:
        queries = [Query.of(text) for text, _ in batch]
        mentions = [_words(query.mention, MAX_WORDS) for query in queries]
        names = [_words(candidate.name, MAX_WORDS) for _, candidate in batch]
        distinct = list(dict.fromkeys(word for words in mentions + names for word in words))
        spellings = [
            [self._letters.get(letter, UNKNOWN) for letter in word[:MAX_LETTERS]]
            for word in distinct
        ]
        vectors = self.model.vectors(self._rows_of(distinct), spellings)
        sides = [_side(texts, distinct, vectors) for texts in (mentions, names)]
        extras = []
        if "prior" in self.settings["extras"]:
            extras.append(vectors.new_tensor([math.log(each.uses or 1) for _, each in batch]))
        if "context" in self.settings["extras"]:
            sentences = [_words(query.context, MAX_CONTEXT_WORDS) for query in queries]
            distinct = list(dict.fromkeys(word for words in names + sentences for word in words))
            rows = self.model.words(self._rows_of(distinct))
            in_context = (_side(texts, distinct, rows) for texts in (names, sentences))
            extras.append(self.model.context_fit(*in_context))
        if "coherence" in self.settings["extras"]:
            answers = (each.answer for _, each in batch)
            extras.append(vectors.new_tensor(list(map(self._coherence, queries, answers))))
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
