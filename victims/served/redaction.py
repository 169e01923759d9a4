"""Take keys out of what a server says."""

import json
import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any
from urllib.parse import quote, unquote, urlsplit

HIDDEN = "[hidden]"
PIECE = 8  # a reply may be cut or wrapped, so this many characters of a key are hidden too
SHORTEST_URL_SECRET = 4


class Redactor:
    """`public` has the words that are published anyway, and that an answer may need."""

    def __init__(self, secrets: Iterable[str], public: Iterable[str]) -> None:
        words = " ".join(public).casefold()
        spellings = (spelling for secret in secrets for spelling in _spellings(secret))
        pieces = {
            spelling[start : start + PIECE]
            for spelling in spellings
            for start in range(max(1, len(spelling) - PIECE + 1))
        }
        hidden = sorted((each for each in pieces if each.casefold() not in words), key=len)
        alternatives = "|".join(map(re.escape, reversed(hidden)))
        self._pattern = re.compile(f"(?=({alternatives}))", re.IGNORECASE) if hidden else None

    def __call__(self, value: Any) -> Any:
        """A text or any JSON value, without the secrets."""
        if self._pattern is None:
            return value
        if isinstance(value, dict):
            return {self(key): self(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self, value))
        if not isinstance(value, str):
            return value
        covered = {at for found in self._pattern.finditer(value) for at in range(*found.span(1))}
        runs = groupby(enumerate(value), key=lambda each: each[0] in covered)
        return "".join(HIDDEN if hides else "".join(c for _, c in run) for hides, run in runs)


def secrets_in(url: str) -> list[str]:
    """Any part of a path or a query may be a key, whatever it is called."""
    parts = urlsplit(url)
    pieces = re.split("[/?&;=]", f"{parts.path}?{parts.query}")
    return [piece for piece in pieces if len(piece) >= SHORTEST_URL_SECRET]


def _spellings(secret: str) -> set[str]:
    escaped = json.dumps(secret)[1:-1].replace("/", "\\/")
    return {secret, escaped, quote(secret, safe=""), unquote(secret)}
