"""The words that edits of characters are counted in: what lies between spaces, or Chinese words."""

import re
from collections.abc import Sequence
from functools import lru_cache

from textsiege.core.text import CHINESE

Span = tuple[int, int]


def is_unspaced(text: str) -> bool:
    """Whether it is written in Chinese. A text that only quotes some is not."""
    return not text.isascii() and len(CHINESE.findall(text)) > len(text.split())


def word_spans(text: str) -> Sequence[Span]:
    if is_unspaced(text):
        return _segmented(text)
    return [word.span() for word in re.finditer(r"\S+", text)]


@lru_cache(maxsize=256)  # a search asks about its text for every candidate
def _segmented(text: str) -> tuple[Span, ...]:
    import jieba

    return tuple((start, stop) for word, start, stop in jieba.tokenize(text) if word.strip())


def split_words(text: str) -> list[str]:
    return [text[start:stop] for start, stop in word_spans(text)]
