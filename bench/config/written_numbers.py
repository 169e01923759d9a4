"""Numbers that were written as text."""

import re
import unicodedata

_NUMBER = re.compile(r"[+-]?(?:[0-9]+[.,]?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
MAX_CHARACTERS = 100


def number_in(text: str) -> int | float | None:
    """The number that the text stands for. None if there is none, or two, as in "1,000"."""
    text = unicodedata.normalize("NFKC", text).strip().replace("\N{MINUS SIGN}", "-")
    if len(text) > MAX_CHARACTERS or not _NUMBER.fullmatch(text):
        return None
    if _THOUSANDS_OR_DECIMAL.fullmatch(text):
        return None
    return int(text) if text.lstrip("+-").isdigit() else float(text.replace(",", "."))
