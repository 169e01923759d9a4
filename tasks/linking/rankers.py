"""Rankers score each candidate that the generator lists: by a rule, or with a transformer."""

import math
import random
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, islice
from pathlib import Path
from statistics import fmean
from typing import Any, Self

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor, nn

from textsiege.core.spans import unmarked
from textsiege.core.text import Text, field_of
from textsiege.tasks.linking.candidates import (
    DECIMALS,
    MAX_CANDIDATES,
    CandidateGenerator,
    LinkCandidate,
    mention_of,
)
from textsiege.tasks.linking.knowledge import Ranked, golds_in
from textsiege.victims.transformer.batching import ScoreCache, score_with_cache
from textsiege.victims.transformer.classifier import Classifier, Criterion
from textsiege.victims.transformer.custom_network import CustomNetwork
from textsiege.victims.transformer.tokens import Batch, Tokens

TextCandidate = tuple[Text, LinkCandidate]
K1, B = 1.2, 0.75  # of BM25
NEXT_SENTENCE = "cls.seq_relationship"


class LinkerNetwork(Classifier):
    """It gives each text a `Ranked`. Neither the generator nor the ranker sees the gold."""

    is_plain = False
    has_low_precision = False
    has_gradients = False
    read_words = None
    generator: CandidateGenerator
    settings: dict[str, Any]

    def scores(self, pairs: list[TextCandidate]) -> np.ndarray:
        """Each is the same alone and in any batch, but for rounding."""
        raise NotImplementedError

    def logits(self, texts: Sequence[Text], seen: ScoreCache | None = None) -> np.ndarray:
        if self.training:
            self.eval()
        return score_with_cache(texts, self._rank, seen)

    def _rank(self, texts: list[Text]) -> list[Ranked]:
        lists = self.generator.candidates(texts)
        if self.settings.get("exact_wins"):
            lists = [[each for each in own if each.cosine >= 1] or own for own in lists]
        pairs = [
            (text, each) for text, own in zip(texts, lists, strict=True) if own[1:] for each in own
        ]
        self.passes += len(pairs)
        scores = iter(self.scores(pairs) if pairs else ())
        return [
            Ranked(
                tuple(each.answer for each in own),
                np.array([*islice(scores, len(own))] if own[1:] else [0.0] * len(own)),
            )
            for own in lists
        ]

    @property
    def profile(self) -> dict[str, Any]:
        return {"parameters": sum(weights.numel() for weights in self.parameters())}

    def save_parts(self, folder: Path) -> None:
        self.generator.save(folder)

    def load_parts(self, folder: Path) -> None:
        self.generator = CandidateGenerator.load(folder)


class TrainedRanker(LinkerNetwork):
    """It learns to put the gold's score a `margin` above those of some `negatives`."""

    def training_pairs(self, texts: Sequence[Text], labels: Sequence[str]) -> list[TextCandidate]:
        """For each example, a gold and then its negatives, each under one of its names."""
        knowledge = self.generator.knowledge
        pairs: list[TextCandidate] = []
        for text, label, own in zip(texts, labels, self.generator.candidates(texts), strict=True):
            golds = golds_in(label)
            known = [each for each in golds if knowledge.of_acronyms or each in knowledge.entries]
            gold = random.choice(known) if known[1:] else known[0]
            others = [each.answer for each in own if each.answer not in golds]
            others = others or self._random_negatives(golds) or [gold]
            for answer in (gold, *random.choices(others, k=self.settings["negatives"])):
                name = answer if knowledge.of_acronyms else random.choice(knowledge.entries[answer])
                uses = self.generator.uses[mention_of(text), answer]
                pairs.append((text, LinkCandidate(answer, name, 0.0, uses)))
        return pairs

    def _random_negatives(self, golds: list[str]) -> list[str]:
        """A few, so that a step does not take longer with a larger knowledge base."""
        answers = self.generator.answers
        drawn = random.sample(answers, min(len(answers), MAX_CANDIDATES))
        return [each for each in drawn if each not in golds]

    def targets(self, labels: Sequence[str], batch: Any) -> Tensor:
        return torch.zeros(len(labels), dtype=torch.long, device=self.device)  # each gold is first

    def loss(self, logits: Tensor, targets: Tensor, criterion: Criterion) -> Tensor:
        chances = logits.view(len(targets), -1).sigmoid()
        return (self.settings["margin"] - chances[:, :1] + chances[:, 1:]).clamp_min(0).mean()

    def constant_loss(self, texts: Sequence[Text], labels: Sequence[str]) -> float:
        return self.settings["margin"]


class RuleLinker(LinkerNetwork, CustomNetwork):
    """It learns nothing but counts, and ranks by trigrams, popularity or BM25."""

    kind = "plain-linker"

    def __init__(self, settings: dict[str, Any], generator: CandidateGenerator) -> None:
        super().__init__(nn.Module(), settings)
        self.generator = generator

    @classmethod
    def from_settings(cls, settings: dict[str, Any], folder: Path) -> Self:
        return cls(settings, CandidateGenerator.load(folder))

    def scores(self, pairs: list[TextCandidate]) -> np.ndarray:
        uses = np.array([each.uses for _, each in pairs])
        if self.settings["rule"] == "popularity":
            return np.log1p(uses)
        if self.settings["rule"] == "trigram":  # use in training breaks only a tie
            cosines = np.array([each.cosine for _, each in pairs])
            return cosines + uses / (1 + uses) / 10 ** (DECIMALS + 1)
        scores = []
        for text, own in groupby(pairs, key=lambda pair: pair[0]):
            scores += bm25(unmarked(field_of(text, 0))[0], [each.name for _, each in own])
        return np.array(scores)


def bm25(sentence: str, documents: Sequence[str]) -> list[float]:
    """The candidates are the documents, and the sentence's distinct words the query."""
    query = set(_terms(sentence))
    bags = [Counter(_terms(document)) for document in documents]
    holding = Counter(word for bag in bags for word in bag)
    usual = fmean(bag.total() for bag in bags) or 1

    def weight(word: str, bag: Counter[str]) -> float:
        rarity = math.log(1 + (len(bags) - holding[word] + 0.5) / (holding[word] + 0.5))
        return rarity * bag[word] * (K1 + 1) / (bag[word] + K1 * (1 - B + B * bag.total() / usual))

    return [math.fsum(weight(word, bag) for word in query & bag.keys()) for bag in bags]


def _terms(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


class TransformerRanker(TrainedRanker):
    """A pair's score is the difference of the model's two logits."""

    kind = "textsiege_ranker"

    def __init__(self, model: Any, tokenizer: Any, max_length: int) -> None:
        super().__init__(model, tokenizer, max_length)
        self.settings = getattr(model.config, self.kind)

    @torch.no_grad()
    def load_next_sentence_head(self, folder: Path) -> None:
        """If the backbone has one. Its first output is "follows"."""
        for path in folder.glob("*.safetensors"):
            with safe_open(path, "pt") as weights:
                for name, own in self.model.classifier.named_parameters():
                    if f"{NEXT_SENTENCE}.{name}" in set(weights.keys()):
                        own.copy_(weights.get_tensor(f"{NEXT_SENTENCE}.{name}").flip(0))

    def _read_pairs(self, pairs: list[TextCandidate]) -> list[Tokens]:
        texts = [(unmarked(field_of(text, 0))[0], each.name) for text, each in pairs]
        return self.read([pair[::-1] for pair in texts] if self.settings["name_first"] else texts)

    def training_batch(
        self, rows: Sequence[Tokens], texts: Sequence[Text], labels: Sequence[str]
    ) -> Batch:
        return self.batch(self._read_pairs(self.training_pairs(texts, labels)))

    def _outputs(self, logits: Tensor) -> Tensor:
        return logits[:, 1:] - logits[:, :1]

    def scores(self, pairs: list[TextCandidate]) -> np.ndarray:
        return score_with_cache(self._read_pairs(pairs), self.logits_of, None)[:, 0]
