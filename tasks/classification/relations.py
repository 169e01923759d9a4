"""Relations between marked spans: their triples, the entity-marker head, and a count baseline."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from torch import Tensor, nn

from textsiege.core.spans import MARKER, Span, links_in, unmarked
from textsiege.core.text import Text, field_of, fields_of
from textsiege.victims.transformer.classifier import TokenLevelClassifier
from textsiege.victims.transformer.custom_network import CustomNetwork
from textsiege.victims.transformer.outputs import class_names
from textsiege.victims.transformer.tokens import Tokens

Triple = tuple[str, int, str]  # the head's key, the relation, and the tail's key
NO_TRUNCATION = 10**7
SMOOTHING = 0.1  # added to each count


class EntityPair(NamedTuple):
    sentence: str
    spans: tuple[Span, ...]
    keys: tuple[str, ...]  # each entity's id, or with no task.links, its name in lower case

    @classmethod
    def of(cls, text: Text) -> "EntityPair":
        shown = field_of(text, 0)
        sentence, spans = unmarked(shown)
        if not spans:
            raise ValueError("the model reads marked spans. Set task.protect and task.mark")
        linked = zip(links_in(shown), spans, strict=True)
        return cls(
            sentence, spans, tuple(link or sentence[slice(*span)].lower() for link, span in linked)
        )

    @property
    def names(self) -> list[str]:
        return [self.sentence[slice(*span)] for span in self.spans]


def triples_of(texts: Iterable[Text], labels: Iterable[int]) -> list[Triple]:
    pairs = zip(map(EntityPair.of, texts), labels, strict=True)
    return sorted((pair.keys[0], label, pair.keys[1]) for pair, label in pairs)


def marker_ids(tokenizer: Any, spans: int) -> list[int]:
    """The tokens that open and close each span."""
    # BERT reserves rows for such uses. In another vocabulary, the last tokens are the rarest.
    ids = sorted(set(tokenizer.get_vocab().values()) - set(tokenizer.all_special_ids))
    unused = [n for n in ids[:200] if tokenizer.convert_ids_to_tokens(n).startswith("[unused")]
    return (unused or ids[::-1])[: 2 * spans]


class MarkedClassifier(TokenLevelClassifier):
    """A linear layer on the states of the opening markers (Peng et al., 2020).

    It is stored as a token classifier with a block of outputs for each marker, which are summed.
    """

    kind = "textsiege_markers"  # whose setting is the number of marked spans

    def __init__(self, model: Any, tokenizer: Any, max_length: int) -> None:
        super().__init__(model, tokenizer, max_length)
        self.pairs = getattr(model.config, self.kind)
        self.marker_ids = marker_ids(tokenizer, self.pairs)

    @classmethod
    def output_names(cls, classes: Sequence[str], settings: int) -> list[str]:
        return [f"E{number}:{name}" for number in range(1, settings + 1) for name in classes]

    @property
    def classes(self) -> list[str]:
        names = class_names(self.model.config)
        return [name.partition(":")[2] for name in names[: len(names) // self.pairs]]

    def read(self, texts: Sequence[Text]) -> list[Tokens]:
        """A separator replaces each marker, since a tokenizer would split its spelling."""
        separator = self.tokenizer.sep_token

        def with_separators(text: Text) -> Text:
            first, *rest = fields_of(text)
            first = MARKER.sub(f" {separator}", first.replace(separator, " "))
            first = re.sub(f"(?<={re.escape(separator)})(?! )", " ", first)
            return (first, rest[0]) if rest else first

        rows = self._tokenise(list(map(with_separators, texts)), NO_TRUNCATION)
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
        return logits  # until they are combined

    def combine(self, logits: Tensor) -> Tensor:
        blocks = logits.view(-1, self.pairs, self.pairs, logits.shape[-1] // self.pairs)
        return super()._outputs(blocks.diagonal(dim1=1, dim2=2).sum(dim=-1))


class CountModel(CustomNetwork):
    """It scores a relation by how often the training data has it for this head, and this tail."""

    kind = "counts"

    def __init__(self, settings: dict[str, Any]) -> None:
        super().__init__(nn.Module(), settings)
        self._counts = defaultdict[tuple[int, str], Counter[int]](Counter)  # by role and key
        for head, relation, tail in settings["triples"]:
            self._counts[0, head][relation] += 1
            self._counts[1, tail][relation] += 1

    @classmethod
    def from_settings(cls, settings: dict[str, Any], folder: Path) -> Self:
        return cls(settings)

    def logits(self, texts: Sequence[Text], seen: Any = None) -> np.ndarray:
        self.passes += len(texts)
        counts = np.full((len(texts), 2, len(self.classes)), SMOOTHING)
        for own, text in zip(counts, texts, strict=True):
            for role, key in enumerate(EntityPair.of(text).keys):
                for relation, count in self._counts.get((role, key), {}).items():
                    own[role, relation] += count
        return np.log(counts).sum(axis=1)[:, self.columns or slice(None)]
