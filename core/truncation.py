"""The part of a long text that survives truncation, found without tokenising the text."""

import json
import re
import string
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal
from weakref import WeakKeyDictionary

from textsiege.core.text import Text

SPARE_WORDS = 8  # the words at a cut may get other tokens than they have in the whole text
_TRIED_LETTERS = string.ascii_letters + string.digits + "éж好ᚠ"
# What the tokenizers made from SentencePiece replace: quotes, and runs of spaces.
_HARMLESS_PATTERNS = {"``", "''", " {2,}", r"\s{2,}|[\n\r\t]"}
_SPLITS_AT_SPACES: WeakKeyDictionary[Any, bool] = WeakKeyDictionary()


@dataclass(frozen=True)
class TruncationWindow:
    """A model reads at most this many words, and nothing beyond them changes its answer.

    A word is what stands between two spaces and has a letter or a digit.
    """

    words: int
    dropped: Literal["right", "left"] = "right"  # the end of a text that it does not read

    def span(self, text: str) -> tuple[int, int]:
        """Where the part that it may read starts and stops."""
        if len(text) > 2 * self.words:
            if self.dropped == "right":
                if found := _first_words(self.words).match(text):
                    return 0, found.end()
            elif found := _first_words(self.words).match(text[::-1]):
                return len(text) - found.end(), len(text)
        return 0, len(text)

    def part(self, text: str) -> str:
        return text[slice(*self.span(text))]

    def in_field(self, text: Text, field: int) -> "TruncationWindow":
        """The window in one text of a pair.

        An odd token goes to the longer of the two, so a cut must leave it the longer. The other
        has no more tokens than bytes.
        """
        if isinstance(text, str):
            return self
        other = unicodedata.normalize("NFKD", text[1 - field]).encode(errors="replace")
        return replace(self, words=max(self.words, len(other) + SPARE_WORDS))

    def cut(self, text: Text) -> Text:
        """A text or a pair that the model reads as it does the whole."""
        if isinstance(text, str):
            return self.part(text)
        first, second = (
            self.in_field(text, field).part(each) if len(each) > 2 * self.words else each
            for field, each in enumerate(text)
        )
        return first, second


def truncation_of(tokenizer: Any, max_length: int) -> TruncationWindow | None:
    """The window of a tokenizer of transformers, if each word is sure to take a token."""
    if tokenizer not in _SPLITS_AT_SPACES:
        _SPLITS_AT_SPACES[tokenizer] = _splits_at_spaces(tokenizer)
    if not _SPLITS_AT_SPACES[tokenizer]:
        return None
    return TruncationWindow(max_length + SPARE_WORDS, tokenizer.truncation_side)


def _splits_at_spaces(tokenizer: Any) -> bool:
    """Whether no token spans two words, and no letter is dropped for being unknown."""
    backend = getattr(tokenizer, "backend_tokenizer", None)
    if backend is None or any(len(added.split()) > 1 for added in tokenizer.get_added_vocab()):
        return False

    # A user's subclass may read any part of a text, such as its two ends.
    if not type(tokenizer).__module__.startswith("transformers."):
        return False

    # Step by step, since a call would change the truncation that the tokenizer is saved with.
    def words_read(text: str) -> int:
        text = backend.normalizer.normalize_str(text) if backend.normalizer else text
        pieces = (piece for piece, _ in backend.pre_tokenizer.pre_tokenize_str(text))
        return sum(bool(backend.model.tokenize(piece)) for piece in pieces)

    try:
        steps = filter(None, (backend.normalizer, backend.pre_tokenizer))
        if any(_may_delete_words(json.loads(step.__getstate__())) for step in steps):
            return False
        return all(words_read(f"{letter} {letter}") >= 2 for letter in _TRIED_LETTERS)
    except Exception:  # it lacks a step, or a token for unknown letters: the error has no class
        return False


def _may_delete_words(step: dict[str, Any]) -> bool:
    """Whether a step of `tokenizer.json` has a pattern of its own that may do so."""
    match step["type"]:
        case "Sequence":
            return any(map(_may_delete_words, step.get("normalizers") or step["pretokenizers"]))
        case "Replace":
            return not set(step["pattern"].values()) <= _HARMLESS_PATTERNS
        case "Split":
            return step["behavior"] == "Removed" or step["invert"]
        case other:
            return other == "CharDelimiterSplit"


@lru_cache(maxsize=64)
def _first_words(count: int) -> re.Pattern[str]:
    return re.compile(rf"(?:[\W_]*+[^\W_][^ ]*+ ){{{count}}}")
