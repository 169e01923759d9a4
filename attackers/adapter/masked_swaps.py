"""The candidates of TextAttack's `WordSwapMaskedLM`, from a pooled model with no fixed padding."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice, product
from typing import Any

from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.adapter.swaps import WordSwap
from textsiege.attackers.adapter.text import is_one_word, part_read
from textsiege.attackers.resources.helper_models import MaskedLM
from textsiege.core.reach import reach_of

utils = textattack.shared.utils
SPARE_PREDICTIONS = 1_024  # BAE passes over punctuation until it has enough words


class _MaskedSwap(WordSwap):
    def __init__(self, model: MaskedLM, count: int) -> None:
        super().__init__()
        self.model = model
        self.count = count
        self.reach = reach_of(model.tokenizer, model.max_length)
        # With any mask beyond its reach, the model is given the same text.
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
        return part_read(text.replace_word_at_index(index, words), self.reach)

    def _words(self, text: Any, masked: str, index: int, position: int) -> list[str]:
        raise NotImplementedError


class BERTAttackSwap(_MaskedSwap):
    def __init__(self, model: MaskedLM, count: int, max_combinations: int | None) -> None:
        super().__init__(model, count)
        self.max_combinations = max_combinations

    def _words(self, text: Any, masked: str, index: int, position: int) -> list[str]:
        tokenizer = self.model.tokenizer
        pieces = len(tokenizer.encode(text.words[index], add_special_tokens=False))
        [best] = self.model.best_tokens(
            [(part_read(text, self.reach), range(position, position + pieces), self.count)]
        )
        choices = [tokenizer.convert_ids_to_tokens(row.tolist()) for row in best]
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
    def _words(self, text: Any, masked: str, index: int, position: int) -> list[str]:
        question = (masked, range(position, position + 1), self.count + SPARE_PREDICTIONS)
        [[best]] = self.model.best_tokens([question])
        model_type = self.model.model_type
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
            if re.search("[a-zA-Z]", word) and is_one_word(word.strip("Ġ"))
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
