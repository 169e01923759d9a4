"""TextAttack's word swaps, with their resources handed in."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.adapter.text import are_of_one_word, is_one_word
from textsiege.attackers.recipes.base import Attack, checked_candidates

_swaps = textattack.transformations
WordSwap: Any = _swaps.WordSwap
CompositeTransformation: Any = _swaps.CompositeTransformation
WordSwapHomoglyphSwap: Any = _swaps.WordSwapHomoglyphSwap

MAX_DISGUISED_LETTERS = 200


class NeighbourSwap(WordSwap):
    """`WordSwapEmbedding`, on any source of neighbours."""

    def __init__(self, neighbours: Callable[[str, int], Sequence[str]], count: int) -> None:
        super().__init__()
        self.neighbours = neighbours
        self.count = count

    def _get_replacement_words(self, word: str) -> list[str]:
        recover_case = _swaps.word_swaps.word_swap_embedding.recover_word_case
        return [recover_case(other, word) for other in self.neighbours(word.lower(), self.count)]


class WordNetSwap(WordSwap):
    """`WordSwapWordNet` without its download, and in order of sense so that a cut repeats."""

    def __init__(self, wordnet: Any) -> None:
        super().__init__()
        self.wordnet = wordnet

    def _get_replacement_words(self, word: str) -> list[str]:
        names = (name for synset in self.wordnet.synsets(word) for name in synset.lemma_names())
        return [name for name in dict.fromkeys(names) if "_" not in name and is_one_word(name)]


class HomoglyphSwap(WordSwapHomoglyphSwap):
    def __init__(self) -> None:
        # Its last step opens a file that the wheel lacks, and that TextBugger does not use.
        with suppress(FileNotFoundError):
            super().__init__()

    def _get_replacement_words(self, word: str) -> list[str]:
        # There is a candidate for each letter, so a pasted blob would fill the memory.
        start, rest = word[:MAX_DISGUISED_LETTERS], word[MAX_DISGUISED_LETTERS:]
        return [disguised + rest for disguised in super()._get_replacement_words(start)]


class RandomDraws(WordSwap):
    """Up to `count` different results of swaps that each make one random edit."""

    deterministic = False

    def __init__(self, swaps: list[Any], count: int) -> None:
        super().__init__()
        self.swaps = swaps
        self.count = count

    def _get_replacement_words(self, word: str) -> list[str]:
        draws = (random.choice(self.swaps)._get_replacement_words(word) for _ in range(self.count))
        return list(dict.fromkeys(other for draw in draws for other in draw))


class OwnSwap(WordSwap):
    """The swaps that a user's `Attack` proposes."""

    deterministic = False  # so that TextAttack does not cache its candidates

    def __init__(self, attack: Attack) -> None:
        super().__init__()
        self.attack = attack

    def _get_transformations(self, text: Any, indices_to_modify: Iterable[int]) -> list[Any]:
        return [
            text.replace_word_at_index(index, word)
            for index in sorted(map(int, indices_to_modify))
            for word in checked_candidates(
                self.attack.candidates(list(text.words), index), text.words[index]
            )
        ]


class Composite(CompositeTransformation):
    """The different candidates of several swaps, told apart without reading each whole text."""

    def __call__(self, *args: Any, **options: Any) -> list[Any]:
        candidates = [each for swap in self.transformations for each in swap(*args, **options)]
        keys = [each.new for each in candidates] if are_of_one_word(candidates) else candidates
        first: dict[Any, Any] = {}
        for key, candidate in zip(keys, candidates, strict=True):
            first.setdefault(key, candidate)
        return list(first.values())


class Capped(Composite):
    """The first `limit` different candidates for each word."""

    def __init__(self, swaps: list[Any], limit: int) -> None:
        super().__init__(swaps)
        self.limit = limit

    def __call__(self, *args: Any, **options: Any) -> list[Any]:
        candidates = super().__call__(*args, **options)
        if options.get("return_indices"):
            return candidates
        kept = []
        taken = Counter[int]()
        for candidate in candidates:
            position = min(candidate.attack_attrs["newly_modified_indices"], default=-1)
            taken[position] += 1
            if taken[position] <= self.limit:
                kept.append(candidate)
        return kept


def character_swaps() -> list[Any]:
    return [
        _swaps.WordSwapNeighboringCharacterSwap(),
        _swaps.WordSwapRandomCharacterSubstitution(),
        _swaps.WordSwapRandomCharacterDeletion(),
        _swaps.WordSwapRandomCharacterInsertion(),
    ]


def bug_swaps() -> list[Any]:
    inside = {"random_one": True, "skip_first_char": True, "skip_last_char": True}
    return [
        _swaps.WordSwapRandomCharacterInsertion(letters_to_insert=" ", **inside),
        _swaps.WordSwapRandomCharacterDeletion(**inside),
        _swaps.WordSwapNeighboringCharacterSwap(**inside),
        HomoglyphSwap(),
    ]
