"""The names that columns usually have, whatever their letter case and spacing."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

LABELS = ("label", "labels", "class", "target", "category", "sentiment")
TEXTS = ("text", "sentence", "content", "review", "comment", "tweet")
PAIRS = (
    ("text", "text_pair"),
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
    ("question1", "question2"),
    ("question", "sentence"),
    ("text1", "text2"),
    ("text_a", "text_b"),
)
IDS = ("", "#", "id", "idx", "index", "indexlevel0", "unnamed0", "no", "row")
# Of a knowledge base, and of a dictionary of acronyms.
ENTRY_IDS = ("id", "entity_id", "concept_id", "cui", "identifier")
NAMES = (
    "names", "name", "synonyms", "synonym", "aliases", "alias", "alt_names", "alternative_names",
    "other_names", "train_names",
)  # fmt: skip
ACRONYMS = ("acronym", "short_form", "abbreviation")
LONG_FORMS = ("long_forms", "long_form", "expansions", "expansion")


def plain_name(name: str) -> str:
    return re.sub(r"[\s_:-]", "", name.lower())


USUAL = frozenset(map(plain_name, chain(LABELS, TEXTS, *PAIRS)))


def called(columns: Sequence[str], *names: str) -> list[str]:
    """The columns of these names in any letter case, or failing that, in any spacing."""
    return [column for column in columns if column.strip().lower() in names] or [
        column for column in columns if plain_name(column) in map(plain_name, names)
    ]


def columns_named(columns: Sequence[str], wanted: str) -> list[str]:
    """Those that data.text or data.label means: by its name, or else by its number from 1."""
    numbered = [name for number, name in enumerate(columns, 1) if str(number) == wanted]
    return [wanted] if wanted in columns else called(columns, wanted.lower()) or numbered


def unnamed(place: int) -> str:
    """The name that pandas gives to a column with none, and that its exports keep."""
    return f"Unnamed: {place}"


def is_unnamed(name: str) -> bool:
    return name.startswith("Unnamed: ")


def is_blank(value: Any) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())
