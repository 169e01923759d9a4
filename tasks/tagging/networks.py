"""The base class of taggers, and the transformer that tags each word at its first piece."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain, islice
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from textsiege.core.errors import ModelError
from textsiege.core.text import Text
from textsiege.tasks.tagging.entities import (
    Entities,
    Tagged,
    as_tags,
    entities_in,
    is_tag,
    split_tag,
    tagged_by,
    tags_for,
    words_in,
)
from textsiege.victims.transformer.add_ons import Mimic
from textsiege.victims.transformer.batching import ScoreCache, score_with_cache
from textsiege.victims.transformer.classifier import Classifier, TokenLevelClassifier, entropy
from textsiege.victims.transformer.outputs import class_names
from textsiege.victims.transformer.tokens import Batch, Tokens, piece_ids

MAX_CACHED = 100_000  # words


class Tagger(Classifier):
    """It gives each sentence a `Tagged`, in place of a row of logits."""

    emits_tags = True
    has_gradients = False
    read_words = None
    tags: list[str]

    @classmethod
    def output_names(cls, classes: Sequence[str], settings: Any) -> list[str]:
        return tags_for(classes)

    def targets(self, labels: Sequence[Entities], batch: Batch) -> Any:
        """The number of each word's tag, with the batch's sentences end to end."""
        numbers = {tag: number for number, tag in enumerate(self.tags)}
        return batch.ids.new_tensor([numbers[tag] for tag in _all_tags(labels, batch.word_counts)])

    def constant_loss(self, texts: Sequence[Text], labels: Sequence[Entities]) -> float:
        return entropy(_all_tags(labels, [len(words_in(str(text))) for text in texts]))

    def logits(self, texts: Sequence[Text], seen: ScoreCache | None = None) -> np.ndarray:
        self.passes += len(texts)
        if self.training:
            self.eval()
        return score_with_cache(self.read(texts), self.tag, seen)

    def tag(self, rows: list[Tokens]) -> list[Tagged]:
        raise NotImplementedError


class TransformerTagger(Tagger, TokenLevelClassifier):
    def __init__(self, model: Any, tokenizer: Any, max_length: int) -> None:
        super().__init__(model, tokenizer, max_length)
        self.tags = tag_names(model.config)

    @property
    def classes(self) -> list[str]:
        return sorted({split_tag(tag)[1] for tag in self.tags} - {""})

    def read(self, texts: Sequence[Text]) -> list[Tokens]:
        return word_rows(self.tokenizer, list(map(str, texts)), self.mimic)

    def batch(self, rows: Sequence[Tokens]) -> Batch:
        parts = [part for row in rows for part in windows(row, self.tokenizer, self.max_length)]
        return replace(super().batch(parts), word_counts=[len(row.firsts) for row in rows])

    def tag(self, rows: list[Tokens]) -> list[Tagged]:
        by_row = [windows(row, self.tokenizer, self.max_length) for row in rows]
        parts = [part for own in by_row for part in own]
        scores: dict[int, np.ndarray] = {}
        for numbers, logits in self.scored(parts):
            ends = np.cumsum([len(parts[number].firsts) for number in numbers])
            scores.update(zip(numbers, np.split(logits, ends[:-1]), strict=True))
        in_order = map(scores.__getitem__, range(len(parts)))
        sentences = (np.concatenate([*islice(in_order, len(own))]) for own in by_row)
        return [tagged_by(sentence, self.tags) for sentence in sentences]


def tag_names(config: Any) -> list[str]:
    """A tagger's outputs. Bare types, as in the IO scheme, are read as I-."""
    names = class_names(config)
    if any(name.startswith("LABEL_") for name in names) or "O" not in map(str.upper, names):
        raise ModelError(
            f"its outputs ({', '.join(names[:6])}) are not tags such as O, B-PER and I-PER. Name "
            "them as id2label in its config, or give a model that finds entities.",
            "outputs-are-not-tags",
        )
    return [name if is_tag(name) else f"I-{name}" for name in names]


def _all_tags(labels: Sequence[Entities], word_counts: Sequence[int]) -> list[str]:
    sentences = zip(map(entities_in, labels), word_counts, strict=True)
    return [tag for entities, words in sentences for tag in as_tags(entities, words)]


class _WordCache:
    def __init__(self, tokenizer: Any) -> None:
        whole = tokenizer("a", return_special_tokens_mask=True)
        ids, is_special = whole["input_ids"], whole["special_tokens_mask"]
        self.opening = ids[: is_special.index(0)]
        self.closing = ids[len(ids) - is_special[::-1].index(0) :]
        self.pieces: dict[str, list[int]] = {}


_word_caches: WeakKeyDictionary[Any, _WordCache] = WeakKeyDictionary()


def word_rows(tokenizer: Any, sentences: Sequence[str], mimic: Mimic | None = None) -> list[Tokens]:
    """Untruncated. A word that the `mimic` embeds takes one spelled position."""
    if tokenizer not in _word_caches or len(_word_caches[tokenizer].pieces) > MAX_CACHED:
        _word_caches[tokenizer] = _WordCache(tokenizer)
    cache = _word_caches[tokenizer]
    unknown = [tokenizer.unk_token_id]
    split = list(map(words_in, sentences))
    if new := list(set(chain.from_iterable(split)).difference(cache.pieces)):
        cache.pieces.update(zip(new, piece_ids(tokenizer, new), strict=True))
    rows = []
    for words in split:
        pieces = [cache.pieces[word] for word in words]
        if mimic:
            pairs = zip(words, pieces, strict=True)
            pieces = [
                unknown if ids[1:] and mimic.reading(word) is None else ids for word, ids in pairs
            ]
        firsts = tuple(accumulate(map(len, pieces), initial=len(cache.opening)))[:-1]
        spelled = [
            (first, word)
            for first, word, ids in zip(firsts, words, pieces, strict=True)
            if mimic and ids == unknown and word != tokenizer.unk_token
        ]
        ids = [*cache.opening, *chain.from_iterable(pieces), *cache.closing]
        rows.append(Tokens(ids, [0] * len(ids), tuple(spelled), firsts=firsts))
    return rows


def windows(row: Tokens, tokenizer: Any, max_length: int) -> list[Tokens]:
    """Windows that overlap by half. Each word is scored in the one where it has most context."""
    if len(row.ids) <= max_length:
        return [row]
    opening, closing = _word_caches[tokenizer].opening, _word_caches[tokenizer].closing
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
