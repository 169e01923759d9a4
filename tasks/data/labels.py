"""Which spellings of a label are the same label, and which mean that there is none."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

from textsiege.tasks.data.table import set_option

MAX_CLASSES = 10_000
BOOLEANS = ("false", "true")
HIDDEN = "-1"  # how the Hugging Face hub writes a missing label
WHOLE_NUMBER = re.compile(r"-?[0-9]{1,18}")
FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*(e-?\d+)?")
# Each is also a real class somewhere, as NA is in relation extraction and nan among languages.
MAYBE_MISSING = re.compile(r"nan|n/?a|null|<na>")
_SPREADSHEET_ERRORS = ("#n/a", "#name?", "#value!", "#ref!", "#div/0!", "#num!", "#null!")
_MISSING_AMONG_NUMBERS = re.compile(r"nan|n/?a|<na>|null|none|-?inf(inity)?|-99+|-100")
_MISSING_AMONG_WORDS = re.compile(r"[-?\u2010-\u2015]+|\[\]|unsup|unlabell?ed")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+[.,]?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")


def parse_number(text: str) -> int | float | None:
    """The number that a text stands for. None if there is none, or two, as in "1,000"."""
    text = unicodedata.normalize("NFKC", text).strip().replace("\N{MINUS SIGN}", "-")
    if len(text) > 100 or not _NUMBER.fullmatch(text) or _THOUSANDS_OR_DECIMAL.fullmatch(text):
        return None
    return int(text) if text.lstrip("+-").isdigit() else float(text.replace(",", "."))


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


def missing_label_marks(keys: Collection[str]) -> set[str]:
    """The label keys of a split that mean "no label", judged beside its other labels."""
    marks = {key for key in keys if key in _SPREADSHEET_ERRORS}
    if sum(key.isdigit() for key in keys) > 1:
        # On a scale that has 100, -100 is its other end.
        marks |= {
            key for key in keys if _MISSING_AMONG_NUMBERS.fullmatch(key) and key[1:] not in keys
        }
    others = [key for key in keys if not _MISSING_AMONG_WORDS.fullmatch(key)]
    if len(others) > 1 and all(re.search(r"\w", key) for key in others):  # unlike "+" beside "-"
        marks |= set(keys) - set(others)
    return marks


def labels_option(key: str, labels: Iterable[str]) -> str:
    """The option that sets a key to a list of labels."""
    is_number = re.compile(r"0|-?[1-9][0-9]{0,17}").fullmatch
    return set_option(key, [int(label) if is_number(label) else label for label in labels])


def threshold_option(labels: Iterable[str]) -> str:
    """The option that cuts shares at a half, and any other scale in its middle."""
    numbers = [number for number in map(parse_number, labels) if number is not None] or [0]
    are_shares = min(numbers) >= 0 and max(numbers) <= 1
    return set_option("label_threshold", 0.5 if are_shares else (min(numbers) + max(numbers)) / 2)
