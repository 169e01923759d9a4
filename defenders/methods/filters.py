"""Defences that only rewrite or split a text, and so can stand before any victim."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar

from textsiege.core.spans import MARKER
from textsiege.core.spelling import is_known, repairs_of
from textsiege.core.text import Text
from textsiege.defenders.base import Defender
from textsiege.defenders.methods.normalise import normalise

# What stands between two spaces, in its punctuation. An address or a number is no such word.
_WORD = re.compile(
    r"(?<!\S)([^\w\s@#/]*+)([A-Za-z]++(?:[^A-Za-z\s@/_][A-Za-z]++){0,5})(?=[^\w\s]*+(?!\S))"
)
_HALVES = re.compile(r"(?<!\S)([A-Za-z]++) (?=([A-Za-z]++)[^\w\s]*+(?!\S))")
_DOMAIN = re.compile(r"^www\.|\.(?:com|net|org|[a-z]{2})$")


@dataclass(frozen=True)
class Filter(Defender):
    stage: ClassVar[int]  # the lowest acts first

    def parts(self, text: Text) -> list[Text]:
        """What the victim is asked in place of the text."""
        if isinstance(text, str):
            return [self.rewritten(text)]
        return [(self.rewritten(text[0]), self.rewritten(text[1]))]

    def rewritten(self, text: str) -> str:
        raise NotImplementedError

    @property
    def changes_prediction(self) -> bool:
        return True


@dataclass(frozen=True)
class Normalise(Filter):
    """Undo look-alike letters, invisible characters, accents, leet, spacing and odd case."""

    stage = 0

    def rewritten(self, text: str) -> str:
        return normalise(text)


@dataclass(frozen=True)
class Spelling(Filter):
    """Repair English words that are one edit from a known one, and leave known words alone."""

    stage = 1

    def rewritten(self, text: str) -> str:
        text = _HALVES.sub(_joined_if_split, text)
        return _WORD.sub(lambda match: match[1] + _repaired(match[2]), text)


@dataclass(frozen=True)
class Windows(Filter):
    """For a detector: the highest score over the whole text and overlapping parts of it."""

    stage = 2
    note = "takes the highest of several scores, which adds false alarms at a fixed threshold"

    words: int = field(default=16, metadata={"min": 2})  # of a window. They overlap by half

    def parts(self, text: Text) -> list[Text]:
        if not isinstance(text, str) or MARKER.search(text):
            raise ValueError("windows cannot split a pair of texts, or one with markers")
        words = text.split()
        last = len(words) - self.words
        starts = [*range(0, last, self.words // 2), last] if last > 0 else []
        return [text, *(" ".join(words[start : start + self.words]) for start in starts)]


def filtered(filters: Iterable[Filter], text: Text) -> list[Text]:
    texts = [text]
    for each in sorted(filters, key=lambda each: each.stage):
        texts = [part for whole in texts for part in each.parts(whole)]
    return texts


def _joined_if_split(match: re.Match[str]) -> str:
    first, second = match.groups()
    is_split = not (is_known(first) and is_known(second)) and is_known(first + second)
    return first if is_split else match[0]


def _repaired(word: str) -> str:
    if _DOMAIN.search(word) and not is_known(word.replace(".", "")):
        return word
    pieces = re.split("([^A-Za-z])", word)
    is_compound = set(pieces[1::2]) <= {"-"} and all(map(is_known, pieces[::2]))
    if is_compound or "'" in word or not word.isascii():  # the dictionary has few contractions
        return word
    if repairs := " ".join(repairs_of(word)):
        if word.isupper():
            return repairs.upper()
        return repairs.capitalize() if word[0].isupper() else repairs
    return "".join(_repaired(each) if pieces[1:] and each.isalpha() else each for each in pieces)
