"""What DNE, ASCC and SAFER share: a table of synonyms, as words and as embeddings to mix."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from textsiege.defenders.base import PATH, Artifact, Defender

if TYPE_CHECKING:
    from torch import Tensor

    from textsiege.victims.transformer.classifier import Classifier

SYNONYMS_FILE = "synonym_table.json"
MAX_CORNERS = 50


class Hull(NamedTuple):
    """The convex hull of each token: itself, and then the tokens that it may be mixed with."""

    corners: np.ndarray
    hops: np.ndarray  # from the token to each corner, and -1 in an empty slot

    def of(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """The corners and hops of a batch's tokens, without the slots that none of them fills."""
        import torch

        corners, hops = self.on_host(ids)
        return torch.from_numpy(corners).to(ids), torch.from_numpy(hops).to(ids)

    def on_host(self, ids: Tensor) -> tuple[np.ndarray, np.ndarray]:
        rows = ids.cpu().numpy()
        hops = self.hops[rows]
        filled = int((hops >= 0).sum(axis=-1).max())
        return self.corners[rows][..., :filled], hops[..., :filled]


def mixture_delta(weights: Tensor, corners: Tensor, table: Tensor) -> Tensor:
    """The delta that moves each token's embedding to the mixture of its corners."""
    import torch

    shares = torch.cat([weights[..., :1] - 1, weights[..., 1:]], dim=-1).flatten(0, -2)
    if shares.requires_grad and not table.requires_grad:
        table = table.detach().requires_grad_()  # or PyTorch 2.4 takes a path with no gradients
    moves = torch.nn.functional.embedding_bag(
        corners.flatten(0, -2), table, mode="sum", per_sample_weights=shares
    )
    return moves.unflatten(0, corners.shape[:-1])


class Synonyms:
    def __init__(self, table: Mapping[str, Sequence[str]], tokenizer: Any) -> None:
        self.table = table
        self._tokenizer = tokenizer
        self.hull = cache(self._hull)
        self.nearest = cache(self._nearest)

    @classmethod
    def load(cls, folder: Path, tokenizer: Any) -> Synonyms:
        return cls(json.loads((folder / SYNONYMS_FILE).read_bytes()), tokenizer)

    def save(self, folder: Path) -> None:
        (folder / SYNONYMS_FILE).write_text(json.dumps(self.table), "utf-8")

    @cached_property
    def links(self) -> dict[str, list[str]]:
        """The table, read in both directions."""
        linked = {word: dict.fromkeys(others) for word, others in self.table.items()}
        for word, others in sorted(self.table.items()):
            for other in others:
                linked.setdefault(other, {})[word] = None
        return {word: list(others) for word, others in linked.items()}

    def _nearest(self, word: str, count: int) -> list[str]:
        """The word itself, and then the others in order of the links that lead to them."""
        reached = [word]
        for near in reached:  # which grows meanwhile
            reached += [other for other in self.links.get(near, ()) if other not in reached]
            if len(reached) >= count:
                break
        return reached[:count]

    def _hull(self, furthest: int) -> Hull:
        """The hull of each one-piece word: its one-piece synonyms up to `furthest` hops away."""
        from textsiege.victims.transformer.tokens import whole_words

        rows = whole_words(self._tokenizer)
        size = len(self._tokenizer)
        near = {
            rows[word]: [rows[other] for other in others if other in rows]
            for word, others in self.table.items()
            if word in rows
        }
        corners = np.arange(size).repeat(MAX_CORNERS).reshape(size, -1)
        hops = np.full(corners.shape, -1, dtype=np.int8)
        hops[:, 0] = 0
        for token in near:
            reached = {token: 0}
            for hop in range(1, furthest + 1):
                for known in list(reached):
                    for other in near.get(known, ()):
                        reached.setdefault(other, hop)
            count = min(len(reached), MAX_CORNERS)
            corners[token, :count] = list(reached)[:count]
            hops[token, :count] = list(reached.values())[:count]
        return Hull(corners, hops)


@dataclass(frozen=True)
class SynonymTable(Artifact):
    """Each word's nearest synonyms: from a file, or else from the attacks' own candidates."""

    file: str | None = field(metadata=PATH)
    count: int


@dataclass(frozen=True)
class SynonymDefender(Defender):
    synonyms: str | None = field(default=None, metadata=PATH)  # unset: the attacks' own
    max_synonyms: int = field(default=8, metadata={"min": 0})  # of each word

    def needs(self) -> SynonymTable:
        return SynonymTable(self.synonyms, self.max_synonyms)

    def prepare(self, classifier: Classifier, needed: Path | None) -> Classifier:

        assert needed is not None
        classifier.synonyms = Synonyms.load(needed, classifier.tokenizer)
        return classifier


def synonyms_of(classifier: Classifier) -> Synonyms:
    if classifier.synonyms is None:
        raise ValueError("the model's folder has lost its table of synonyms")
    return classifier.synonyms
