"""Randomised smoothing: predicting from many random draws.

RanMASK (Zeng et al., 2021) with its certificate, and SAFER (Ye, Gong and Liu, 2020).
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import chain, islice, zip_longest
from math import comb
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from textsiege.core.spans import MARKER
from textsiege.core.victim import Draw
from textsiege.defenders.base import Defender, TrainingPlan
from textsiege.defenders.methods.synonyms import SynonymDefender, synonyms_of
from textsiege.defenders.step import Step

if TYPE_CHECKING:
    from textsiege.core.text import Text
    from textsiege.defenders.methods.synonyms import Synonyms
    from textsiege.victims.transformer.classifier import Classifier

AT_INFERENCE = {"min": 1, "inference": True}  # a change to these trains nothing again
VALIDATION_DRAWS = 2
MIN_KEPT = 2
CERTIFICATE_DRAWS = 5_000
CERTIFICATE_CONFIDENCE = 0.95
_WORD = re.compile(r"\w(?:.*\w)?")  # less the punctuation round it


@dataclass(frozen=True)
class Randomised(Defender):
    """The deployed rule takes up to `draws`. A search sees the mean of `search_draws`."""

    randomised = True

    draws: int = field(default=100, metadata=AT_INFERENCE)
    search_draws: int = field(default=20, metadata=AT_INFERENCE)

    def probabilities(
        self, classifier: Classifier, asked: Sequence[Draw]
    ) -> tuple[list[np.ndarray], int]:
        """A row for each question, and the number of passes that they took."""
        raise NotImplementedError

    def validation_rule(self) -> Self:
        """Its inference settings are at their defaults, so that they do not change the weights."""
        defaults: Any = {
            setting.name: setting.default
            for setting in fields(self)
            if setting.metadata.get("inference")
        }
        return replace(self, **defaults | {"search_draws": VALIDATION_DRAWS})

    def amend_plan(self, plan: TrainingPlan, needed: Path | None) -> TrainingPlan:
        """Choose the epoch on a few draws, since the plain classifier is never deployed."""

        def scores(classifier: Classifier, texts: Sequence[Text]) -> np.ndarray:
            from textsiege.victims.randomised import SmoothedVictim

            return SmoothedVictim(self.validation_rule(), classifier).drawn(
                [Draw(text, seed, False) for seed, text in enumerate(texts)]
            )

        return replace(plan, validation_scores=scores)

    @property
    def changes_prediction(self) -> bool:
        return True


@dataclass(frozen=True)
class Smoothed(Randomised):
    """A randomised defender that draws copies of the text itself."""

    rule: Literal["vote", "mean"] = field(default="vote", metadata={"inference": True})

    def replacements(self, classifier: Classifier) -> Any:
        """What `draw` takes its replacements from."""
        raise NotImplementedError

    def draw(self, words: list[str], uniforms: np.ndarray, replacements: Any, /) -> list[str]:
        """Make one copy of the words, from a uniform random number for each."""
        raise NotImplementedError

    def copies(self, text: Text, count: int, seed: int, replacements: Any) -> list[Text]:
        """Draw `count` copies. Under one seed, a word's random numbers depend only on its place."""
        if not isinstance(text, str):
            halves = (
                self.copies(half, count, seed + offset, replacements)
                for offset, half in enumerate(text)
            )
            return list(zip(*halves, strict=True))
        if MARKER.search(text):
            return self._marked_copies(text, count, seed, replacements)
        words = text.split()
        uniforms = np.random.default_rng(seed).random((len(words), count)).T
        return [" ".join(self.draw(words, own, replacements)) for own in uniforms]

    def _marked_copies(self, text: str, count: int, seed: int, replacements: Any) -> list[Text]:
        """The words between the markers are drawn as one text, and the markers put back."""
        marks = [mark[0] for mark in MARKER.finditer(text)]
        parts = [part.split() for part in MARKER.sub("\0", text.replace("\0", " ")).split("\0")]
        copies: list[Text] = []
        for copy in self.copies(" ".join(chain(*parts)), count, seed, replacements):
            drawn = iter(str(copy).split())
            pieces = [" ".join(islice(drawn, len(part))) for part in parts[:-1]] + [" ".join(drawn)]
            spaced = (f" {mark} " for mark in marks)
            copies.append("".join(chain(*zip_longest(pieces, spaced, fillvalue=""))))
        return copies

    def perturb(self, step: Step) -> Step:
        seeds = np.random.randint(2**31, size=len(step.texts)).tolist()
        return step.on(self._one_copy_each(step.texts, seeds, step.classifier))

    def train_step(self, step: Step) -> None:
        self.perturb(step).loss().backward()

    def amend_plan(self, plan: TrainingPlan, needed: Path | None) -> TrainingPlan:
        return plan  # `for_validation` draws the copies

    def for_validation(self, texts: Sequence[Text], classifier: Classifier) -> Sequence[Text]:
        return self._one_copy_each(texts, range(len(texts)), classifier)

    def probabilities(
        self, classifier: Classifier, asked: Sequence[Draw]
    ) -> tuple[list[np.ndarray], int]:
        counts = [self.draws if deployed else self.search_draws for _, _, deployed in asked]
        replacements = self.replacements(classifier)
        copies = [
            copy
            for (text, seed, _), count in zip(asked, counts, strict=True)
            for copy in self.copies(text, count, seed, replacements)
        ]
        logits = classifier.logits(copies)
        rows = mean_probabilities(logits, counts)
        for number, votes in enumerate(np.split(logits.argmax(axis=1), np.cumsum(counts)[:-1])):
            _, _, deployed = asked[number]
            if deployed and self.rule == "vote":
                rows[number] = np.bincount(votes, minlength=logits.shape[1]) / len(votes)
        return rows, len(copies)

    def _one_copy_each(
        self, texts: Sequence[Text], seeds: Sequence[int], model: Classifier
    ) -> list[Text]:
        replacements = self.replacements(model)
        return [
            self.copies(text, 1, seed, replacements)[0]
            for text, seed in zip(texts, seeds, strict=True)
        ]


def mean_probabilities(logits: np.ndarray, counts: Sequence[int]) -> list[np.ndarray]:
    """The mean softmax of each run of rows, where `counts` gives the runs' lengths."""
    from scipy.special import softmax

    runs = np.split(softmax(logits, axis=1), np.cumsum(counts)[:-1])
    return [run.mean(axis=0) for run in runs]


@dataclass(frozen=True)
class RanMASK(Smoothed):
    """Train and predict on copies of a text with words masked at random."""

    mask_rate: float = field(default=0.3, metadata={"min": 0, "max": 1})
    certify: bool = field(default=False, metadata={"unkeyed": True})

    def __post_init__(self) -> None:
        if self.certify and self.rule != "vote":
            raise ValueError('the certificate is for a vote, so `certify` needs rule = "vote"')

    def replacements(self, classifier: Classifier) -> str:
        return classifier.tokenizer.mask_token

    def draw(self, words: list[str], uniforms: np.ndarray, mask: str) -> list[str]:
        masked = set(uniforms.argsort()[: self._masked(len(words))].tolist())
        return [mask if place in masked else word for place, word in enumerate(words)]

    @property
    def certificate_draws(self) -> int:
        return CERTIFICATE_DRAWS if self.certify else 0

    def certificate(
        self, classifier: Classifier, text: Text, label: int, attacked: str, seed: int
    ) -> dict[str, int | None]:
        copies = self.copies(text, CERTIFICATE_DRAWS, seed, self.replacements(classifier))
        votes = int((classifier.logits(copies).argmax(axis=1) == label).sum())
        words = len(MARKER.sub(" ", attacked).split())
        kept = words - self._masked(words)
        radius = certified_radius(votes, CERTIFICATE_DRAWS, words, kept)
        counts = {"votes": votes, "draws": CERTIFICATE_DRAWS, "words": words, "kept": kept}
        return {**counts, "radius": radius}

    def _masked(self, words: int) -> int:
        return max(0, min(round(self.mask_rate * words), words - MIN_KEPT))


def certified_radius(votes: int, draws: int, words: int, kept: int) -> int | None:
    """The most replaced words that cannot turn the vote. None if even the clean one is unsure."""
    from scipy.stats import beta

    share = beta.ppf(1 - CERTIFICATE_CONFIDENCE, votes, draws - votes + 1) if votes else 0.0
    # Only a copy that keeps a replaced word can change its vote.
    swayed = (1 - comb(words - radius, kept) / comb(words, kept) for radius in range(words + 1))
    held = sum(bool(share - swayed_share > 0.5) for swayed_share in swayed)
    return held - 1 if held else None


@dataclass(frozen=True)
class SAFER(SynonymDefender, Smoothed):
    """Train and predict on copies of a text with words swapped for random ones near them."""

    set_size: int = field(default=9, metadata={"min": 1, "max": 1_000})
    # Published: 1. A small model cannot learn from few texts of which every word is another.
    swap_rate: float = field(default=0.5, metadata={"above": 0, "max": 1})

    def replacements(self, classifier: Classifier) -> Synonyms:
        return synonyms_of(classifier)

    def draw(self, words: list[str], uniforms: np.ndarray, synonyms: Synonyms) -> list[str]:
        return [
            self._swapped(word, uniform, synonyms)
            for word, uniform in zip(words, uniforms.tolist(), strict=True)
        ]

    def _swapped(self, written: str, uniform: float, synonyms: Synonyms) -> str:
        match = _WORD.search(written)
        if match is None or uniform >= self.swap_rate:
            return written
        word = match[0].lower()
        if word not in synonyms.links:
            return written
        nearest = synonyms.nearest(word, self.set_size)
        other = nearest[int(uniform / self.swap_rate * len(nearest))]
        if other == word:
            return written
        cased = other.capitalize() if match[0][0].isupper() else other
        return written[: match.start()] + cased + written[match.end() :]
