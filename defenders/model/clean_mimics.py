"""LOVE's three baselines, which learn from clean words alone."""

from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pack_sequence

from textsiege.defenders.model.ngram_mimic import ngrams
from textsiege.victims.transformer.add_ons import Mimic
from textsiege.victims.transformer.architectures import widened

MOST_NGRAMS = 1_000_000
KVQ_ROWS = 100_000


class CleanMimic(Mimic):
    """It has a row for each of the `known` parts of the words that it was made for."""

    known: Tensor  # their hashes, in order

    def __init__(self, known: Tensor, width: int, row_length: float = 1.0) -> None:
        super().__init__(row_length)
        self.register_buffer("known", known)

    @staticmethod
    def parts(spelling: str) -> list[str]:
        raise NotImplementedError

    @classmethod
    def known_in(cls, spellings: Sequence[str]) -> Tensor:
        counts = Counter(part for spelling in spellings for part in cls.parts(spelling))
        return torch.tensor(sorted({_hash(part) for part, _ in counts.most_common(MOST_NGRAMS)}))

    def looked_up(self, words: Sequence[str]) -> tuple[Tensor, Tensor]:
        """The place in `known` of each known part of the words, and the number of its word."""
        parts = [
            (_hash(part), n)
            for n, word in enumerate(words)
            for part in self.parts(self.spelling(word))
        ]
        hashes, owners = self.known.new_tensor(parts).view(-1, 2).T.contiguous()
        places = torch.searchsorted(self.known, hashes).clamp_max(len(self.known) - 1)
        is_known = self.known[places] == hashes
        return places[is_known], owners[is_known]

    def optimiser(self, epochs: int) -> torch.optim.Optimizer:
        raise NotImplementedError

    def loss(self, words: Sequence[str], targets: Tensor) -> Tensor:
        return (self(words) - targets).square().sum(dim=1).mean()

    def units(self, words: Sequence[str], tokenizer: Any) -> Tensor:
        return normalize(widened(self(words)))


class Mimick(CleanMimic):
    """A BiLSTM over the characters (Pinter, Guthrie and Eisenstein, 2017)."""

    def __init__(self, known: Tensor, width: int, row_length: float = 1.0) -> None:
        super().__init__(known, width, row_length)
        self.width = width
        self.letters = nn.Embedding(len(known), 20)
        self.lstm = nn.LSTM(20, 50, bidirectional=True)
        self.out = nn.Sequential(nn.Linear(100, width), nn.Tanh(), nn.Linear(width, width))

    @staticmethod
    def parts(spelling: str) -> list[str]:
        return list(spelling)

    def forward(self, words: Sequence[str]) -> Tensor:
        places, owners = self.looked_up(words)
        present, lengths = owners.unique(return_counts=True)
        vectors = self.letters.weight.new_zeros(len(words), self.width)
        if not len(present):
            return vectors
        spelt = pack_sequence([*self.letters(places).split(lengths.tolist())], enforce_sorted=False)
        _, (finals, _) = self.lstm(spelt)
        return vectors.index_put((present,), self.out(torch.cat([*finals], dim=1)))

    def units(self, words: Sequence[str], tokenizer: Any) -> Tensor:
        # One at a time, so that no word's rounding depends on the others.
        return torch.cat([CleanMimic.units(self, [word], tokenizer) for word in words])

    def optimiser(self, epochs: int) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), lr=5e-3)


class BagOfSubstrings(CleanMimic):
    """The mean of a row for each 3- to 6-gram (Zhao, Mudgal and Liang, 2018)."""

    def __init__(self, known: Tensor, width: int, row_length: float = 1.0) -> None:
        super().__init__(known, width, row_length)
        self.substrings = nn.Embedding.from_pretrained(
            torch.zeros(len(known), width), freeze=False, sparse=True
        )

    @staticmethod
    def parts(spelling: str) -> list[str]:
        return ngrams(spelling, range(3, 7))

    def forward(self, words: Sequence[str]) -> Tensor:
        places, owners = self.looked_up(words)
        counts = owners.bincount(minlength=len(words)).clamp_min(1)
        return _sums(self.substrings(places), owners, len(words)) / counts[:, None]

    def loss(self, words: Sequence[str], targets: Tensor) -> Tensor:
        """Its gradient takes (prediction - target) / width from each of a word's rows."""
        counts = self.looked_up(words)[1].bincount(minlength=len(words))
        return ((self(words) - targets).square().mean(dim=1) * counts).sum() / 2

    def optimiser(self, epochs: int) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), lr=1)


class KvqFh(CleanMimic):
    """Attention over hashed 3- to 30-grams (Sasaki, Suzuki and Inui, 2019)."""

    PUBLISHED: ClassVar[tuple[float, int]] = 1e-4, 300  # the rate, and the epochs

    def __init__(self, known: Tensor, width: int, row_length: float = 1.0) -> None:
        super().__init__(known, width, row_length)
        self.hashed = nn.Embedding(KVQ_ROWS, width, sparse=True)
        nn.init.normal_(self.hashed.weight, std=0.01)

    @staticmethod
    def parts(spelling: str) -> list[str]:
        return ngrams(spelling, range(3, 31))

    def forward(self, words: Sequence[str]) -> Tensor:
        places, owners = self.looked_up(words)
        hashes = self.known[places]
        keys, values, queries = (self.hashed(hashes // KVQ_ROWS**n % KVQ_ROWS) for n in range(3))
        scores = keys.shape[1] ** 0.5 * _sums(queries, owners, len(words))[owners] * keys
        # A softmax over each word's n-grams, for every dimension apart.
        highest = scores.new_zeros(len(words), scores.shape[1])
        by_entry = owners[:, None].expand_as(scores)
        highest.scatter_reduce_(0, by_entry, scores.detach(), "amax", include_self=False)
        weights = (scores - highest[owners]).exp()
        totals = _sums(weights, owners, len(words)).clamp_min(1)  # which is 0 with no n-gram
        return _sums(weights * values, owners, len(words)) / totals

    def loss(self, words: Sequence[str], targets: Tensor) -> Tensor:
        return (normalize(self(words)) - targets).square().sum(dim=1).mean()

    def optimiser(self, epochs: int) -> torch.optim.Optimizer:
        rate, published_epochs = self.PUBLISHED
        return torch.optim.SparseAdam(self.parameters(), lr=rate * published_epochs / epochs)


def _hash(part: str) -> int:
    """The same in every process."""
    return int.from_bytes(blake2b(part.encode(errors="surrogatepass"), digest_size=7).digest())


def _sums(rows: Tensor, owners: Tensor, count: int) -> Tensor:
    return rows.new_zeros(count, rows.shape[1]).index_add(0, owners, rows)


CLEAN_MIMICS: dict[str, type[CleanMimic]] = {
    "mimick": Mimick,
    "bos": BagOfSubstrings,
    "kvq-fh": KvqFh,
}
