"""The ways to write a word so that a reader still knows it, and a model may not."""

import re
import string
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache
from typing import Literal, get_args

import regex

Trick = Literal[
    "homoglyph", "invisible", "accent", "leet", "spacing", "case",
    "combining", "reordering", "backspace", "tags",
]  # fmt: skip
ALL_TRICKS: tuple[Trick, ...] = get_args(Trick)
TRICKS = ALL_TRICKS[:6]  # those that a search tries by default
INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_UNSHOWN = regex.compile(r"[\p{Default_Ignorable_Code_Point}\x08]")
LONGEST_WORD, LONGEST_RUN = 30, 500
_LETTERS = regex.compile(r"\p{L}[\p{L}\p{M}]+")
LAST_COMMON_LETTER = 0x58F  # the end of Armenian, which follows Latin, Greek and Cyrillic

# The scripts whose look-alikes common fonts have, by the start of their letters' names.
_SCRIPTS = ("CYRILLIC", "GREEK", "MATHEMATICAL SANS-SERIF", "FULLWIDTH", "ARMENIAN", "LATIN")
# Zero-width space, word joiner, soft hyphen, grapheme joiner and a variation selector.
_UNSEEN = "\u200b\u2060\u00ad\u034f\ufe00"
_MARKS = "\u0301\u0308\u0323"  # acute, diaeresis and dot below
_LINES = "\u0332\u0336"  # under a letter, and through it
_TAG = "\U000e0078"  # an unseen "x"
_STROKED = str.maketrans("oldtOLD", "øłđŧØŁĐ")
LEET = (
    dict(zip("aeiostAEIOST", "431057" * 2, strict=True)),
    dict(zip("asilASIL", "@$!1" * 2, strict=True)),
)
# A word between its punctuation. Numbers and addresses are left alone, or they would stop working.
_WORD = re.compile(r"([^\w@/]*)([A-Za-z]+(?:['-][A-Za-z]+)*)([^\w@/]*)")


def disguises_of(written: str, trick: Trick, is_english: bool = True) -> list[str]:
    """The disguises of a word with its punctuation, the heaviest first."""
    if not (is_english or written.isascii()):
        return _disguises_in_any_script(written, trick)
    match = _WORD.fullmatch(written)
    if match is None or not 1 < len(match[2]) <= LONGEST_WORD:
        return []
    before, word, after = match.groups()
    forms = dict.fromkeys(_WAYS[trick](word))
    return [before + form + after for form in forms if form != word]


def _disguises_in_any_script(written: str, trick: Trick) -> list[str]:
    """Each run of its letters changes. In Thai, say, `written` is a whole sentence."""
    if len(written) > LONGEST_RUN or "@" in written or "/" in written:
        return []
    way = _own_look_alikes if trick == "homoglyph" else _WAYS[trick]
    forms = {run: list(way(run)) or [run] for run in _LETTERS.findall(written)}

    def form(number: int) -> str:
        return _LETTERS.sub(lambda run: forms[run[0]][number % len(forms[run[0]])], written)

    found = dict.fromkeys(map(form, range(max(map(len, forms.values()), default=0))))
    return [each for each in found if each != written]


def _own_look_alikes(word: str) -> Iterator[str]:
    yield from _all_and_one(word, {each: other for each in word if (other := _look_alike(each))})


@cache
def _look_alike(letter: str) -> str | None:
    """A common letter that Unicode lists as confusable, or else a variant form of the same."""

    def is_fitting(other: str) -> bool:
        is_alike = unicodedata.category(other) == unicodedata.category(letter)
        return (
            is_alike and ord(other) <= LAST_COMMON_LETTER and letter.swapcase() != letter
        ) or unicodedata.normalize("NFKC", other) == letter

    others = (other.strip("\u200e") for other in confusables_of(letter))
    return min(
        (other for other in others if len(other) == 1 and other != letter and is_fitting(other)),
        default=None,
    )


def revealed(text: str) -> str:
    """The text with each invisible character written out."""
    return _UNSHOWN.sub(lambda match: f"[U+{ord(match[0]):04X}]", text)


def confusables_of(character: str) -> list[str]:
    """What Unicode lists as looking like it."""
    from confusable_homoglyphs.confusables import is_confusable

    found = is_confusable(character, greedy=True) or []
    return [each["c"] for entry in found for each in entry["homoglyphs"]]


@cache
def _look_alikes(script: str) -> dict[str, str]:
    table = {}
    for letter in string.ascii_letters:
        fitting = [each for each in confusables_of(letter) if _passes_for(each, letter, script)]
        if fitting:
            table[letter] = min(fitting)  # the earliest is the commonest
    return table


def _passes_for(other: str, letter: str, script: str) -> bool:
    """Unicode also lists signs, and letters so rare that a reader would see a box."""
    if len(other) > 1 or other.isascii() or not unicodedata.name(other, "").startswith(script):
        return False
    folded = unicodedata.normalize("NFKC", other)
    is_common = folded == other and ord(other) <= LAST_COMMON_LETTER
    is_in_case = unicodedata.category(other) == unicodedata.category(letter)
    return is_in_case and (is_common or folded == letter)


def _all_and_one(word: str, table: dict[str, str]) -> Iterator[str]:
    """With every letter of the table replaced, and with only the one nearest to the middle."""
    places = [place for place, letter in enumerate(word) if letter in table]
    if places:
        yield "".join(table.get(letter, letter) for letter in word)
        place = min(places, key=lambda place: abs(2 * place + 1 - len(word)))
        yield word[:place] + table[word[place]] + word[place + 1 :]


def _homoglyphs(word: str) -> Iterator[str]:
    for script in _SCRIPTS:
        yield from _all_and_one(word, _look_alikes(script))


def _invisibles(word: str) -> Iterator[str]:
    middle = len(word) // 2
    for character in _UNSEEN:
        yield character.join(word)
        yield word[:middle] + character + word[middle:]


def _accents(word: str) -> Iterator[str]:
    for mark in _MARKS:
        accented = {vowel: unicodedata.normalize("NFC", vowel + mark) for vowel in "aeiouAEIOU"}
        yield from _all_and_one(word, accented)
    yield from _all_and_one(word, {chr(old): chr(new) for old, new in _STROKED.items()})


def _leet(word: str) -> Iterator[str]:
    for table in LEET:
        # A word with no letter left is a number to a reader.
        yield from (form for form in _all_and_one(word, table) if any(map(str.isalpha, form)))


def _spacings(word: str) -> Iterator[str]:
    if word.isalpha() and len(word) > 2:
        yield from (separator.join(word) for separator in " .-_")
        middle = len(word) // 2
        yield from (word[:middle] + separator + word[middle:] for separator in " .-")


def _cases(word: str) -> Iterator[str]:
    yield "".join(each.upper() if n % 2 else each.lower() for n, each in enumerate(word))
    yield from (word.upper(), word.lower(), word.capitalize())


def _combining(word: str) -> Iterator[str]:
    for mark in _LINES:
        yield "".join(letter + mark for letter in word)


def _reorderings(word: str) -> Iterator[str]:
    """Reversed letters between a right-to-left override and its end (Boucher et al., 2022)."""
    middle = len(word) // 2
    for start, stop in ((0, len(word)), (middle - 1, middle + 1)):
        yield f"{word[:start]}\u202e{word[start:stop][::-1]}\u202c{word[stop:]}"


def _backspaces(word: str) -> Iterator[str]:
    middle = len(word) // 2
    yield "x\b".join(word)
    yield f"{word[:middle]}x\b{word[middle:]}"


def _tags(word: str) -> Iterator[str]:
    middle = len(word) // 2
    yield _TAG.join(word)
    yield word[:middle] + _TAG + word[middle:]


_WAYS: dict[Trick, Callable[[str], Iterator[str]]] = {
    "homoglyph": _homoglyphs,
    "invisible": _invisibles,
    "accent": _accents,
    "leet": _leet,
    "spacing": _spacings,
    "case": _cases,
    "combining": _combining,
    "reordering": _reorderings,
    "backspace": _backspaces,
    "tags": _tags,
}
