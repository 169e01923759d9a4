"""TextAttack's word swaps, with their resources handed in."""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice, product
from typing import Any

from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.adapter.text import are_of_one_word, is_one_word, part_read
from textsiege.attackers.resources.helper_models import SENTENCEPIECE, MaskedLM
from textsiege.attackers.resources.word_vectors import WordVectors
from textsiege.core.truncation import truncation_of

_swaps = textattack.transformations
utils = textattack.shared.utils
WordSwap: Any = _swaps.WordSwap
CompositeTransformation: Any = _swaps.CompositeTransformation
WordSwapHomoglyphSwap: Any = _swaps.WordSwapHomoglyphSwap
_PlainEmbedding: Any = textattack.shared.WordEmbedding

MAX_DISGUISED_LETTERS = 200
SPARE_PREDICTIONS = 1_024  # BAE passes over punctuation until it has enough words


class WordEmbedding(_PlainEmbedding):
    """Its own cosine makes two tensors for each pair of words, and keeps every result."""

    def __init__(self, table: WordVectors) -> None:
        super().__init__(table.vectors, table.rows, table.words, table.nearest)
        self._table = table

    def get_cos_sim(self, a: int | str, b: int | str) -> float:
        first, second = (
            self.word2index(each) if isinstance(each, str) else each for each in (a, b)
        )
        return self._table.cosine(first, second)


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


class PluginSwap(WordSwap):
    """The swaps that a user's `Attack` proposes."""

    deterministic = False  # so that TextAttack does not cache its candidates

    def __init__(self, candidates: Callable[[list[str], int], list[str]]) -> None:
        super().__init__()
        self.candidates = candidates

    def _get_transformations(self, text: Any, indices_to_modify: Iterable[int]) -> list[Any]:
        return [
            text.replace_word_at_index(index, word)
            for index in sorted(map(int, indices_to_modify))
            for word in self.candidates(text.words, index)
        ]


class _MaskedSwap(WordSwap):
    """The candidates of `WordSwapMaskedLM`, from a pooled model with no fixed padding."""

    def __init__(self, model: MaskedLM, count: int) -> None:
        super().__init__()
        self.model = model
        self.count = count
        self.truncation = truncation_of(model.tokenizer, model.max_length)
        # With any mask beyond the truncation, the model is given the same text.
        self.mask_position = lru_cache(maxsize=1)(model.mask_position)

    def _get_transformations(self, text: Any, indices_to_modify: Iterable[int]) -> list[Any]:
        candidates = []
        for index in indices_to_modify:
            masked = self._masked(text, index, self.model.tokenizer.mask_token)
            position = self.mask_position(masked)
            if position is not None:
                words = [word.strip("Ġ") for word in self._words(text, masked, index, position)]
                candidates += [
                    text.replace_word_at_index(index, word)
                    for word in words
                    if word != text.words[index]
                ]
        return candidates

    def _masked(self, text: Any, index: int, words: str) -> str:
        return part_read(text.replace_word_at_index(index, words), self.truncation)

    def _words(self, text: Any, masked: str, index: int, position: int) -> list[str]:
        raise NotImplementedError


def _whole_words(pieces: Iterable[str], masked: str, mask: str) -> Iterator[str]:
    """A piece that follows a space is marked. In a script with none, any may be a word."""
    before = masked.partition(mask)[0][-1:]
    for piece in pieces:
        word = piece.removeprefix("\u2581")
        if word.isalpha() and (word != piece or before.strip()):
            yield word


class BERTAttackSwap(_MaskedSwap):
    def __init__(self, model: MaskedLM, count: int, max_combinations: int | None) -> None:
        super().__init__(model, count)
        self.max_combinations = max_combinations

    def _words(self, text: Any, masked: str, index: int, position: int) -> list[str]:
        tokenizer = self.model.tokenizer
        pieces = len(tokenizer.encode(text.words[index], add_special_tokens=False))
        [best] = self.model.best_tokens(
            [(part_read(text, self.truncation), range(position, position + pieces), self.count)]
        )
        choices = [tokenizer.convert_ids_to_tokens(row.tolist()) for row in best]
        if self.model.model_type == SENTENCEPIECE:
            joined = map("".join, islice(product(*choices), self.max_combinations))
            return list(islice(_whole_words(joined, masked, tokenizer.mask_token), self.count))
        if len(choices) == 1:
            return [
                token
                for token in choices[0]
                if is_one_word(token)
                and not utils.check_if_subword(token, self.model.model_type, index == 0)
            ]
        # TextAttack scores every combination but discards the sorted list, so its candidates are
        # the first ones in this order. Stopping there gives the same words without the wait.
        combinations = islice(product(*choices), self.max_combinations)
        words = ("".join(tokens).replace("##", "") for tokens in combinations)
        return list(islice(filter(is_one_word, words), self.count))


class BAESwap(_MaskedSwap):
    def __init__(self, model: MaskedLM, count: int, is_english: bool = True) -> None:
        super().__init__(model, count)
        self.letter = "[a-zA-Z]" if is_english else r"[^\W\d_]"

    def _words(self, text: Any, masked: str, index: int, position: int) -> list[str]:
        question = (masked, range(position, position + 1), self.count + SPARE_PREDICTIONS)
        [[best]] = self.model.best_tokens([question])
        model_type, tokenizer = self.model.model_type, self.model.tokenizer
        if model_type == SENTENCEPIECE:
            pieces = tokenizer.convert_ids_to_tokens(best.tolist())
            return list(islice(_whole_words(pieces, masked, tokenizer.mask_token), self.count))
        tokens = (
            utils.strip_BPE_artifacts(token, model_type)
            if utils.check_if_subword(token, model_type, position == 1)
            else token
            for token in map(self.model.tokenizer.convert_ids_to_tokens, best.tolist())
        )
        words = (
            token
            for token in tokens
            if is_one_word(token) and not utils.check_if_punctuations(token)
        )
        return [
            word
            for word in islice(words, self.count)
            if re.search(self.letter, word) and is_one_word(word.strip("Ġ"))
        ]


class BAEInsertion(BAESwap):
    """BAE-I: a word goes in before or after this one. The pair counts as one changed word."""

    def _get_transformations(self, text: Any, indices_to_modify: Iterable[int]) -> list[Any]:
        candidates = []
        mask = self.model.tokenizer.mask_token
        for index in indices_to_modify:
            for form in ("{new} {old}", "{old} {new}"):
                old = text.words[index]
                masked = self._masked(text, index, form.format(new=mask, old=old))
                position = self.mask_position(masked)
                if position is not None:
                    words = self._words(text, masked, index, position)[: max(1, self.count // 2)]
                    pairs = (form.format(new=word.strip("Ġ"), old=old) for word in words)
                    candidates += [text.replace_word_at_index(index, pair) for pair in pairs]
        return candidates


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


def character_swaps(alphabet: str = "") -> list[Any]:
    letters = {"letters_to_insert": alphabet} if alphabet else {}
    return [
        _swaps.WordSwapNeighboringCharacterSwap(),
        _swaps.WordSwapRandomCharacterSubstitution(**letters),
        _swaps.WordSwapRandomCharacterDeletion(),
        _swaps.WordSwapRandomCharacterInsertion(**letters),
    ]


def bug_swaps() -> list[Any]:
    inside = {"random_one": True, "skip_first_char": True, "skip_last_char": True}
    return [
        _swaps.WordSwapRandomCharacterInsertion(letters_to_insert=" ", **inside),
        _swaps.WordSwapRandomCharacterDeletion(**inside),
        _swaps.WordSwapNeighboringCharacterSwap(**inside),
        HomoglyphSwap(),
    ]
