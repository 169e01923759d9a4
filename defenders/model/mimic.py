"""A mimic: any spelling in, a vector in the backbone's embedding space out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

MAX_CHARACTERS = 48  # a longer word is read up to here
MAX_CACHED_WORDS = 100_000
KEEPS_CASE = "keeps_case"


def as_read(word: str, keeps_case: bool) -> str:
    return (word if keeps_case else word.lower())[:MAX_CHARACTERS]


class Mimic(nn.Module):
    row_length: Tensor

    def __init__(self, row_length: float) -> None:
        super().__init__()
        self.register_buffer("row_length", torch.tensor(row_length))
        self.keeps_case = False  # as for a cased tagger, to which a capital says much
        self._cache: dict[str, Tensor] = {}

    def spelling(self, word: str) -> str:
        return as_read(word, self.keeps_case)

    def units(self, words: Sequence[str], tokenizer: Any) -> Tensor:
        """A unit vector for each word, with dropout off. It must not depend on the other words."""
        raise NotImplementedError

    def vectors(self, words: Sequence[str], tokenizer: Any) -> Tensor:
        """Embeddings as long as the backbone's rows."""
        if len(self._cache) > MAX_CACHED_WORDS:
            self._cache.clear()
        new = sorted(set(words) - self._cache.keys())
        if new:
            with torch.no_grad():
                units = self.units(new, tokenizer)
            embeddings = (units * self.row_length).to(self.row_length)
            self._cache.update(zip(new, embeddings.cpu(), strict=True))
        return torch.stack([self._cache[word] for word in words]).to(self.row_length)

    @property
    def remembered(self) -> tuple[list[str], Tensor] | None:
        """The cached words and their vectors, for a resumed training to take over.

        If they were computed again, one value in millions could differ.
        """
        return (list(self._cache), torch.stack([*self._cache.values()])) if self._cache else None

    def remember(self, words: list[str], vectors: Tensor) -> None:
        self._cache = dict(zip(words, vectors, strict=True))

    def save(self, path: Path) -> None:
        save_file(
            self.state_dict() | ({KEEPS_CASE: torch.ones(1)} if self.keeps_case else {}), path
        )
