"""English spelling, by SymSpell's dictionary: which words are known, and what a typo stands for."""

import hashlib
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from textsiege.core.disguises import LONGEST_WORD

DICTIONARY = "frequency_dictionary_en_82_765.txt"
SHORTEST_TYPO = 3  # a shorter word is one edit from dozens of others
# A lost space is one edit, and so is far likelier than the two words' product says.
SPLIT_ODDS = 30
LEAST_COUNT = 10_000


def is_known(word: str) -> bool:
    """The tagger's lexicon adds names and slang, as they are written."""
    from textblob.en import lexicon  # which imports NLTK

    return word.lower() in _speller().words or word in lexicon


def frequency(word: str) -> int:
    """Its count in the dictionary's corpus. Any other word is about as rare as the rarest."""
    return _speller().words.get(word.lower(), LEAST_COUNT)


@lru_cache(maxsize=100_000)
def repairs_of(word: str) -> tuple[str, ...]:
    """The one or two words, in lower case, that are one edit away. None for a known word."""
    from symspellpy import Verbosity

    if not (SHORTEST_TYPO <= len(word) <= LONGEST_WORD and word.isascii()) or is_known(word):
        return ()
    speller, word = _speller(), word.lower()
    counts = speller.words
    options: list[tuple[float, tuple[str, ...]]] = [
        (each.count, (each.term,)) for each in speller.lookup(word, Verbosity.TOP)
    ]
    for halves in ((word[:at], word[at:]) for at in range(1, len(word))):
        if all(half in counts and (len(half) > 1 or half in "ai") for half in halves):
            options.append((SPLIT_ODDS * counts[halves[0]] * counts[halves[1]] / speller.N, halves))
    return max(options, default=(0, ()))[1]


def dictionary_key() -> str:
    return hashlib.sha256((files("symspellpy") / DICTIONARY).read_bytes()).hexdigest()


@cache
def _speller() -> Any:
    from symspellpy import SymSpell

    speller = SymSpell(max_dictionary_edit_distance=1)
    speller.load_dictionary(str(files("symspellpy") / DICTIONARY), 0, 1, encoding="utf-8")
    return speller
