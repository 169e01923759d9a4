"""A search costs the square of a text's length, so of a very long text it sees only the start."""

import re
from dataclasses import replace
from itertools import islice

from textsiege.attackers.adapter.text import CHINESE
from textsiege.attackers.base import Target

MAX_WHOLE_CHARACTERS = 15_000  # IMDB's longest review has 13,704
CHINESE_WEIGHT = 20  # TextAttack segments such a text again for every candidate
_WORD = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+")


def windowed(target: Target, read_words: int | None) -> Target:
    """The target, with a very long text cut to twice the words that the victim can read.

    With that many to spare, no edit brings the rest into view.
    """

    def start(text: str) -> str:
        if read_words is None or _weight(text) <= MAX_WHOLE_CHARACTERS:
            return text
        last = next(islice(_WORD.finditer(text), 2 * read_words - 1, None), None)
        return text[: last.end()] if last else text

    if isinstance(target.text, str):
        return replace(target, text=start(target.text))
    return replace(target, text=(start(target.text[0]), start(target.text[1])))


def _weight(text: str) -> int:
    return len(text) + (CHINESE_WEIGHT - 1) * len(CHINESE.findall(text))
