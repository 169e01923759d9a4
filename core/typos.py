"""Typos at a given rate, by the rules that LOVE's released test files follow."""

import random
import re
from string import ascii_lowercase

KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_WORD = re.compile(r"[^\W\d_]{4,}")


def misspelt(text: str, rate: float, seed: int) -> str:
    """A word gets the same typo wherever it stands, and for every defender."""
    return _WORD.sub(lambda found: _misspelt_word(found[0], rate, seed), text)


def _misspelt_word(word: str, rate: float, seed: int) -> str:
    rng = random.Random(f"{seed} {rate!r} {word}")
    if rng.random() >= rate:
        return word
    at = rng.randrange(1, len(word) - 1)
    head, letter, tail = word[:at], word[at], word[at + 1 :]
    return head + rng.choice(
        [
            tail[0] + letter + tail[1:],
            tail,
            rng.choice(ascii_lowercase) + letter + tail,
            rng.choice(_keys_beside(letter.lower()) or ascii_lowercase) + tail,
        ]
    )


def _keys_beside(key: str) -> list[str]:
    return [
        other
        for number, row in enumerate(KEYBOARD)
        if (column := row.find(key)) >= 0
        for near in KEYBOARD[max(0, number - 1) : number + 2]
        for other in near[max(0, column - 1) : column + 2]
        if other != key
    ]
