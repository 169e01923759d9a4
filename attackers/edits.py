"""Edits to a text: making them, and recovering them from two texts."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import groupby, pairwise
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

from textsiege.attackers.words import is_unspaced, word_spans
from textsiege.core.records import Edit

EDITS_DO_NOT_FIT = "its edits do not fit the text"
EDITS_GIVE_ANOTHER_TEXT = "its edits do not give its text"
TOO_MANY_WORDS = "it changes too many words"


class Candidate(NamedTuple):
    """A text that a search proposes. It is a success only once it has passed the checks."""

    text: str
    edits: Sequence[Edit]

    @classmethod
    def between(cls, original: str, text: str) -> "Candidate":
        return cls(text, changes_between(original, text))


class EditSite(NamedTuple):
    """A range of characters, and what may replace it."""

    start: int
    stop: int
    options: Sequence[str]
    word: int | None = None  # its index, if it is a word

    @property
    def is_gap(self) -> bool:
        """A gap takes any number of insertions, and any other site one edit."""
        return self.start == self.stop


Substitution = tuple[EditSite, str]


def substitute(text: str, substitutions: Iterable[Substitution]) -> str:
    pieces: list[str] = []
    done = 0
    for site, new in sorted(substitutions, key=lambda each: each[0][:2]):
        pieces += text[done : site.start], new
        done = site.stop
    return "".join(pieces) + text[done:]


def candidate_of(text: str, substitutions: Sequence[Substitution]) -> Candidate:
    edited = substitute(text, substitutions)
    # The last word first, so that a replacement of several words moves none of the others.
    swaps = [
        Edit(site.word, text[site.start : site.stop], new)
        for site, new in sorted(substitutions, key=lambda each: -each[0].start)
        if site.word is not None
    ]
    return Candidate(edited, tuple(swaps) or changes_between(text, edited))


def max_words(share: float | None, words: int) -> int:
    """How many words may change. In floats, 0.28 * 25 would round up to 8."""
    return math.ceil(Fraction(str(share or 1)) * words)


def changes_between(original: str, adversarial: str) -> tuple[Edit, ...]:
    """An edit for each changed word of `split_words`. One that is split or added to counts once."""
    if is_unspaced(original):
        return _changes_by_character(original, adversarial)
    before = original.split()
    after = adversarial.split()
    replacements = [[word] for word in before]
    steps = Indel.opcodes(before, after) if before else ()
    for is_kept, group in groupby(steps, key=lambda step: step.tag == "equal"):
        if is_kept:
            continue
        block = list(group)
        start = block[0].src_start
        end = block[-1].src_end
        words = after[block[0].dest_start : block[-1].dest_end]
        for index in range(start, end):
            replacements[index] = words[:1]
            words = words[1:]
        if end == 0:
            replacements[0] = words + replacements[0]
        else:
            replacements[end - 1] += words
    return tuple(
        Edit(index, old, " ".join(replacement))
        for index, (old, replacement) in enumerate(zip(before, replacements, strict=True))
        if replacement != [old]
    )


def _changes_by_character(original: str, adversarial: str) -> tuple[Edit, ...]:
    """An edit can move a segmenter's cuts all round it, so only the original is segmented."""
    written = [*original, ""]  # what stands in each character's place
    for op in reversed(list(Levenshtein.editops(original, adversarial))):
        kept = written[op.src_pos] if op.tag == "insert" else ""
        written[op.src_pos] = ("" if op.tag == "delete" else adversarial[op.dest_pos]) + kept
    spans = word_spans(original)
    cuts = [0, *(start for start, _ in spans[1:]), len(written)]
    return tuple(
        Edit(index, original[slice(*spans[index])], new.strip())
        for index, (start, stop) in enumerate(pairwise(cuts))
        if (new := "".join(written[start:stop])) != original[start:stop]
    )
