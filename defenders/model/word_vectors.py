"""Three ways to give a word one vector, by which LOVE's mimic is judged."""

import random
from collections.abc import Callable, Sequence

import numpy as np
import torch

from textsiege.core.typos import typo

from .classifier import Classifier
from .mimic import Mimic
from .vocabulary import whole_words

AT_ONCE = 512
MIN_TYPO_LETTERS = 4

Embed = Callable[[Sequence[str]], np.ndarray]


def embedders(backbone: Classifier, mimic: Mimic) -> dict[str, Embed]:
    """`LOVE` is what the classifier reads: a word's own row if it has one, or else the mimic."""
    tokenizer, table = backbone.tokenizer, backbone.table.detach().cpu().numpy()
    rows = whole_words(tokenizer)

    def pieces(words: Sequence[str]) -> np.ndarray:
        ids = tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
        return np.stack([table[own or [tokenizer.unk_token_id]].mean(axis=0) for own in ids])

    def spelled(words: Sequence[str]) -> np.ndarray:
        parts = (words[start : start + AT_ONCE] for start in range(0, len(words), AT_ONCE))
        return torch.cat([mimic.vectors(part, tokenizer) for part in parts]).cpu().numpy()

    def as_read(words: Sequence[str]) -> np.ndarray:
        whole = np.array([word in rows for word in words])
        return np.where(whole[:, None], pieces(words), spelled(words))

    return {"Mean of pieces": pieces, "Mimic alone": spelled, "LOVE": as_read}


def misspellings(vocabulary: Sequence[str], count: int) -> dict[str, int]:
    """Typos that are no word of the vocabulary, each with the number of its original."""
    rng, known = random.Random(1), set(vocabulary)  # the mimic's training draws from seed 0
    long = [n for n, word in enumerate(vocabulary) if len(word) >= MIN_TYPO_LETTERS]
    mistyped = {typo(vocabulary[n], rng): n for n in rng.sample(long, min(count, len(long)))}
    return {word: n for word, n in mistyped.items() if word not in known}
