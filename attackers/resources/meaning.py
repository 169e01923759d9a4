"""The chance that people would say that word swaps keep a text's meaning.

It is a logistic model of the swaps' number and of their summed distance. `studies/fit_meaning.py`
fits it to people's ratings, and writes meaning.toml.
"""

import math
import re
import tomllib
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from rapidfuzz.distance import Levenshtein

if TYPE_CHECKING:
    from textsiege.attackers.resources.word_vectors import WordVectors

Pair = tuple[str, str]
Cosines = Callable[[Sequence[Pair]], list[float]]  # of each pair of words
Source = Literal["vectors", "encoder"]

SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
UNKNOWN_COSINE = 0.5  # of a word that has no vector, or that is added or deleted
SMALLEST_DISTANCE = 0.05
_WORD = re.compile(r"[\w'-]+")


def meaning_kept(pairs: Sequence[Pair], vectors: str | PathLike[str] | None = None) -> list[float]:
    """For each English (original, adversarial), the chance that people would call them the same.

    `vectors` is the path of the counter-fitted vectors, which make the estimate more accurate.
    """
    source: Source = "encoder" if vectors is None else "vectors"
    return chances(list(pairs), word_cosines(None if vectors is None else Path(vectors)), source)


def word_cosines(vectors: Path | None) -> Cosines:
    import numpy as np

    from textsiege.attackers.resources.helper_models import MeanEncoder
    from textsiege.attackers.resources.word_vectors import load_word_vectors
    from textsiege.victims.transformer.hub import find_model
    from textsiege.victims.transformer.packed import packed_states

    if vectors:
        return cosines_in(load_word_vectors(vectors))
    folder = find_model(SENTENCE_ENCODER, "the sentence encoder").folder
    encoder = MeanEncoder(folder, "cpu", packed_states)

    def cosines(swaps: Sequence[Pair]) -> list[float]:
        rows = np.stack(encoder.encode([word for swap in swaps for word in swap]))
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        return (rows[::2] * rows[1::2]).sum(axis=1).tolist()

    return cosines


def cosines_in(table: "WordVectors") -> Cosines:
    rows = table.rows
    return lambda swaps: [
        table.cosine(rows[old], rows[new]) if old in rows and new in rows else UNKNOWN_COSINE
        for old, new in swaps
    ]


def chances(pairs: Sequence[Pair], cosines: Cosines, source: Source) -> list[float]:
    bias, of_distance, of_count = _fitted()[source]
    return [
        1 / (1 + math.exp(-bias - of_distance * row[0] - of_count * row[1])) if row else 1.0
        for row in features(pairs, cosines)
    ]


def features(pairs: Sequence[Pair], cosines: Cosines) -> list[tuple[float, float] | None]:
    """The logarithms of the swaps' summed distance and of their number. None with no swap."""
    by_pair = [_swaps(*pair) for pair in pairs]
    whole = list({swap: None for swaps in by_pair for swap in swaps if all(swap)})
    known = dict(zip(whole, cosines(whole) if whole else (), strict=True))
    distances = (sum(1 - known.get(swap, UNKNOWN_COSINE) for swap in swaps) for swaps in by_pair)
    return [
        (math.log(distance + SMALLEST_DISTANCE), math.log(len(swaps))) if swaps else None
        for swaps, distance in zip(by_pair, distances, strict=True)
    ]


def _swaps(original: str, adversarial: str) -> list[Pair]:
    before, after = (_WORD.findall(text.lower()) for text in (original, adversarial))
    return [
        (
            "" if op.tag == "insert" else before[op.src_pos],
            "" if op.tag == "delete" else after[op.dest_pos],
        )
        for op in Levenshtein.editops(before, after)
    ]


@cache
def _fitted() -> dict[str, list[float]]:
    return tomllib.loads((files(__package__) / "meaning.toml").read_text("utf-8"))
