"""One-character typos. `misspelt` and `typo` draw differently, and stored results need both."""

import random
import re
from string import ascii_lowercase

KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_PLACES = {
    key: (row, column) for row, keys in enumerate(KEYBOARD) for column, key in enumerate(keys)
}
NEARBY_KEYS = {
    key: [
        other
        for other, (other_row, other_column) in _PLACES.items()
        if other != key and abs(row - other_row) <= 1 and abs(column - other_column) <= 1
    ]
    for key, (row, column) in _PLACES.items()
}
_WORD = re.compile(r"[^\W\d_]{4,}")


def letters_of(text: str) -> str:
    """The text's own alphabet, in lower case."""
    return "".join(sorted(set(filter(str.isalpha, text.lower())))) or ascii_lowercase


def misspelt(text: str, rate: float, seed: int, is_english: bool = True) -> str:
    """The text with typos as in LOVE's released test files. A repeated word gets the same typo."""
    letters = ascii_lowercase if is_english else letters_of(text)
    return _WORD.sub(lambda match: _misspelt_word(match[0], rate, seed, letters), text)


def _misspelt_word(word: str, rate: float, seed: int, letters: str) -> str:
    rng = random.Random(f"{seed} {rate!r} {word}")
    if rng.random() >= rate:
        return word
    index = rng.randrange(1, len(word) - 1)
    head, letter, tail = word[:index], word[index], word[index + 1 :]
    return head + rng.choice(
        [
            tail[0] + letter + tail[1:],
            tail,
            rng.choice(letters) + letter + tail,
            rng.choice(NEARBY_KEYS.get(letter.lower(), letters)) + tail,
        ]
    )


def typo(word: str, rng: random.Random) -> str:
    """Swap, drop, insert or mistype one character after the first. LOVE's mimic learns these."""
    if len(word) < 3:
        return word
    edit = rng.choice(("swap", "drop", "insert", "mistype"))
    end = len(word) - 1 if edit == "swap" else len(word)  # a swap needs a letter to follow
    index = rng.randrange(1, end)
    head, letter, tail = word[:index], word[index], word[index + 1 :]
    if edit == "swap":
        return head + tail[0] + letter + tail[1:]
    if edit == "drop":
        return head + tail
    if edit == "insert":
        return head + rng.choice(ascii_lowercase) + letter + tail
    return head + rng.choice(NEARBY_KEYS.get(letter, [letter])) + tail


def any_edit(word: str, rng: random.Random) -> str:
    """Swap, drop, insert or replace one character, anywhere and by any letter."""
    if len(word) < 2:
        return word
    edit = rng.choice(("swap", "drop", "insert", "replace"))
    index = rng.randrange(len(word) + (edit == "insert") - (edit == "swap"))
    head, rest = word[:index], word[index:]
    if edit == "swap":
        return head + rest[1] + rest[0] + rest[2:]
    letter = "" if edit == "drop" else rng.choice(ascii_lowercase)
    return head + letter + (rest if edit == "insert" else rest[1:])
