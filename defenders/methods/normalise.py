"""Input normalisation: undo the disguises of Latin words. Other scripts and emoji are kept."""

import unicodedata
from functools import cache, lru_cache
from itertools import islice, product
from typing import Any

import regex

from textsiege.core.disguises import INVISIBLE, LEET, LONGEST_WORD, confusables_of

MAX_READINGS = 64  # of a word whose characters each stand for several letters

# It takes in the invisible characters before it, but not those that end an emoji.
_WORD = regex.compile(
    r"(?:(?<![\p{So}\p{Sk}\p{M}\p{DI}])\p{DI}++)?[\p{Alphabetic}\p{Nd}][\p{Alphabetic}\p{Nd}\p{M}\p{DI}]*+"
)
_EMOJI = regex.compile(
    r"[\p{Emoji}&&\P{L}]\ufe0f|\d\u20e3|\u2139\ufe0f|[\U0001f170-\U0001f171\U0001f17e-\U0001f17f]",
    regex.V1,
)
_LONE_INVISIBLES = regex.compile(r"(?<![^\p{ASCII}])[\u200b\u2060\ufeff\u00ad]++(?![^\p{ASCII}])")
_OVERRIDDEN = regex.compile(r"\u202e([^\u202c\u202e\n]*+)\u202c")
_ERASED = regex.compile(r"[^\x08]?\x08")
_MARKS = regex.compile(r"\p{M}")
_FOREIGN = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)
_LATIN = regex.compile(r"\p{Latin}")
_DECORATED = regex.compile(
    r"LATIN (?:(SMALL|CAPITAL) LETTER|LETTER SMALL CAPITAL) (?:DOTLESS )?([A-Z])(?: WITH .*)?"
)
_LEET_WORD = regex.compile(r"(?<![\w@$/.])(?:[A-Za-z\d@$]|!++(?=[A-Za-z])){2,30}+(?![\w/]|\.\w)")
_SPELT_OUT = regex.compile(r"(?<![\w'])[A-Za-z]([ ._*-])[A-Za-z](?:\1[A-Za-z](?![^\W_]|'))+")
_HALVES = regex.compile(r"(?<![\w'./@-])([A-Za-z]++)[ .-](?=([A-Za-z]++)(?![\w'/@]))")
_ODD_CASE = regex.compile(r"\b[A-Za-z]*?[a-z][A-Z][A-Za-z]*+")


def normalise(text: str) -> str:
    """The text as the `normalise` defence shows it to a model."""
    text = _as_displayed(text)
    if not text.isascii():
        text = _to_ascii_letters(_LONE_INVISIBLES.sub("", text))
    text = _LEET_WORD.sub(lambda match: _undo_leet(match[0]), text)
    text = _SPELT_OUT.sub(lambda match: _split_into_words(match[0][::2]), text)
    text = _join_split_words(text)
    return _ODD_CASE.sub(lambda match: _undo_odd_case(match[0]), text)


def _as_displayed(text: str) -> str:
    """With reordering and backspaces carried out, as a screen does."""
    text = _OVERRIDDEN.sub(lambda match: match[1][::-1], text)
    return _ERASED.sub("", text)


def _is_word(letters: str) -> bool:
    return letters.lower() in _lexicon() and letters.isalpha()


@cache
def _lexicon() -> Any:
    from textblob.en import lexicon  # which imports NLTK

    return lexicon


def _to_ascii_letters(text: str) -> str:
    # A word of look-alikes alone is genuine in a text that has other words of its script.
    words = list(map(_bare, _WORD.findall(text)))
    genuine_scripts = {
        _script(letter)
        for word in words
        for letter in _FOREIGN.findall(word)
        if not ascii_readings(letter)
    }
    has_latin = any(map(_LATIN.search, words))

    def rewritten(match: regex.Match[str]) -> str:
        if match[0].isascii() or _EMOJI.match(match[0]):
            return match[0]
        word = _bare(match[0])
        if not any(map(str.isalpha, word)):  # a Persian 15 looks like "lo"
            return word if word.isascii() else match[0]
        foreign = _FOREIGN.findall(word)
        if not all(map(ascii_readings, foreign)):
            return match[0]
        spelling = _spelling(word)
        if foreign and not _LATIN.search(word):
            is_disguise = has_latin and len(word) > 1 and _is_word(spelling)
            if not is_disguise or _script(foreign[0]) in genuine_scripts:
                return match[0]
        return spelling if spelling.isascii() or _LATIN.search(word) else match[0]

    return _WORD.sub(rewritten, text)


def _bare(word: str) -> str:
    """Without styles, marks and invisible characters."""
    return _MARKS.sub("", unicodedata.normalize("NFKD", INVISIBLE.sub("", word)))


def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


@cache
def ascii_readings(character: str) -> tuple[str, ...]:
    """The ASCII letters that a character can pass for."""
    if character.isascii():
        return (character,)
    if named := _DECORATED.fullmatch(unicodedata.name(character, "")):
        return (named[2] if named[1] == "CAPITAL" else named[2].lower(),)
    letters = [each for each in confusables_of(character) if each.isascii() and each.isalpha()]
    # Unicode files I under l, and m under rn.
    both = {"l": ("I", "l") if character.isupper() else ("l", "I"), "rn": ("m",)}
    return tuple(reading for each in letters for reading in both.get(each, (each,)))


def _likeliest(options: list[tuple[str, ...]]) -> str | None:
    readings = map("".join, islice(product(*options), MAX_READINGS))
    return next(filter(_is_word, readings), None)


@lru_cache(maxsize=100_000)
def _spelling(word: str) -> str:
    options = [ascii_readings(character) or (character,) for character in word]
    known = _likeliest(options) if len(word) <= LONGEST_WORD else None
    return known or "".join(first for first, *_ in options)


@lru_cache(maxsize=100_000)
def _undo_leet(token: str) -> str:
    """Only where that gives a word, since prices and names have digits too."""
    letters = [each for each in token if each.isalpha()]
    if (
        len(token) < 3
        or len(letters) in (0, len(token))
        or regex.fullmatch(r"[$@]\w+|\d+[a-z]{1,2}", token)
    ):
        return token
    is_upper = all(map(str.isupper, letters)) and len(letters) > 1
    options = [
        tuple(
            old
            for table in LEET
            for old, new in table.items()
            if new == each and old.isupper() == is_upper
        )
        or (each,)
        for each in token
    ]
    return _likeliest(options) or token


def _split_into_words(letters: str) -> str:
    """Letters that were spelt out, split into the fewest words if they are several."""
    splits: dict[int, list[str]] = {0: []}
    for stop in range(1, len(letters) + 1 if len(letters) < 10 * LONGEST_WORD else 0):
        starts = range(max(0, stop - LONGEST_WORD), stop)
        ways = [
            [*splits[start], letters[start:stop]]
            for start in starts
            if start in splits and _is_whole_word(letters[start:stop])
        ]
        if ways:
            splits[stop] = min(ways, key=len)
    return " ".join(splits.get(len(letters), [letters]))


def _is_whole_word(letters: str) -> bool:
    return _is_word(letters) and (len(letters) > 1 or letters in "aAiI")


def _join_split_words(text: str) -> str:
    def joined(match: regex.Match[str]) -> str:
        first, second = match.groups()
        are_words = _is_whole_word(first) and _is_whole_word(second)
        is_split = not are_words and len(first + second) > 3 and _is_word(first + second)
        return first if is_split else match[0]

    return _HALVES.sub(joined, text)


def _undo_odd_case(word: str) -> str:
    return word.lower() if _is_word(word) else word
