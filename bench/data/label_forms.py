"""Which ways of writing a label are one label, and which mean that there is none."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache
from typing import Any

MAX_CLASSES = 10_000
BOOLEANS = ("false", "true")
HIDDEN = "-1"  # how the Hugging Face hub writes a missing label
WHOLE_NUMBER = re.compile(r"-?[0-9]{1,18}")
FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*(e-?\d+)?")
# Each is also a real class somewhere, as NA is in relation extraction and nan among languages.
DOUBTFUL = re.compile(r"nan|n/?a|null|<na>")
_SPREADSHEET_ERRORS = ("#n/a", "#name?", "#value!", "#ref!", "#div/0!", "#num!", "#null!")
_NONE_AMONG_NUMBERS = re.compile(r"nan|n/?a|<na>|null|none|-?inf(inity)?|-99+|-100")
_NONE_AMONG_WORDS = re.compile(r"[-?\u2010-\u2015]+|\[\]|unsup|unlabell?ed")


def label_text(value: Any) -> str:
    """A label as text, with a whole number such as 1.0 as "1"."""
    return re.sub(r"^(-?\d+)(?:\.0*|,00?)$", r"\1", str(value).strip())


@lru_cache(maxsize=2 * MAX_CLASSES)
def label_key(label: str) -> str:
    """What all spellings of a label share: "Bad", "bad." and pandas' "['bad']" are one."""
    key = unicodedata.normalize("NFKC", label).lower()
    if re.fullmatch(r"-?[0-9](\.[0-9]+)?e\+0[0-9]", key) and float(key).is_integer():
        return str(int(float(key)))  # as NumPy's savetxt writes whole numbers
    key = re.sub(r"""^\[(['"])([^'"]+)\1\]$""", r"\2", key)
    return re.sub(r"(?<=[^\W\d_]{2})\.$", "", key)


def marks_of_none(keys: Collection[str]) -> set[str]:
    """Those of a split's labels that stand for no label, judged beside the others."""
    marks = {key for key in keys if key in _SPREADSHEET_ERRORS}
    if sum(key.isdigit() for key in keys) > 1:
        # On a scale that has 100, -100 is its other end.
        marks |= {key for key in keys if _NONE_AMONG_NUMBERS.fullmatch(key) and key[1:] not in keys}
    others = [key for key in keys if not _NONE_AMONG_WORDS.fullmatch(key)]
    if len(others) > 1 and all(re.search(r"\w", key) for key in others):  # unlike "+" beside "-"
        marks |= set(keys) - set(others)
    return marks
