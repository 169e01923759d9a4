"""The vocabulary of a data set: its word counts, and its names by type or role."""

import re
from collections import Counter
from dataclasses import dataclass, field

SHARED = " shared"  # after a role: the names that other labels have too
RARE_BELOW = 5  # occurrences in the training data


def word_form(word: str) -> str:
    return re.sub(r"\d", "0", word.lower())


@dataclass(frozen=True)
class Lexicon:
    key: str = ""  # of what the attacks read
    counts_key: str = ""
    training_counts: Counter[str] = field(default_factory=Counter, compare=False)  # by word form
    words: frozenset[str] = field(default=frozenset(), compare=False)  # in lower case
    entity_words: frozenset[str] = field(default=frozenset(), compare=False)  # mostly inside one
    names: dict[str, list[str]] = field(default_factory=dict, compare=False)  # by type, or by role
    links: dict[str, str] = field(default_factory=dict, compare=False)  # each name's entity


def role_of(label: object, span: int) -> str:
    """The key of `Lexicon.names` for the names that may replace a protected span."""
    return f"{label} {span}"
