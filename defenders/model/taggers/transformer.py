"""A transformers model that tags each word at its first piece."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from textsiege.core.entities import Tagged, split_tag, tagged_by
from textsiege.core.text import Text
from textsiege.defenders.model.heads import WORDS
from textsiege.defenders.model.taggers.base import Tagger
from textsiege.defenders.model.word_rows import windows, word_rows
from textsiege.victims.transformer.architectures import anatomy_of
from textsiege.victims.transformer.classifier import AtFirsts
from textsiege.victims.transformer.custom_network import finite
from textsiege.victims.transformer.outputs import tag_names
from textsiege.victims.transformer.tokens import Batch, Tokens


class TransformerTagger(Tagger, AtFirsts):
    def __init__(self, model: Any, tokenizer: Any, max_length: int) -> None:
        super().__init__(model, tokenizer, max_length, WORDS)
        self.may_pack = True
        self.tags = tag_names(model.config)

    @property
    def classes(self) -> list[str]:
        return sorted({split_tag(tag)[1] for tag in self.tags} - {""})

    def read(self, texts: Sequence[Text]) -> list[Tokens]:
        return word_rows(self.tokenizer, list(map(str, texts)), self.mimic is not None)

    def batch(self, rows: Sequence[Tokens]) -> Batch:
        parts = [part for row in rows for part in windows(row, self.tokenizer, self.max_length)]
        return replace(super().batch(parts), word_counts=[len(row.firsts) for row in rows])

    def tagged(self, rows: list[Tokens]) -> list[Tagged]:
        by_row = [windows(row, self.tokenizer, self.max_length) for row in rows]
        parts = [part for own in by_row for part in own]
        packs = bool(self.may_pack and anatomy_of(self.model))
        run = partial(self._packed, self._encoder(None, None)) if packs else self._plain
        scores: dict[int, np.ndarray] = {}
        for numbers, logits in self._budget.batches(parts, run, self.device, packs):
            ends = np.cumsum([len(parts[number].firsts) for number in numbers])
            scores.update(zip(numbers, np.split(finite(logits), ends[:-1]), strict=True))
        in_order = map(scores.__getitem__, range(len(parts)))
        sentences = (np.concatenate([*islice(in_order, len(own))]) for own in by_row)
        return [tagged_by(sentence, self.tags) for sentence in sentences]
