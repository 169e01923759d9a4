"""The one-character slips that LOVE's mimic learns to see through."""

import random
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


def typo(word: str, rng: random.Random) -> str:
    """Swap, drop, insert or mistype one character after the first."""
    if len(word) < 3:
        return word
    edit = rng.choice(("swap", "drop", "insert", "mistype"))
    at = rng.randrange(1, len(word) - (edit == "swap"))
    head, letter, tail = word[:at], word[at], word[at + 1 :]
    if edit == "swap":
        return head + tail[0] + letter + tail[1:]
    if edit == "drop":
        return head + tail
    if edit == "insert":
        return head + rng.choice(ascii_lowercase) + letter + tail
    return head + rng.choice(NEARBY_KEYS.get(letter, [letter])) + tail
