"""Parse TOML that may have been pasted from a chat, a web page or a word processor."""

import re
import tomllib
from contextlib import suppress
from typing import Any

from textsiege.bench.text_files import CODE_FENCE

# Strings and comments are matched first, so that nothing inside them is changed.
_PART = re.compile(
    "|".join(
        [
            r'""".*?(?:"""|\Z)',
            r"'''.*?(?:'''|\Z)",
            r'"(?:[^"\\\n]|\\.)*+"?',
            r"'[^'\n]*'?",
            r"#[^\n]*",
            r'[\u201c\u201e](?P<in_curly_quotes>[^\u201c-\u201e"\n]*)[\u201c\u201d]',
            r"(?P<space>[^\S\n\t ]|\u200b)",
            r"(?P<boolean>\b(?:True|TRUE|False|FALSE)\b)",
            rf"(?P<fence>^{CODE_FENCE}$)",
        ]
    ),
    re.DOTALL | re.MULTILINE,
)


def parse_toml(text: str) -> dict[str, Any]:
    """Valid TOML is read as it is. Mending the rest keeps its lines, for the error's number."""
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(text)
    return tomllib.loads(_PART.sub(_mended, text))


def _mended(part: re.Match[str]) -> str:
    match part.lastgroup:
        case "in_curly_quotes":
            return f'"{part["in_curly_quotes"]}"'
        case "boolean":
            return part[0].lower()
        case "space" | "fence":
            return " "
    return part[0]
