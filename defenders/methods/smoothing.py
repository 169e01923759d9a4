"""Defenders that predict from many random draws."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from textsiege.core.spans import MARKER
from textsiege.core.victim import Draw
from textsiege.defenders.base import Defender, TrainingPlan
from textsiege.defenders.step import Step

if TYPE_CHECKING:
    from textsiege.core.text import Text
    from textsiege.victims.transformer.classifier import Classifier

AT_INFERENCE = {"min": 1, "inference": True}  # a change to these trains nothing again
VALIDATION_DRAWS = 2


@dataclass(frozen=True)
class Randomised(Defender):
    """The deployed rule takes up to `draws`. A search sees the mean of `search_draws`."""

    randomised: ClassVar[bool] = True

    draws: int = field(default=100, metadata=AT_INFERENCE)
    search_draws: int = field(default=20, metadata=AT_INFERENCE)

    def probabilities(
        self, classifier: Classifier, asked: Sequence[Draw]
    ) -> tuple[list[np.ndarray], int]:
        """A row for each question, and the number of passes that they took."""
        raise NotImplementedError

    def amend_plan(self, plan: TrainingPlan, needed: Path | None) -> TrainingPlan:
        """Choose the epoch on a few draws, since the plain classifier is never deployed."""
        defaults: Any = {
            setting.name: setting.default
            for setting in fields(self)
            if setting.metadata.get("inference")
        }
        with_few_draws = replace(self, **defaults | {"search_draws": VALIDATION_DRAWS})

        def scores(classifier: Classifier, texts: Sequence[Text]) -> np.ndarray:
            from textsiege.victims.randomised import SmoothedVictim

            return SmoothedVictim(with_few_draws, classifier).drawn(
                [Draw(text, seed, False) for seed, text in enumerate(texts)]
            )

        return replace(plan, validates_by=scores)

    @property
    def changes_prediction(self) -> bool:
        return True


@dataclass(frozen=True)
class Smoothed(Randomised):
    """A randomised defender that draws copies of the text itself."""

    rule: Literal["vote", "mean"] = field(default="vote", metadata={"inference": True})

    def material(self, classifier: Classifier) -> Any:
        """What `draw` takes its replacements from."""
        raise NotImplementedError

    def draw(self, words: list[str], chances: np.ndarray, material: Any, /) -> list[str]:
        """Make one copy of the words, from a uniform random number for each."""
        raise NotImplementedError

    def copies(self, text: Text, count: int, seed: int, material: Any) -> list[Text]:
        """Draw `count` copies. Under one seed, a word's random numbers depend only on its place."""
        if not isinstance(text, str):
            halves = (
                self.copies(half, count, seed + offset, material)
                for offset, half in enumerate(text)
            )
            return list(zip(*halves, strict=True))
        if MARKER.search(text):
            return self._marked_copies(text, count, seed, material)
        words = text.split()
        chances = np.random.default_rng(seed).random((len(words), count)).T
        return [" ".join(self.draw(words, copy_chances, material)) for copy_chances in chances]

    def _marked_copies(self, text: str, count: int, seed: int, material: Any) -> list[Text]:
        """The words between the markers are drawn as one text, and the markers put back."""
        marks = [mark[0] for mark in MARKER.finditer(text)]
        parts = [part.split() for part in MARKER.sub("\0", text.replace("\0", " ")).split("\0")]
        copies: list[Text] = []
        for copy in self.copies(" ".join(chain(*parts)), count, seed, material):
            drawn = iter(str(copy).split())
            pieces = [" ".join(islice(drawn, len(part))) for part in parts[:-1]] + [" ".join(drawn)]
            spaced = (f" {mark} " for mark in marks)
            copies.append("".join(chain(*zip_longest(pieces, spaced, fillvalue=""))))
        return copies

    def disturbed(self, step: Step) -> Step:
        seeds = np.random.randint(2**31, size=len(step.texts)).tolist()
        return step.on(self._once_each(step.texts, seeds, step.classifier))

    def train_step(self, step: Step) -> None:
        self.disturbed(step).loss().backward()

    def amend_plan(self, plan: TrainingPlan, needed: Path | None) -> TrainingPlan:
        return plan  # `for_validation` draws the copies

    def for_validation(self, texts: Sequence[Text], classifier: Classifier) -> Sequence[Text]:
        return self._once_each(texts, range(len(texts)), classifier)

    def probabilities(
        self, classifier: Classifier, asked: Sequence[Draw]
    ) -> tuple[list[np.ndarray], int]:
        counts = [self.draws if deployed else self.search_draws for _, _, deployed in asked]
        material = self.material(classifier)
        copies = [
            copy
            for (text, seed, _), count in zip(asked, counts, strict=True)
            for copy in self.copies(text, count, seed, material)
        ]
        logits = classifier.logits(copies)
        rows = mean_probabilities(logits, counts)
        for number, votes in enumerate(np.split(logits.argmax(axis=1), np.cumsum(counts)[:-1])):
            _, _, deployed = asked[number]
            if deployed and self.rule == "vote":
                rows[number] = np.bincount(votes, minlength=logits.shape[1]) / len(votes)
        return rows, len(copies)

    def _once_each(
        self, texts: Sequence[Text], seeds: Sequence[int], model: Classifier
    ) -> list[Text]:
        material = self.material(model)
        return [
            self.copies(text, 1, seed, material)[0] for text, seed in zip(texts, seeds, strict=True)
        ]


def mean_probabilities(logits: np.ndarray, counts: Sequence[int]) -> list[np.ndarray]:
    """The mean softmax of each run of rows, where `counts` gives the runs' lengths."""
    from scipy.special import softmax

    runs = np.split(softmax(logits, axis=1), np.cumsum(counts)[:-1])
    return [run.mean(axis=0) for run in runs]
