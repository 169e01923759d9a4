"""The names that columns usually have, whatever their letter case and spacing."""

import re
from itertools import chain
from typing import Any

LABELS = ("label", "labels", "class", "target", "category", "sentiment")
TEXTS = ("text", "sentence", "content", "review", "comment", "tweet")
PAIRS = (
    ("text", "textpair"),
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
    ("question1", "question2"),
    ("question", "sentence"),
    ("text1", "text2"),
    ("texta", "textb"),
)
IDS = ("", "id", "idx", "index", "indexlevel0", "unnamed0", "no", "row")
USUAL = frozenset(chain(LABELS, TEXTS, *PAIRS))


def plain_name(name: str) -> str:
    return re.sub(r"[\s_:#-]", "", name.lower())


def is_blank(value: Any) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())
