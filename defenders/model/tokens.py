"""From texts to padded batches of token ids."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from textsiege.core.text import Text
from textsiege.defenders.model.word_pieces import ids_by_word

PART_CHARACTERS = 1_000_000


class Tokens(NamedTuple):
    """All that a model sees of one text."""

    ids: list[int]
    segments: list[int]
    spelled: tuple[tuple[int, str], ...] = ()  # (position, word), for a mimic to embed
    # Of one draw of a randomised defender:
    given: tuple[tuple[int, int], ...] = ()  # (position, row of the vectors that come with it)
    noise_seed: tuple[int, ...] = ()
    firsts: tuple[int, ...] = ()  # for a tagger: the position of each word's first piece


@dataclass(frozen=True)
class Batch:
    ids: Tensor
    segments: Tensor
    mask: Tensor
    spelled: list[tuple[int, int, str]]  # (row, position, word)
    firsts: Sequence[tuple[int, ...]] = ()  # of each row
    word_counts: Sequence[int] = ()  # of each sentence, which may take several rows


def in_parts(texts: Sequence[Text]) -> Iterator[Sequence[Text]]:
    """Split texts into parts, as a tokenizer holds about 50 bytes a character, truncated or not."""
    start = 0
    size = 0
    for end, text in enumerate(texts, 1):
        size += len(text) if isinstance(text, str) else sum(map(len, text))
        if size >= PART_CHARACTERS or end == len(texts):
            yield texts[start:end]
            start = end
            size = 0


def tokenise(tokenizer: Any, texts: Sequence[Text], max_length: int) -> list[Tokens]:
    if rows := ids_by_word(tokenizer, texts, max_length):
        return [Tokens(ids, [0] * len(ids)) for ids in rows]
    encoded = tokenizer(
        list(texts),
        truncation=True,
        max_length=max_length,
        return_token_type_ids=True,
        return_attention_mask=False,
    )
    return [
        # GPT-2 adds no token of its own, and a search may delete a text's only word.
        Tokens(ids, segments) if ids else Tokens([tokenizer.eos_token_id or 0], [0])
        for ids, segments in zip(encoded["input_ids"], encoded["token_type_ids"], strict=True)
    ]


def collate(rows: Sequence[Tokens], pad_id: int, device: torch.device) -> Batch:
    """Pad on the right, where RoBERTa's positions are the same from ids and from embeddings."""
    shape = (len(rows), max(len(row.ids) for row in rows))
    ids = np.full(shape, pad_id, dtype=np.int64)
    segments = np.zeros(shape, dtype=np.int64)
    mask = np.zeros(shape, dtype=np.int64)
    for index, row in enumerate(rows):
        ids[index, : len(row.ids)] = row.ids
        segments[index, : len(row.ids)] = row.segments
        mask[index, : len(row.ids)] = 1
    return Batch(
        torch.from_numpy(ids).to(device),
        torch.from_numpy(segments).to(device),
        torch.from_numpy(mask).to(device),
        [(index, *spelled) for index, row in enumerate(rows) for spelled in row.spelled],
        [row.firsts for row in rows],
        [len(row.firsts) for row in rows],
    )
