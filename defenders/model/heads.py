"""How a model reads a task: its output layer, its inputs and its loss."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import torch
from torch import Tensor
from transformers import AutoModelForSequenceClassification

from textsiege.core.examples import Answer
from textsiege.core.text import Text
from textsiege.defenders.objective import Objective

from .tokens import Tokens, tokenise


class Head(Protocol):
    auto_model: ClassVar[Any]  # the class of transformers that loads it
    first_token_only: ClassVar[bool]  # which allows the packed pass, and a shorter last layer

    def encode(self, tokenizer: Any, texts: Sequence[Text], max_length: int) -> list[Tokens]: ...

    def targets(self, labels: Sequence[Answer], device: torch.device) -> Tensor:
        """A batch's right answers, as `loss` takes them."""

    def loss(
        self, logits: Tensor, targets: Tensor, objective: Objective, log: dict[str, list[float]]
    ) -> Tensor: ...

    def constant_loss(self, labels: Sequence[Answer]) -> float:
        """The least mean loss of a model that ignores the texts."""


@dataclass(frozen=True)
class SequenceHead:
    """One row of logits for each text."""

    auto_model: ClassVar[Any] = AutoModelForSequenceClassification
    first_token_only: ClassVar[bool] = True

    def encode(self, tokenizer: Any, texts: Sequence[Text], max_length: int) -> list[Tokens]:
        return tokenise(tokenizer, texts, max_length)

    def targets(self, labels: Sequence[int], device: torch.device) -> Tensor:
        return torch.tensor(labels, device=device)

    def loss(
        self, logits: Tensor, targets: Tensor, objective: Objective, log: dict[str, list[float]]
    ) -> Tensor:
        return objective.loss(logits, targets, log)

    def constant_loss(self, labels: Sequence[int]) -> float:
        shares = (count / len(labels) for count in Counter(labels).values())
        return -sum(share * math.log(share) for share in shares)


SEQUENCE: Head = SequenceHead()
HEADS: dict[str, Head] = {"sequence": SEQUENCE}
