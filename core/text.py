"""Users' texts, and how to show them so that a terminal or a viewer obeys nothing in them."""

import hashlib
import re
from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import urlsplit

import regex

Text = str | tuple[str, str]  # one text, or a pair

# Controls other than the line feed, the marks that reorder a line, and halves of characters.
_UNPRINTABLE = re.compile(
    "[\0-\t\v-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
CHINESE = re.compile(r"[\u4e00-\u9fff]")
# In scripts with no spaces, such as Chinese and Thai, two letters make about one word.
UNSPACED_WORD = regex.compile(r"(?:(?=\p{L})[\p{Line_Break=ID}\p{Line_Break=SA}]){1,2}")
MAX_ORDINARY_CHARACTERS = 15_000  # IMDB's longest review has 13,704
CHINESE_WEIGHT = 20  # TextAttack segments such a text again for every candidate


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def without_folders(value: Any) -> Any:
    """A path on the author's machine as its last part, and any other value as it is."""
    if isinstance(value, list | tuple):
        return list(map(without_folders, value))
    if isinstance(value, dict):
        return {key: without_folders(item) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    path = PureWindowsPath(value)  # this flavour of path reads both kinds of slash
    return path.name if path.root and path.name else value


def origin_of(url: str) -> str:
    """A server's scheme, host and port. The rest may hold a key, and is never published."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def is_very_long(text: str) -> bool:
    """Whether a search that costs the square of the length would not end in good time."""
    return len(text) + (CHINESE_WEIGHT - 1) * len(CHINESE.findall(text)) > MAX_ORDINARY_CHARACTERS


def digest(item: object) -> bytes:
    """What to remember a text or its tokens by, since thousands of long ones fill the memory."""
    return hashlib.blake2b(repr(item).encode(), digest_size=16).digest()


def fields_of(text: Text) -> tuple[str, ...]:
    return (text,) if isinstance(text, str) else text


def field_of(text: Text, field: int) -> str:
    """One text of a pair, or the only one."""
    return text if isinstance(text, str) else text[field]


def with_field(text: Text, field: int, new: str) -> Text:
    if isinstance(text, str):
        return new
    return (text[0], new) if field else (new, text[1])
