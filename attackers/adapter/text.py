"""TextAttack's text, with a word swap whose cost does not grow with the text."""

import math
import re
from array import array
from collections import OrderedDict
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any

from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.words import is_unspaced
from textsiege.core.records import Edit
from textsiege.core.text import CHINESE
from textsiege.core.truncation import TruncationWindow

AttackedText: Any = textattack.shared.AttackedText
# TextAttack finds a window's words in lower case, where these change length or go by the context.
_LOWERED_ODDLY = re.compile("[\u0130\u03a3]")


@lru_cache(maxsize=50_000)
def _words_of_chunk(chunk: str) -> tuple[str, ...]:
    return tuple(textattack.shared.utils.words_from_text(chunk))


def words_of(text: str) -> list[str]:
    # TextAttack gives such a text to a segmenter, whose cuts depend on the context.
    if not text.isascii() and CHINESE.search(text):
        return textattack.shared.utils.words_from_text(text)
    return list(chain.from_iterable(map(_words_of_chunk, text.split())))


def is_one_word(text: str) -> bool:
    return len(words_of(text)) == 1


def part_read(text: Any, truncation: TruncationWindow | None) -> str:
    """The part of one of TextAttack's texts that a model reads."""
    if truncation is None:
        return text.text
    return text.within(truncation) if isinstance(text, QuickText) else truncation.part(text.text)


def is_candidate(text: Any) -> bool:
    """Whether a transformation made the text. Asking does not make its attributes."""
    return "last_transformation" in vars(text).get("attack_attrs", ())


def edits_of(candidate: Any) -> tuple[Edit, ...]:
    """The word swaps that led to one of TextAttack's texts, first to last."""
    edits = []
    while (previous := candidate.attack_attrs.get("previous_attacked_text")) is not None:
        # A word swapped for punctuation leaves no modified index, so fall back on comparing.
        position = min(
            candidate.attack_attrs["newly_modified_indices"]
            or previous.all_words_diff(candidate)
            or [previous.num_words - 1]
        )
        old = previous.words[position]
        old_end = 0
        for word in previous.words[: position + 1]:
            old_end = previous.text.index(word, old_end) + len(word)
        new_end = len(candidate.text) - (len(previous.text) - old_end)
        edits.append(Edit(position, old, candidate.text[old_end - len(old) : new_end]))
        candidate = previous
    return tuple(reversed(edits))


class QuickText(AttackedText):
    """A text of one field. Every attribute is as `AttackedText` would make it.

    Only a Chinese text differs. TextAttack segments it again after each swap, which moves the
    words that a search has ranked. Here it keeps the original's cuts.
    """

    @property
    def text(self) -> str:
        [text] = self._text_input.values()
        return text

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.text)

    def replace_word_at_index(self, index: int, new_word: str) -> "QuickText":
        is_cut_again = not self._keeps_cuts and CHINESE.search(new_word)
        if not 0 <= index < self.num_words or is_cut_again or self._is_unusual:
            slow = super().replace_word_at_index(index, new_word)
            text = QuickText(slow.text, slow.attack_attrs)
            text._keeps_cuts = self._keeps_cuts
            return text
        return Swapped(self, int(index), new_word)

    def text_window_around_index(
        self, index: int, window_size: float, truncation: TruncationWindow | None = None
    ) -> str:
        """With a `truncation`, a window of the whole text may end where the model stops."""
        count = self.num_words
        if not count or self._has_odd_windows:
            return super().text_window_around_index(index, window_size)
        half = (window_size - 1) / 2
        if index - half < 0:
            first, last = 0, int(min(window_size, count)) - 1
        elif index + half >= count:
            first, last = int(max(0, count - window_size)), count - 1
        else:
            first, last = index - math.ceil(half), index + math.floor(half)
        start, stop = self._span(first)[0], self._span(last)[1]
        if truncation and truncation.dropped == "right" and first == 0:
            return self.within(truncation)[start:stop]
        return self.between(start, stop)

    def between(self, start: int, stop: int) -> str:
        return self._kept[start:stop]

    def within(self, truncation: TruncationWindow) -> str:
        return self._reading(truncation)[2]

    def _span(self, index: int) -> tuple[int, int]:
        """The characters at which a word starts and stops."""
        return self._kept_span(index)

    # The rest is worked out once, and only for a text that is edited further.

    def _kept_span(self, index: int) -> tuple[int, int]:
        return self._ends[index] - len(self.words[index]), self._ends[index]

    def _reading(self, truncation: TruncationWindow) -> tuple[int, int, str]:
        if truncation not in self._readings:
            start, stop = truncation.span(self._kept)
            self._readings[truncation] = start, stop, self._kept[start:stop]
        return self._readings[truncation]

    @cached_property
    def _readings(self) -> dict[TruncationWindow, tuple[int, int, str]]:
        return {}

    @cached_property
    def _kept(self) -> str:
        return self.text

    @cached_property
    def _keeps_cuts(self) -> bool:
        return is_unspaced(self._kept)

    @cached_property
    def _is_unusual(self) -> bool:
        is_cut_again = not self._keeps_cuts and CHINESE.search(self._kept)
        return bool(is_cut_again) or self.SPLIT_TOKEN in self._kept

    @cached_property
    def _has_odd_windows(self) -> bool:
        return self._is_unusual or bool(_LOWERED_ODDLY.search(self._kept))

    @cached_property
    def _ends(self) -> "array[int]":
        """The character at which each word ends."""
        text = self._kept
        ends = array("q")
        end = 0
        for word in self.words:
            end = text.index(word, end) + len(word)
            ends.append(end)
        return ends


class Swapped(QuickText):
    """A text as its parent and one edit: `new` stands in place of characters `start` to `stop`.

    A search makes thousands of these, so each works out only what is asked of it.
    """

    _words_per_input = _pos_tags = _ner_tags = None  # as `AttackedText.__init__` leaves them

    def __init__(self, parent: QuickText, index: int, new: str) -> None:
        self.parent = parent
        self.index = index
        self.new = new
        self._keeps_cuts = parent._keeps_cuts
        self._new_words = new.split() if CHINESE.search(new) else words_of(new)
        self._count = parent.num_words + len(self._new_words) - 1
        text = parent._kept
        self.start, self.stop = parent._kept_span(index)
        if not self._new_words and self.stop < len(text):  # a deleted word takes one space with it
            if index == 0:
                self.stop += text.startswith(" ", self.stop)
            else:
                self.start -= text.endswith(" ", 0, self.start)
        self._shift = len(new) - (self.stop - self.start)

    @property
    def text(self) -> str:
        text = self.parent._kept
        return text[: self.start] + self.new + text[self.stop :]

    @property
    def old(self) -> str:
        return self.parent._kept[self.start : self.stop]

    @property
    def num_words(self) -> int:
        return self._count

    @cached_property
    def words(self) -> list[str]:
        words = self.parent.words.copy()
        words[self.index : self.index + 1] = self._new_words
        return words

    @cached_property
    def attack_attrs(self) -> dict[str, Any]:
        index = self.index
        new_words = self._new_words
        old = self.parent.words[index]
        modified = self.parent.attack_attrs["modified_indices"]
        origins = self.parent.attack_attrs["original_index_map"]
        growth = len(new_words) - 1
        if growth:
            modified = {
                other + growth if other > index else other for other in modified if other != index
            }
            origins = origins.copy()
            if growth < 0:
                origins[origins == index] = -1
            keeps_place = growth > 0 and new_words[0] == old
            first_moved = index + 1 if keeps_place else index
            origins[origins >= first_moved] += growth
        fresh = set(range(index, index + len(new_words))) if self.new != old else set()
        return {
            "newly_modified_indices": fresh,
            "previous_attacked_text": self.parent,
            "modified_indices": modified | fresh,
            "original_index_map": origins,
        }

    def replace_word_at_index(self, index: int, new_word: str) -> QuickText:
        # Made now, or the end of a long chain of swaps would make them all by recursion.
        _ = self.attack_attrs, self._has_odd_windows
        return super().replace_word_at_index(index, new_word)

    def between(self, start: int, stop: int) -> str:
        text = self.parent._kept
        new_stop = self.start + len(self.new)
        return (
            text[start : min(stop, self.start)]
            + self.new[max(0, start - self.start) : max(0, stop - self.start)]
            + text[max(start, new_stop) - self._shift : max(stop, new_stop) - self._shift]
        )

    def within(self, truncation: TruncationWindow) -> str:
        start, stop, part = self.parent._reading(truncation)
        is_unread = self.stop < start or self.start > stop
        return part if is_unread else truncation.part(self.text)

    def _span(self, index: int) -> tuple[int, int]:
        added = len(self._new_words)
        if index < self.index:
            return self.parent._kept_span(index)
        if index >= self.index + added:
            start, stop = self.parent._kept_span(index - added + 1)
            return start + self._shift, stop + self._shift
        stop = 0
        for word in self._new_words[: index - self.index + 1]:
            stop = self.new.index(word, stop) + len(word)
        return self.start + stop - len(word), self.start + stop

    @cached_property
    def _has_odd_windows(self) -> bool:
        return self.parent._has_odd_windows or bool(_LOWERED_ODDLY.search(self.new))

    @cached_property
    def _text_input(self) -> OrderedDict[str, str]:
        return OrderedDict(text=self.text)


def are_of_one_word(texts: list[Any]) -> bool:
    """Whether all are swaps of the same word of the same text, so that `new` tells them apart."""
    return all(
        isinstance(text, Swapped)
        and text.parent is texts[0].parent
        and text.index == texts[0].index
        for text in texts
    )
