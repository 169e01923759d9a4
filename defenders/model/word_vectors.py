"""Three ways to give a word one vector, by which LOVE's mimic is judged."""

import random
from collections.abc import Callable, Sequence

import numpy as np
import torch

from textsiege.core.typos import typo
from textsiege.victims.transformer.add_ons import Mimic
from textsiege.victims.transformer.classifier import Classifier
from textsiege.victims.transformer.tokens import whole_words

AT_ONCE = 512
MIN_TYPO_LETTERS = 4

Embed = Callable[[Sequence[str]], np.ndarray]


def embedders(backbone: Classifier, mimic: Mimic) -> dict[str, Embed]:
    """The three ways, by name. `LOVE` takes a word's row if it has one, or else the mimic's."""
    tokenizer = backbone.tokenizer
    table = backbone.table.detach().cpu().numpy()
    rows = whole_words(tokenizer)

    def pieces(words: Sequence[str]) -> np.ndarray:
        ids = tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
        unknown = [tokenizer.unk_token_id]
        return np.stack([table[word_ids or unknown].mean(axis=0) for word_ids in ids])

    def spelled(words: Sequence[str]) -> np.ndarray:
        parts = (words[start : start + AT_ONCE] for start in range(0, len(words), AT_ONCE))
        return torch.cat([mimic.vectors(part, tokenizer) for part in parts]).cpu().numpy()

    def as_read(words: Sequence[str]) -> np.ndarray:
        whole = np.array([word in rows for word in words])
        return np.where(whole[:, None], pieces(words), spelled(words))

    return {"Mean of pieces": pieces, "Mimic alone": spelled, "LOVE": as_read}


def misspellings(vocabulary: Sequence[str], count: int) -> dict[str, int]:
    """Typos that are no word of the vocabulary, each with the number of its original."""
    rng = random.Random(1)  # the mimic's training draws from seed 0
    known = set(vocabulary)
    long = [number for number, word in enumerate(vocabulary) if len(word) >= MIN_TYPO_LETTERS]
    chosen = rng.sample(long, min(count, len(long)))
    mistyped = {typo(vocabulary[number], rng): number for number in chosen}
    return {word: number for word, number in mistyped.items() if word not in known}
