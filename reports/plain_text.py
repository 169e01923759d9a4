"""Users' text with nothing in it that a terminal or a viewer would obey."""

import re

# Controls other than the line feed, the marks that reorder a line, and halves of characters.
_UNPRINTABLE = re.compile(
    "[\0-\t\v-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))
