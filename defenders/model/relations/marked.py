"""A linear layer on the states of the opening markers (Peng et al., 2020).

It is stored as a token classifier with a block of outputs for each marker. Their sum is that layer.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from torch import Tensor
from transformers import AutoModelForTokenClassification

from textsiege.core.spans import MARKER
from textsiege.core.text import Text, field_of, fields_of
from textsiege.defenders.model.heads import SequenceHead
from textsiege.victims.transformer.classifier import AtFirsts
from textsiege.victims.transformer.outputs import class_names
from textsiege.victims.transformer.tokens import Tokens

MARKERS_KEY = "textsiege_markers"  # in its config: how many pairs it reads
UNCUT = 10**7


@dataclass(frozen=True)
class MarkerHead(SequenceHead):
    auto_model: ClassVar[Any] = AutoModelForTokenClassification
    first_token_only: ClassVar[bool] = False

    pairs: int = 2

    def outputs(self, classes: Sequence[str]) -> list[str]:
        return [f"E{number}:{name}" for number in range(1, self.pairs + 1) for name in classes]


class MarkedClassifier(AtFirsts):
    def __init__(self, model: Any, tokenizer: Any, max_length: int) -> None:
        self.pairs = getattr(model.config, MARKERS_KEY)
        super().__init__(model, tokenizer, max_length, MarkerHead(self.pairs))
        self.may_pack = True
        # BERT keeps rows for such uses. Another vocabulary lends its last, and so rarest, tokens.
        ids = sorted(set(tokenizer.get_vocab().values()) - set(tokenizer.all_special_ids))
        unused = [
            each
            for each in ids[:200]
            if tokenizer.convert_ids_to_tokens(each).startswith("[unused")
        ]
        self.marker_ids = (unused or ids[::-1])[: 2 * self.pairs]

    @property
    def classes(self) -> list[str]:
        names = class_names(self.model.config)
        return [name.partition(":")[2] for name in names[: len(names) // self.pairs]]

    def read(self, texts: Sequence[Text]) -> list[Tokens]:
        """A separator stands in for each marker, since a tokenizer would split its spelling."""
        separator = self.tokenizer.sep_token

        def stood_in(text: Text) -> Text:
            first, *rest = fields_of(text)
            first = MARKER.sub(f" {separator}", first.replace(separator, " "))
            first = re.sub(f"(?<={re.escape(separator)})(?! )", " ", first)
            return (first, rest[0]) if rest else first

        rows = self.tokenised(list(map(stood_in, texts)), UNCUT)
        return [
            self._with_markers(row, field_of(text, 0))
            for row, text in zip(rows, texts, strict=True)
        ]

    def _with_markers(self, row: Tokens, text: str) -> Tokens:
        numbers = [
            2 * int(mark["opens"] or mark["closes"]) - 1 - bool(mark["opens"])
            for mark in MARKER.finditer(text)
        ]
        if sorted(numbers) != list(range(2 * self.pairs)):
            raise ValueError(
                f"the model reads {self.pairs} marked spans. Set task.protect and task.mark"
            )
        ids = np.array(row.ids)
        separators = np.flatnonzero(ids == self.tokenizer.sep_token_id)
        places = separators[: len(numbers)]
        ids[places] = np.take(self.marker_ids, numbers)
        # A long text loses the tokens that are furthest from any marker.
        distances = abs(np.arange(len(ids))[:, None] - places).min(axis=1)
        distances[[0, *separators]] = 0
        kept = np.sort(
            distances.argsort(kind="stable")[: max(self.max_length, len(separators) + 1)]
        )
        moved = {old: new for new, old in enumerate(kept.tolist())}
        return Tokens(
            ids[kept].tolist(),
            np.take(row.segments, kept).tolist(),
            tuple((moved[place], word) for place, word in row.spelled if place in moved),
            firsts=tuple(moved[places[numbers.index(2 * pair)]] for pair in range(self.pairs)),
        )

    def _outputs(self, logits: Tensor) -> Tensor:
        return logits  # until they are gathered

    def gathered(self, logits: Tensor) -> Tensor:
        blocks = logits.view(-1, self.pairs, self.pairs, logits.shape[-1] // self.pairs)
        return super()._outputs(blocks.diagonal(dim1=1, dim2=2).sum(dim=-1))
