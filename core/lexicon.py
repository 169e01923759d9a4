"""What tagged data says of its words: which are rare, which are names, and of what."""

import re
from collections import Counter
from dataclasses import dataclass, field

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
    names: dict[str, list[str]] = field(default_factory=dict, compare=False)  # by their only type
