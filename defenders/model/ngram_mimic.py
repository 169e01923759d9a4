"""A mimic that adds up a vector for each character n-gram, of which a typo leaves most intact."""

from collections.abc import Sequence
from itertools import chain
from typing import Any
from zlib import crc32

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from textsiege.victims.transformer.add_ons import Mimic
from textsiege.victims.transformer.architectures import widened

BUCKETS = 2**16  # n-grams share them by a hash, so that an unseen one needs no row of its own
SIZES = (3, 4, 5)


def ngrams(word: str, sizes: Sequence[int] = SIZES) -> list[str]:
    marked = f"<{word}>"
    return [marked[at : at + size] for size in sizes for at in range(len(marked) - size + 1)]


class NgramMimic(Mimic):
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
        return normalize(widened(self(words)))
