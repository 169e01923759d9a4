"""A linker: a generator lists candidates, and a ranker scores each. Neither sees the gold."""

import random
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from textsiege.core.knowledge import Ranked, golds_in
from textsiege.core.text import Text
from textsiege.defenders.model.linkers.candidates import (
    MOST_CANDIDATES,
    Candidate,
    Generator,
    mention_of,
)
from textsiege.defenders.objective import Objective
from textsiege.victims.transformer.batching import scored_once
from textsiege.victims.transformer.classifier import Classifier

Trial = tuple[Text, Candidate]


class LinkingModel(Classifier):
    generator: Generator
    settings: dict[str, Any]

    def scores(self, trials: list[Trial]) -> np.ndarray:
        """Each is the same alone and in any batch, but for rounding."""
        raise NotImplementedError

    def logits(
        self, texts: Sequence[Text], seen: dict[bytes, np.ndarray] | None = None
    ) -> np.ndarray:
        if self.training:
            self.eval()
        return scored_once(texts, self._ranked, seen)

    def _ranked(self, texts: list[Text]) -> list[Ranked]:
        lists = self.generator.candidates(texts)
        if self.settings.get("exact_wins"):
            lists = [[each for each in own if each.cosine >= 1] or own for own in lists]
        trials = [
            (text, each) for text, own in zip(texts, lists, strict=True) if own[1:] for each in own
        ]
        self.passes += len(trials)
        scores = iter(self.scores(trials) if trials else ())
        return [
            Ranked(
                tuple(each.answer for each in own),
                np.array([*islice(scores, len(own))] if own[1:] else [0.0] * len(own)),
            )
            for own in lists
        ]

    @property
    def read_words(self) -> None:
        return None

    def gains(self, text: Text, others: Sequence[Text], label: int) -> np.ndarray:
        raise NotImplementedError("a linker's gradient is not followed")

    def save_parts(self, folder: Path) -> None:
        self.generator.save(folder)

    def load_parts(self, folder: Path) -> None:
        self.generator = Generator.load(folder)


class TrainedRanker(LinkingModel):
    """It learns to put the gold's score a `margin` above those of some `negatives`."""

    def training_trials(self, texts: Sequence[Text], labels: Sequence[str]) -> list[Trial]:
        """For each example, a gold and then its negatives, each under one of its names."""
        knowledge = self.generator.knowledge
        trials: list[Trial] = []
        for text, label, own in zip(texts, labels, self.generator.candidates(texts), strict=True):
            golds = golds_in(label)
            known = [each for each in golds if knowledge.of_acronyms or each in knowledge.entries]
            gold = random.choice(known) if known[1:] else known[0]
            others = [each.answer for each in own if each.answer not in golds]
            others = others or self._any_but(golds) or [gold]
            for answer in (gold, *random.choices(others, k=self.settings["negatives"])):
                name = answer if knowledge.of_acronyms else random.choice(knowledge.entries[answer])
                trials.append(
                    (
                        text,
                        Candidate(answer, name, 0.0, self.generator.uses[mention_of(text), answer]),
                    )
                )
        return trials

    def _any_but(self, golds: list[str]) -> list[str]:
        """A few, so that a step does not take longer with a larger knowledge base."""
        answers = self.generator.answers
        drawn = random.sample(answers, min(len(answers), MOST_CANDIDATES))
        return [each for each in drawn if each not in golds]

    def targets(self, labels: Sequence[str], batch: Any) -> Tensor:
        return torch.zeros(len(labels), dtype=torch.long, device=self.device)  # each gold is first

    def loss(
        self, logits: Tensor, targets: Tensor, objective: Objective, log: dict[str, list[float]]
    ) -> Tensor:
        chances = logits.view(len(targets), -1).sigmoid()
        return (self.settings["margin"] - chances[:, :1] + chances[:, 1:]).clamp_min(0).mean()

    def constant_loss(self, texts: Sequence[Text], labels: Sequence[str]) -> float:
        return self.settings["margin"]
