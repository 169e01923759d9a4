"""A transformer that reads a text beside one candidate's name, and scores the pair."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor

from textsiege.core.spans import unmarked
from textsiege.core.text import Text, field_of
from textsiege.defenders.model.linkers.base import TrainedRanker, Trial
from textsiege.victims.transformer.batching import scored_once
from textsiege.victims.transformer.tokens import Batch, Tokens

RANKER_KEY = "textsiege_ranker"  # in its config: its settings
NEXT_SENTENCE = "cls.seq_relationship"


class TransformerRanker(TrainedRanker):
    """A pair's score is the difference of the model's two logits."""

    def __init__(self, model: Any, tokenizer: Any, max_length: int) -> None:
        super().__init__(model, tokenizer, max_length)
        self.settings = getattr(model.config, RANKER_KEY)

    @torch.no_grad()
    def take_next_sentence_head(self, folder: Path) -> None:
        """If the backbone has one. Its first output is "follows"."""
        for path in folder.glob("*.safetensors"):
            with safe_open(path, "pt") as weights:
                for name, own in self.model.classifier.named_parameters():
                    if f"{NEXT_SENTENCE}.{name}" in set(weights.keys()):
                        own.copy_(weights.get_tensor(f"{NEXT_SENTENCE}.{name}").flip(0))

    def _pairs(self, trials: list[Trial]) -> list[Tokens]:
        pairs = [(unmarked(field_of(text, 0))[0], each.name) for text, each in trials]
        return self.read([pair[::-1] for pair in pairs] if self.settings["name_first"] else pairs)

    def training_batch(
        self, rows: Sequence[Tokens], texts: Sequence[Text], labels: Sequence[str]
    ) -> Batch:
        return self.batch(self._pairs(self.training_trials(texts, labels)))

    def _outputs(self, logits: Tensor) -> Tensor:
        return logits[:, 1:] - logits[:, :1]

    def scores(self, trials: list[Trial]) -> np.ndarray:
        return scored_once(self._pairs(trials), self.logits_of, None)[:, 0]
