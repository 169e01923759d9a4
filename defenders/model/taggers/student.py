"""A frozen BiLSTM-CRF, and a student that gives it a vector for each rare word."""

from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from textsiege.defenders.model.taggers.lstm import (
    FILTERS,
    STATE_WIDTH,
    WORD_WIDTH,
    BiLstm,
    CharacterCnn,
    LstmTagger,
)
from textsiege.victims.transformer.tokens import Batch

PASSES = 2  # the second has the first's vectors as its context


class Student(nn.Module):
    def __init__(self, alphabet: str) -> None:
        super().__init__()
        self.lstm = BiLstm(WORD_WIDTH)
        self.characters = CharacterCnn(alphabet)
        inputs = 2 * STATE_WIDTH + FILTERS
        self.join = nn.Sequential(
            nn.Linear(inputs, WORD_WIDTH), nn.Tanh(), nn.Linear(WORD_WIDTH, WORD_WIDTH)
        )

    def forward(self, vectors: Tensor, batch: Batch) -> Tensor:
        """A vector for every word, from its spelling and from all vectors but its own."""
        forward, backward = self.lstm.states(vectors, batch).chunk(2, dim=-1)
        before, after = pad(forward[:, :-1], (0, 0, 1, 0)), pad(backward[:, 1:], (0, 0, 0, 1))
        return self.join(torch.cat([before, after, self.characters(batch)], dim=-1))


class TaughtTagger(LstmTagger):
    network = "teacher-student"

    def __init__(self, settings: dict[str, Any], words: list[str]) -> None:
        super().__init__(settings, words)
        self.model.requires_grad_(False)
        self.model.student = Student(settings["alphabet"])

    @classmethod
    def of(cls, teacher: LstmTagger) -> Self:
        tagger = cls(teacher.settings, list(teacher.words))
        tagger.model.load_state_dict(tagger.model.state_dict() | teacher.model.state_dict())
        return tagger

    def forward(
        self, batch: Batch, delta: Tensor | None = None, prefix: Tensor | None = None
    ) -> Tensor:
        vectors = self.model.words(batch.ids)
        if self.training:  # one word of each sentence, at random
            drawn = torch.rand(batch.ids.shape, device=batch.ids.device) + batch.mask
            replaced = drawn == drawn.amax(dim=1, keepdim=True)
        else:
            replaced = batch.ids >= self.settings["common_words"]
        for _ in range(1 if self.training else PASSES):
            vectors = torch.where(replaced[..., None], self.model.student(vectors, batch), vectors)
        return self.model(vectors, batch, drops=False)
