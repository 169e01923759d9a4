"""TextAttack's text, with a word swap that does not split every other word again."""

import re
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any

from .imports import textattack

AttackedText: Any = textattack.shared.AttackedText
# TextAttack gives a text with any of these to a segmenter, whose cuts depend on the context.
CHINESE = re.compile(r"[\u4e00-\u9fff]")


@lru_cache(maxsize=50_000)
def _words_of_chunk(chunk: str) -> tuple[str, ...]:
    return tuple(textattack.shared.utils.words_from_text(chunk))


def words_of(text: str) -> list[str]:
    if not text.isascii() and CHINESE.search(text):
        return textattack.shared.utils.words_from_text(text)
    return list(chain.from_iterable(map(_words_of_chunk, text.split())))


def is_one_word(text: str) -> bool:
    return len(words_of(text)) == 1


class QuickText(AttackedText):
    """A text of one field. Every attribute is as `AttackedText` would make it."""

    @cached_property
    def text(self) -> str:
        [text] = self._text_input.values()
        return text

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.text)

    def replace_word_at_index(self, index: int, new_word: str) -> "QuickText":
        if not 0 <= index < self.num_words or CHINESE.search(new_word) or self._is_unusual:
            slow = super().replace_word_at_index(index, new_word)
            return QuickText(slow.text, slow.attack_attrs)
        index = int(index)
        old = self.words[index]
        new_words = words_of(new_word)
        before = self.text[: self._ends[index] - len(old)]
        after = self.text[self._ends[index] :]
        if not new_words and after:  # a deleted word takes one space with it
            if index == 0:
                after = after.removeprefix(" ")
            else:
                before = before.removesuffix(" ")
        modified = self.attack_attrs["modified_indices"]
        origins = self._origins.copy()
        growth = len(new_words) - 1
        if growth:
            modified = {
                other + growth if other > index else other for other in modified if other != index
            }
            if growth < 0:
                origins[origins == index] = -1
            keeps_place = growth > 0 and new_words[0] == old
            first_moved = index + 1 if keeps_place else index
            origins[origins >= first_moved] += growth
        fresh = set(range(index, index + len(new_words))) if new_word != old else set()
        history = {
            "newly_modified_indices": fresh,
            "previous_attacked_text": self,
            "modified_indices": modified | fresh,
            "original_index_map": origins,
        }
        return QuickText(before + new_word + after, history)

    @property
    def _origins(self) -> Any:
        return self.attack_attrs["original_index_map"]

    @cached_property
    def _is_unusual(self) -> bool:
        return bool(CHINESE.search(self.text)) or self.SPLIT_TOKEN in self.text

    @cached_property
    def _ends(self) -> list[int]:
        """The character at which each word ends."""
        ends = []
        end = 0
        for word in self.words:
            end = self.text.index(word, end) + len(word)
            ends.append(end)
        return ends
