"""How a model reads a task: its output layer, its inputs and its loss."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from torch import Tensor
from transformers import AutoModelForSequenceClassification, AutoModelForTokenClassification

from textsiege.core.entities import Entities, as_tags, entities_in, tags_for, words_in
from textsiege.core.examples import Answer
from textsiege.core.task import Task
from textsiege.core.text import Text
from textsiege.defenders.model.word_rows import word_rows
from textsiege.defenders.objective import Objective
from textsiege.victims.transformer.tokens import Batch, Tokens, tokenise


class Head(Protocol):
    auto_model: ClassVar[Any]  # the class of transformers that loads it
    first_token_only: ClassVar[bool]  # which allows a shorter last layer

    def outputs(self, classes: Sequence[str]) -> list[str]:
        """The name of each logit."""

    def encode(self, tokenizer: Any, texts: Sequence[Text], max_length: int) -> list[Tokens]: ...

    def targets(self, labels: Sequence[Answer], batch: Batch, outputs: Sequence[str]) -> Tensor:
        """A batch's right answers, as `loss` takes them."""

    def loss(
        self, logits: Tensor, targets: Tensor, objective: Objective, log: dict[str, list[float]]
    ) -> Tensor: ...

    def constant_loss(self, texts: Sequence[Text], labels: Sequence[Answer]) -> float:
        """The least mean loss of a model that ignores the texts."""


@dataclass(frozen=True)
class SequenceHead:
    """One row of logits for each text."""

    auto_model: ClassVar[Any] = AutoModelForSequenceClassification
    first_token_only: ClassVar[bool] = True

    def outputs(self, classes: Sequence[str]) -> list[str]:
        return list(classes)

    def encode(self, tokenizer: Any, texts: Sequence[Text], max_length: int) -> list[Tokens]:
        return tokenise(tokenizer, texts, max_length)

    def targets(self, labels: Sequence[int], batch: Batch, outputs: Sequence[str]) -> Tensor:
        return batch.ids.new_tensor(labels)

    def loss(
        self, logits: Tensor, targets: Tensor, objective: Objective, log: dict[str, list[float]]
    ) -> Tensor:
        return objective.loss(logits, targets, log)

    def constant_loss(self, texts: Sequence[Text], labels: Sequence[int]) -> float:
        return _entropy(labels)


@dataclass(frozen=True)
class WordHead:
    """One row of logits for each word, at its first piece. A batch's words lie end to end."""

    auto_model: ClassVar[Any] = AutoModelForTokenClassification
    first_token_only: ClassVar[bool] = False

    def outputs(self, classes: Sequence[str]) -> list[str]:
        return tags_for(classes)

    def encode(self, tokenizer: Any, texts: Sequence[Text], max_length: int) -> list[Tokens]:
        return word_rows(tokenizer, list(map(str, texts)))

    def targets(self, labels: Sequence[Entities], batch: Batch, outputs: Sequence[str]) -> Tensor:
        numbers = {tag: number for number, tag in enumerate(outputs)}
        return batch.ids.new_tensor([numbers[tag] for tag in _tags(labels, batch.word_counts)])

    def loss(
        self, logits: Tensor, targets: Tensor, objective: Objective, log: dict[str, list[float]]
    ) -> Tensor:
        return objective.loss(logits, targets, log)

    def constant_loss(self, texts: Sequence[Text], labels: Sequence[Entities]) -> float:
        return _entropy(_tags(labels, [len(words_in(str(text))) for text in texts]))


def _tags(labels: Sequence[Entities], word_counts: Sequence[int]) -> list[str]:
    sentences = zip(map(entities_in, labels), word_counts, strict=True)
    return [tag for entities, words in sentences for tag in as_tags(entities, words)]


def _entropy(values: Sequence[Any]) -> float:
    shares = (count / len(values) for count in Counter(values).values())
    return -sum(share * math.log(share) for share in shares)


SEQUENCE: Head = SequenceHead()
WORDS: Head = WordHead()
HEADS: dict[str, Head] = {"sequence": SEQUENCE, "words": WORDS}


def markers_for(task: Task) -> int:
    """How many pairs of markers a new classifier of this task reads."""
    return task.marked_spans if task.scores_classes else 0
