"""SENT (Ma et al., 2021): negative training, which is slow to learn a wrong label, finds them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from textsiege.defenders.base import Defender, LabelledTexts, TrainingPlan
from textsiege.defenders.step import Step

if TYPE_CHECKING:
    from torch import Tensor

PROBABILITIES_FILE = "training_chances.npy"  # a round's probabilities, for each training example
FILTERED = -1
LEAST_TOP = 0.01  # of a class that a round has learnt at all
SURE = 0.99
SHARE = {"min": 0, "max": 1}


@dataclass(frozen=True)
class SENT(Defender):
    """Find mislabelled rows by negative training, relabel or drop them, and train anew."""

    doubt_below: float = field(default=0.25, metadata=SHARE)  # of its class's highest probability
    relabel_above: float = field(default=0.7, metadata=SHARE)
    rounds: int = field(default=1, metadata={"min": 0, "max": 100})  # after the first
    negative_epochs: int = field(default=5, metadata={"min": 1})  # of each

    def needs(self) -> NegativeRound | None:
        return NegativeRound(
            self.doubt_below, self.relabel_above, self.rounds, self.negative_epochs
        )

    def amend_plan(self, plan: TrainingPlan, needed: Path | None) -> TrainingPlan:
        if needed is None:
            return plan
        texts, labels = plan.examples
        probabilities = np.load(needed / PROBABILITIES_FILE)[: len(labels)]
        # Another defence may have added examples after the data's.
        refined = [
            *self.refine(probabilities, np.array(labels[: len(probabilities)])).tolist(),
            *labels[len(probabilities) :],
        ]
        kept = [number for number, label in enumerate(refined) if label != FILTERED]
        return replace(
            plan, examples=LabelledTexts([texts[n] for n in kept], [refined[n] for n in kept])
        )

    def refine(self, probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Each row's label, another one, or FILTERED. It starts from the labels as first given."""
        own = probabilities[np.arange(len(labels)), labels]
        tops = np.zeros(probabilities.shape[1])
        np.maximum.at(tops, labels, own)
        floors = np.minimum(tops, self.doubt_below * tops * np.where(tops > SURE, 2, 1))
        if isinstance(self, NegativeRound):
            floors[tops < LEAST_TOP] = 0
        others = np.where(
            probabilities.max(axis=1) > self.relabel_above, probabilities.argmax(axis=1), FILTERED
        )
        return np.where(own < floors[labels], others, labels)


@dataclass(frozen=True)
class NegativeRound(SENT):
    """A model that learns which classes a text is not, on the rows that the last round left."""

    def needs(self) -> NegativeRound | None:
        return replace(self, rounds=self.rounds - 1) if self.rounds else None

    def amend_plan(self, plan: TrainingPlan, needed: Path | None) -> TrainingPlan:
        return replace(super().amend_plan(plan, needed), epochs=self.negative_epochs)

    def train_step(self, step: Step) -> None:
        logits = step.logits()
        step.record(
            "probability of the label", logits.softmax(dim=1).gather(1, step.labels[:, None]).mean()
        )
        step.losses.append((loss := negative_loss(logits, step.labels)).detach())
        loss.backward()


def negative_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """The mean of -log(1 - p), summed over the other classes. With two, it is cross-entropy."""
    import torch

    logs = logits.log_softmax(dim=1)
    best = logs.argmax(dim=1, keepdim=True)
    # Only the best class can have p near 1, where 1 - p would round to 0.
    rest = logs.scatter(1, best, -torch.inf)
    complements = torch.log1p(-rest.exp()).scatter(1, best, rest.logsumexp(dim=1, keepdim=True))
    return -complements.scatter(1, labels[:, None], 0).sum(dim=1).mean()
