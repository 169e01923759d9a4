"""LOVE's mimics, which embed a word from its spelling: the paper's, its baselines, and n-grams."""

from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar
from zlib import crc32

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import normalize, relu
from torch.nn.utils.rnn import pack_sequence

from textsiege.core.spelling import repairs_of
from textsiege.victims.transformer.add_ons import SWITCHES, Mimic, normalised_spelling
from textsiege.victims.transformer.architectures import to_max_precision

KEY_WIDTH = 32
PADDING = -1
MIMIC_FILE = "mimic.safetensors"
BUCKETS = 2**16  # n-grams share them by a hash, so that an unseen one needs no row of its own
SIZES = (3, 4, 5)
# Below this cosine to its word, a typo's vector is likelier to mislead than its pieces are.
LEAST_AGREEMENT = 0.75
MAX_NGRAMS = 1_000_000
KVQ_ROWS = 100_000


def spellings(words: Sequence[str], tokenizer: Any, keeps_case: bool = False) -> list[list[int]]:
    """`[CLS] characters [SUB] subwords [SEP]`, where [SUB] is one id past the vocabulary."""
    read = [normalised_spelling(word, keeps_case) for word in words]
    # The space makes byte-level BPE split the word as it would inside a sentence.
    subwords = tokenizer([f" {word}" for word in read], add_special_tokens=False)["input_ids"]
    alphabet = sorted(set("".join(read)))
    characters = dict(zip(alphabet, tokenizer.convert_tokens_to_ids(alphabet), strict=True))
    start = tokenizer.cls_token_id
    middle = len(tokenizer)
    end = tokenizer.sep_token_id
    return [
        [start, *(characters[letter] for letter in word), middle, *pieces, end]
        for word, pieces in zip(read, subwords, strict=True)
    ]


class AttentionMimic(Mimic):
    """The paper's mimic: one layer with an attention by position, and one by content."""

    def __init__(self, symbols: int, width: int, row_length: float = 1.0) -> None:
        super().__init__(row_length)
        self.symbols = nn.Embedding(symbols, width, sparse=True)
        # PyTorch's default of 1 is noise that a few thousand updates cannot outgrow.
        nn.init.normal_(self.symbols.weight, std=0.02)
        self.local = nn.Linear(width, width)
        self.query = nn.Linear(width, KEY_WIDTH)
        self.key = nn.Linear(width, KEY_WIDTH)
        self.merge = nn.Sequential(
            nn.Linear(2 * width, width), nn.ReLU(), nn.LayerNorm(width), nn.Dropout(0.1)
        )

    def forward(self, spelled: Sequence[list[int]]) -> Tensor:
        """A unit vector for each spelling."""
        padded = np.full((len(spelled), max(map(len, spelled))), PADDING)
        for row, symbols in zip(padded, spelled, strict=True):
            row[: len(symbols)] = symbols
        ids = torch.from_numpy(padded).to(self.row_length.device)
        real = ids != PADDING
        inputs = self.symbols(ids.clamp_min(0)).to(self.local.weight.dtype)

        def attend(scores: Tensor) -> Tensor:
            return torch.where(real.unsqueeze(1), scores, -torch.inf).softmax(dim=-1) @ inputs

        width = inputs.shape[-1]
        positions = _sinusoids(ids.shape[1], width).to(inputs)
        by_position = relu(self.local(attend(positions @ positions.T / width**0.25)))
        affinity = relu(self.query(inputs)) @ relu(self.key(inputs)).transpose(1, 2)
        by_content = attend(affinity / KEY_WIDTH**0.25)
        hidden = inputs + self.merge(torch.cat([by_content, by_position], dim=-1))
        return normalize((hidden * real.unsqueeze(-1)).sum(dim=1), dim=-1)

    def units(self, words: Sequence[str], tokenizer: Any) -> Tensor:
        # In float64, the rounding that a word's batch causes is gone when it is cast back.
        wide_weights = {
            name: to_max_precision(weights)
            for name, weights in self.named_parameters()
            if weights is not self.symbols.weight
        }
        return functional_call(
            self.eval(), wide_weights, (spellings(words, tokenizer, self.keeps_case),)
        )


def _sinusoids(length: int, width: int) -> Tensor:
    angles = torch.arange(length).unsqueeze(1) / 10_000 ** (torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)[:, :width]


def ngrams(word: str, sizes: Sequence[int] = SIZES) -> list[str]:
    marked = f"<{word}>"
    return [marked[at : at + size] for size in sizes for at in range(len(marked) - size + 1)]


class NgramMimic(Mimic):
    """The sum of a vector for each character n-gram, of which a typo leaves most intact."""

    centre: Tensor  # of the backbone's unit rows, which is the answer to a word of unseen n-grams

    def __init__(self, buckets: int, width: int, row_length: float = 1.0) -> None:
        super().__init__(row_length)
        self.ngrams = nn.EmbeddingBag.from_pretrained(
            torch.zeros(buckets, width), freeze=False, mode="sum", sparse=True
        )
        self.register_buffer("centre", torch.ones(width))

    def forward(self, words: Sequence[str]) -> Tensor:
        """A vector for each word, of any length."""
        of_words = [ngrams(self.spelling(word)) for word in words]
        hashes = [crc32(each.encode(errors="surrogatepass")) for each in chain(*of_words)]
        buckets = self.centre.new_tensor(hashes, dtype=torch.long) % self.ngrams.num_embeddings
        counts = buckets.new_tensor(list(map(len, of_words)))
        sums = self.ngrams(buckets, counts.cumsum(0) - counts)
        return self.centre + sums / counts.clamp_min(1).sqrt().unsqueeze(1)

    def units(self, words: Sequence[str], tokenizer: Any) -> Tensor:
        return normalize(to_max_precision(self(words)))

    def reading(self, word: str) -> tuple[str, ...] | None:
        """A typo that it cannot place is left to the tokenizer."""
        reading = super().reading(word)
        if reading is not None or not self.only_typos:
            return reading
        typed, repaired = self.vectors([word.lower(), *repairs_of(word)], None)
        return None if torch.cosine_similarity(typed, repaired, dim=0) > LEAST_AGREEMENT else ()


class CleanMimic(Mimic):
    """A baseline that learns from clean words. It has a row for each `known` part of those."""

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
        return torch.tensor(sorted({_hash(part) for part, _ in counts.most_common(MAX_NGRAMS)}))

    def look_up(self, words: Sequence[str]) -> tuple[Tensor, Tensor]:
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
        return normalize(to_max_precision(self(words)))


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
        places, owners = self.look_up(words)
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
        places, owners = self.look_up(words)
        counts = owners.bincount(minlength=len(words)).clamp_min(1)
        return _sums(self.substrings(places), owners, len(words)) / counts[:, None]

    def loss(self, words: Sequence[str], targets: Tensor) -> Tensor:
        """Its gradient takes (prediction - target) / width from each of a word's rows."""
        counts = self.look_up(words)[1].bincount(minlength=len(words))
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
        places, owners = self.look_up(words)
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


_CLEAN = {"out.2.weight": Mimick, "substrings.weight": BagOfSubstrings, "hashed.weight": KvqFh}


def load_mimic(folder: Path) -> Mimic:
    """Its kind is told by the names of its weights."""
    weights = load_file(folder / MIMIC_FILE)
    switches = {name: weights.pop(name, None) is not None for name in SWITCHES}
    mimic: Mimic
    if "known" in weights:
        [table] = _CLEAN.keys() & weights.keys()
        mimic = _CLEAN[table](weights["known"], weights[table].shape[1])
    elif "ngrams.weight" in weights:
        mimic = NgramMimic(*weights["ngrams.weight"].shape)
    else:
        mimic = AttentionMimic(*weights["symbols.weight"].shape)
    mimic.load_state_dict(weights)
    vars(mimic).update(switches)
    return mimic.requires_grad_(False).eval()
