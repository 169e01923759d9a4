"""The lightweight linker's network (Chen, Varoquaux and Suchanek, 2021)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, dropout, relu
from torch.nn.utils.rnn import pack_padded_sequence, pack_sequence, pad_packed_sequence

LETTER_WIDTH, LETTER_STATES = 128, 64
KERNELS, FILTERS = (1, 2, 3), 32
CONTEXT_STATES, HIDDEN = 32, 64
DROPOUT = 0.1

Side = tuple[Tensor, Tensor]  # some texts' word vectors, padded with zeros, and which are real


def aligned(side: Side, other: Side) -> Tensor:
    """For each word, the mixture of the other side's words that it attends to."""
    scores = (side[0] @ other[0].mT).masked_fill(~other[1][:, None], -torch.inf)
    return scores.softmax(dim=-1) @ other[0]


class AlignmentNetwork(nn.Module):
    def __init__(self, words: int, letters: int, width: int, extras: Sequence[str]) -> None:
        super().__init__()
        self.words = nn.Embedding(words, width)
        self.letters = nn.Embedding(letters, LETTER_WIDTH)
        self.spelling = nn.LSTM(LETTER_WIDTH, LETTER_STATES, bidirectional=True)
        joined = 4 * (width + 2 * LETTER_STATES)
        self.filters = nn.ModuleList(nn.Conv1d(joined, FILTERS, size) for size in KERNELS)
        self.hidden = nn.Linear(2 * len(KERNELS) * FILTERS + len(extras), HIDDEN)
        self.score = nn.Linear(HIDDEN, 1)
        readers = range(2 if "context" in extras else 0)  # of the name, and of the sentence
        self.readers = nn.ModuleList(
            nn.GRU(width, CONTEXT_STATES, batch_first=True, bidirectional=True) for _ in readers
        )

    def get_input_embeddings(self) -> nn.Module:
        return self.words

    def vectors(self, rows: Tensor, spellings: list[list[int]]) -> Tensor:
        letters = self.letters(rows.new_tensor([letter for word in spellings for letter in word]))
        packed = pack_sequence([*letters.split(list(map(len, spellings)))], enforce_sorted=False)
        return torch.cat([self.words(rows), *self.spelling(packed)[1][0]], dim=1)

    def forward(self, mentions: Side, names: Side, extras: list[Tensor]) -> Tensor:
        features = [self._features(mentions, names), self._features(names, mentions)]
        joined = dropout(
            torch.cat([*features, *(each[:, None] for each in extras)], dim=1),
            DROPOUT,
            self.training,
        )
        return self.score(dropout(relu(self.hidden(joined)), DROPOUT, self.training))

    def _features(self, side: Side, other: Side) -> Tensor:
        """A text is padded to the widest kernel, and no further padding counts."""
        (own, is_real), mixed = side, aligned(side, other)
        compared = (
            torch.cat([own, mixed, own * mixed, (own - mixed).abs()], dim=-1) * is_real[..., None]
        )
        lengths = is_real.sum(dim=1, keepdim=True)
        pooled = []
        for size, kernel in zip(KERNELS, self.filters, strict=True):
            found = dropout(relu(kernel(compared.mT)), DROPOUT, self.training)
            counts = torch.arange(found.shape[-1], device=own.device) <= (lengths - size).clamp_min(
                0
            )
            pooled.append((found * counts[:, None]).amax(dim=-1))
        return torch.cat(pooled, dim=1)

    def context_fit(self, names: Side, sentences: Side) -> Tensor:
        """The cosine of each name to what it attends to in its sentence."""
        states = []
        for reader, (vectors, is_real) in zip(self.readers, (names, sentences), strict=True):
            packed = pack_padded_sequence(vectors, is_real.sum(dim=1).cpu(), True, False)
            outputs, finals = reader(packed)
            states.append(
                (
                    pad_packed_sequence(outputs, True, total_length=vectors.shape[1])[0],
                    torch.cat([*finals], dim=1),
                )
            )
        name = states[0][1][:, None]
        return cosine_similarity(name, aligned((name, name), (states[1][0], sentences[1])), dim=-1)[
            :, 0
        ]
