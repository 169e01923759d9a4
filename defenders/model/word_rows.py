"""A sentence's words as tokens, with each one's first piece, and in windows if it is long."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Any
from weakref import WeakKeyDictionary

from textsiege.core.entities import words_in
from textsiege.victims.transformer.tokens import Tokens

MAX_REMEMBERED = 100_000


class _Reader:
    def __init__(self, tokenizer: Any) -> None:
        whole = tokenizer("a", return_special_tokens_mask=True)
        ids, is_special = whole["input_ids"], whole["special_tokens_mask"]
        self.opening = ids[: is_special.index(0)]
        self.closing = ids[len(ids) - is_special[::-1].index(0) :]
        self.pieces: dict[str, list[int]] = {}


_readers: WeakKeyDictionary[Any, _Reader] = WeakKeyDictionary()


def word_rows(tokenizer: Any, sentences: Sequence[str], whole_words: bool = False) -> list[Tokens]:
    """Nothing is cut. With `whole_words`, a word of several pieces takes one spelled position."""
    if tokenizer not in _readers or len(_readers[tokenizer].pieces) > MAX_REMEMBERED:
        _readers[tokenizer] = _Reader(tokenizer)
    reader = _readers[tokenizer]
    unknown = [tokenizer.unk_token_id]
    split = list(map(words_in, sentences))
    if new := list(set(chain.from_iterable(split)).difference(reader.pieces)):
        # The space makes byte-level BPE split the word as it would inside a sentence.
        found = tokenizer([f" {word}" for word in new], add_special_tokens=False, verbose=False)
        reader.pieces.update(zip(new, (ids or unknown for ids in found["input_ids"]), strict=True))
    rows = []
    for words in split:
        pieces = [reader.pieces[word] for word in words]
        if whole_words:
            pieces = [unknown if ids[1:] else ids for ids in pieces]
        firsts = tuple(accumulate(map(len, pieces), initial=len(reader.opening)))[:-1]
        spelled = [
            (first, word)
            for first, word, ids in zip(firsts, words, pieces, strict=True)
            if whole_words and ids == unknown and word != tokenizer.unk_token
        ]
        ids = [*reader.opening, *chain.from_iterable(pieces), *reader.closing]
        rows.append(Tokens(ids, [0] * len(ids), tuple(spelled), firsts=firsts))
    return rows


def windows(row: Tokens, tokenizer: Any, max_length: int) -> list[Tokens]:
    """Parts that overlap by half. Each word is in the `firsts` of the one that it is deepest in."""
    if len(row.ids) <= max_length:
        return [row]
    opening, closing = _readers[tokenizer].opening, _readers[tokenizer].closing
    room = max_length - len(opening) - len(closing)
    bounds = [*row.firsts, len(row.ids) - len(closing)]
    parts = []
    first = owned = 0  # words
    while owned < len(row.firsts):
        last = max(first + 1, bisect_right(bounds, bounds[first] + room) - 1)
        following = max(first + 1, min(last, bisect_left(bounds, bounds[first] + room // 2)))
        given_up = last if last == len(row.firsts) else (following + last + 1) // 2
        start, stop = bounds[first], min(bounds[last], bounds[first] + room)
        shift = len(opening) - start
        ids = [*opening, *row.ids[start:stop], *closing]
        spelled = tuple((at + shift, word) for at, word in row.spelled if start <= at < stop)
        firsts = tuple(at + shift for at in row.firsts[owned:given_up])
        parts.append(Tokens(ids, [0] * len(ids), spelled, firsts=firsts))
        first, owned = following, max(owned, given_up)
    return [part for part in parts if part.firsts]
