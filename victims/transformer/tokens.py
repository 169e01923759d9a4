"""Tokenisation: from texts to padded batches of token ids."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from textsiege.core.text import Text, fields_of

PART_CHARACTERS = 1_000_000
MAX_WORDS = 50_000  # in one tokenizer's word cache
MAX_WORD_CHARACTERS = 40  # a text without spaces is one new "word" at each edit
_ENCODING_METHODS = (
    "__call__",
    "_call_one",
    "batch_encode_plus",
    "_batch_encode_plus",
    "_encode_plus",
)

# For each tokenizer: the settings that its cache is valid for, and the cache, if it can have one.
_word_caches: WeakKeyDictionary[Any, tuple[Any, dict[str, list[int]] | None]] = WeakKeyDictionary()

Reading = Callable[[str], tuple[str, ...] | None]  # a `Mimic.reading`


class Tokens(NamedTuple):
    """All that a model sees of one text."""

    ids: list[int]
    segments: list[int]
    spelled: tuple[tuple[int, str], ...] = ()  # (position, word), for a mimic to embed
    given: tuple[tuple[int, int], ...] = ()  # (position, row of the vectors that replace tokens)
    noise_seed: tuple[int, ...] = ()  # for a randomised defender
    firsts: tuple[int, ...] = ()  # positions that are scored, such as each word's first piece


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
    if rows := ids_from_word_cache(tokenizer, texts, max_length):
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


def ids_from_word_cache(
    tokenizer: Any, texts: Sequence[Any], max_length: int
) -> list[list[int]] | None:
    """The tokenizer's ids, joined from cached words, or None if that would not be exact.

    A search's texts differ in a few words, and BERT's tokenizer reads nothing across a space.
    """
    if not (getattr(tokenizer, "is_fast", False) and all(isinstance(text, str) for text in texts)):
        return None
    pieces = _word_cache(tokenizer, max_length)
    if pieces is None:
        return None
    split = [text.split(" ") for text in texts]
    if new := list(set(chain.from_iterable(split)).difference(pieces)):
        if max(map(len, new)) > MAX_WORD_CHARACTERS:
            return None
        options = {"return_attention_mask": False, "return_token_type_ids": False}
        found = tokenizer(new, truncation=True, max_length=max_length, **options)["input_ids"]
        pieces.update(zip(new, (ids[1:-1] for ids in found), strict=True))
    first, last = tokenizer.cls_token_id, tokenizer.sep_token_id
    return [
        [first, *islice(chain.from_iterable(map(pieces.__getitem__, words)), max_length - 2), last]
        for words in split
    ]


def _word_cache(tokenizer: Any, max_length: int) -> dict[str, list[int]] | None:
    backend = tokenizer.backend_tokenizer
    added = [token.content for token in backend.get_added_tokens_decoder().values()]
    settings = max_length, added, tokenizer.truncation_side, tokenizer.split_special_tokens
    valid_for, pieces = _word_caches.get(tokenizer, (None, None))
    if valid_for != settings or len(pieces or ()) > MAX_WORDS:
        pieces = {} if _reads_word_by_word(tokenizer, added, max_length) else None
        _word_caches[tokenizer] = settings, pieces
    return pieces


def _reads_word_by_word(tokenizer: Any, added: list[str], max_length: int) -> bool:
    from tokenizers import models, normalizers, pre_tokenizers  # type: ignore[import-untyped]
    from transformers import PreTrainedTokenizerFast

    backend = tokenizer.backend_tokenizer
    if not (
        isinstance(backend.normalizer, normalizers.BertNormalizer)
        and isinstance(backend.pre_tokenizer, pre_tokenizers.BertPreTokenizer)
        and isinstance(backend.model, models.WordPiece)
        and all(
            getattr(type(tokenizer), name, None) is getattr(PreTrainedTokenizerFast, name, None)
            for name in _ENCODING_METHODS
        )
    ):
        return False
    trial = tokenizer("a", truncation=True, max_length=max_length, return_token_type_ids=True)
    return (
        tokenizer.truncation_side == "right"
        # An added token can span words. One in Chinese does once the normaliser has spaced it.
        and all(token.isascii() and token.split() == [token] for token in added)
        and trial["input_ids"][::2] == [tokenizer.cls_token_id, tokenizer.sep_token_id]
        and trial["token_type_ids"] == [0, 0, 0]
    )


class _Position(NamedTuple):
    id: int
    segment: int
    field: int | None  # which text of a pair; None for a special token
    spelling: str | None = None


def tokenise_whole_words(
    tokenizer: Any, texts: Sequence[Text], max_length: int, reading: Reading = lambda word: None
) -> list[Tokens]:
    """Merge each word that a mimic embeds into one position, and only then truncate."""
    encodings = tokenizer(list(texts), verbose=False).encodings
    rows = []
    for text, encoding in zip(texts, encodings, strict=True):
        fields = fields_of(text)
        positions = _truncate(_merge_pieces(tokenizer, fields, encoding, reading), max_length)
        ids = [position.id for position in positions]
        segments = [position.segment for position in positions]
        spelled = tuple(
            (index, position.spelling)
            for index, position in enumerate(positions)
            if position.spelling
        )
        rows.append(Tokens(ids, segments, spelled))
    return rows


def _merge_pieces(
    tokenizer: Any, fields: tuple[str, ...], encoding: Any, reading: Reading
) -> list[_Position]:
    ids = encoding.ids
    segments = encoding.type_ids
    offsets = encoding.offsets
    owners = list(zip(encoding.sequence_ids, encoding.word_ids, strict=True))
    unknown = tokenizer.unk_token_id
    unknown_text = tokenizer.unk_token
    positions = []
    for (field, _), group in groupby(range(len(ids)), key=owners.__getitem__):
        pieces = list(group)
        first = pieces[0]
        last = pieces[-1]
        word = ""
        if field is not None and (first != last or ids[first] == unknown):
            word = fields[field][offsets[first][0] : offsets[last][1]].strip()
        parts = reading(word) if word and word != unknown_text else ()
        if parts is None:
            positions.append(_Position(unknown, segments[first], field, word.lower()))
        elif parts:
            split = chain.from_iterable(piece_ids(tokenizer, parts))
            positions += [_Position(piece, segments[first], field) for piece in split]
        else:
            positions += [_Position(ids[piece], segments[piece], field) for piece in pieces]
    return positions


def _truncate(positions: list[_Position], max_length: int) -> list[_Position]:
    """Drop words from the end of the longer text, and keep every special token."""
    if len(positions) <= max_length:
        return positions
    by_field = [
        [index for index, position in enumerate(positions) if position.field == field]
        for field in (0, 1)
    ]
    dropped = {max(by_field, key=len).pop() for _ in range(len(positions) - max_length)}
    return [position for index, position in enumerate(positions) if index not in dropped]


def whole_words(tokenizer: Any, keeps_case: bool = False) -> dict[str, int]:
    """Each word that the tokenizer keeps in one piece, and its row. By default, in lower case."""
    ids = sorted(set(tokenizer.get_vocab().values()) - set(tokenizer.all_special_ids))
    surfaces = [text.strip() for text in tokenizer.batch_decode([[token] for token in ids])]
    in_sentence = tokenizer([f" {word}" for word in surfaces], add_special_tokens=False)
    words: dict[str, int] = {}
    for token, word, pieces in zip(ids, surfaces, in_sentence["input_ids"], strict=True):
        # A cased vocabulary can hold a word several times; the lower-case row is preferred.
        whole = pieces == [token] and any(map(str.isalpha, word))
        if whole and keeps_case:
            words[word] = token
        elif whole and (word.islower() or word.lower() not in words):
            words[word.lower()] = token
    return words


def piece_ids(tokenizer: Any, words: Sequence[str]) -> list[list[int]]:
    """Each word's pieces. The space makes byte-level BPE split it as inside a sentence."""
    found = tokenizer([f" {word}" for word in words], add_special_tokens=False, verbose=False)
    return [ids or [tokenizer.unk_token_id] for ids in found["input_ids"]]
