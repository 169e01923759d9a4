"""A BiLSTM-CRF over word vectors and a character CNN, and a student that embeds its rare words."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self
from zlib import crc32

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, pad
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from textsiege.core.lexicon import RARE_BELOW, word_form
from textsiege.core.text import Text
from textsiege.tasks.tagging.entities import Entities, Tagged, tagged_by, tags_for, words_in
from textsiege.tasks.tagging.networks import Tagger
from textsiege.victims.transformer.add_ons import MAX_CHARACTERS
from textsiege.victims.transformer.batching import to_finite_array
from textsiege.victims.transformer.classifier import Criterion
from textsiege.victims.transformer.custom_network import CustomNetwork
from textsiege.victims.transformer.tokens import Batch, Tokens, collate

WORD_WIDTH = 100
CHARACTER_WIDTH = 30
FILTERS = 50
STATE_WIDTH = 100  # of each direction
DROPOUT = 0.5
RANDOM_ROWS = 4_096  # which unseen words share, by a hash
VOCABULARY_FILE = "vocab.json"
STUDENT_PASSES = 2  # the second has the first's vectors as its context


class CharacterCnn(nn.Module):
    def __init__(self, alphabet: str) -> None:
        super().__init__()
        self._numbers = {letter: number for number, letter in enumerate(alphabet, 2)}
        self.letters = nn.Embedding(len(alphabet) + 2, CHARACTER_WIDTH, padding_idx=0)
        self.filters = nn.Conv1d(CHARACTER_WIDTH, FILTERS, 3, padding=1)

    def forward(self, batch: Batch) -> Tensor:
        in_order = [word[:MAX_CHARACTERS] for *_, word in batch.spelled]
        words = {word: number for number, word in enumerate(dict.fromkeys(in_order))}
        longest = max(map(len, words))
        spelt = [[self._numbers.get(letter, 1) for letter in word] for word in words]
        ids = batch.ids.new_tensor([row + [0] * (longest - len(row)) for row in spelt])
        found = self.filters(self.letters(ids).mT).masked_fill(ids[:, None] == 0, -torch.inf)
        vectors = found.amax(dim=-1)[[words[word] for word in in_order]]
        return pad_sequence([*vectors.split(list(batch.word_counts))], batch_first=True)


class BiLstm(nn.LSTM):
    def __init__(self, inputs: int) -> None:
        super().__init__(inputs, STATE_WIDTH, batch_first=True, bidirectional=True)

    def states(self, inputs: Tensor, batch: Batch) -> Tensor:
        lengths = torch.tensor(batch.word_counts)
        packed = pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
        return pad_packed_sequence(self(packed)[0], batch_first=True)[0]


class _Network(nn.Module):
    def __init__(self, rows: int, alphabet: str, tags: int) -> None:
        from torchcrf import CRF

        super().__init__()
        self.words = nn.Embedding(rows, WORD_WIDTH)
        nn.init.normal_(self.words.weight, std=WORD_WIDTH**-0.5)
        self.characters = CharacterCnn(alphabet)
        self.lstm = BiLstm(WORD_WIDTH + FILTERS)
        self.emissions = nn.Linear(2 * STATE_WIDTH, tags)
        self.crf = CRF(tags, batch_first=True)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.words

    def forward(self, vectors: Tensor, batch: Batch, drops: bool) -> Tensor:
        inputs = dropout(torch.cat([vectors, self.characters(batch)], dim=-1), DROPOUT, drops)
        return self.emissions(dropout(self.lstm.states(inputs, batch), DROPOUT, drops))


class LstmTagger(Tagger, CustomNetwork):
    kind = "bilstm-crf"

    def __init__(self, settings: dict[str, Any], words: list[str]) -> None:
        """`words` have rows of their own, the commonest first."""
        tags = tags_for(settings["classes"])
        rows = len(words) + settings["shared_rows"]
        super().__init__(_Network(rows, settings["alphabet"], len(tags)), settings)
        self.tags = tags
        self.words = {word: number for number, word in enumerate(words)}

    @classmethod
    def for_data(cls, types: Sequence[str], texts: Sequence[Text], shares_rare: bool) -> Self:
        counts = Counter(word_form(word) for text in texts for word in words_in(str(text)))
        words = sorted(counts, key=lambda word: (-counts[word], word))
        common = sum(count >= RARE_BELOW for count in counts.values())
        settings = {
            "classes": list(types),
            "alphabet": "".join(sorted({letter for text in texts for letter in str(text)})),
            "common_words": common,
            "shared_rows": 1 if shares_rare else RANDOM_ROWS,
        }
        return cls(settings, words[:common] if shares_rare else words)

    @classmethod
    def from_settings(cls, settings: dict[str, Any], folder: Path) -> Self:
        return cls(settings, json.loads((folder / VOCABULARY_FILE).read_bytes()))

    def save_parts(self, folder: Path) -> None:
        (folder / VOCABULARY_FILE).write_text(json.dumps(list(self.words)), "utf-8")

    def read(self, texts: Sequence[Text]) -> list[Tokens]:
        return [
            Tokens(
                [self._row_of(word_form(word)) for word in words],
                [0] * len(words),
                tuple(enumerate(words)),
                firsts=tuple(range(len(words))),
            )
            for words in (words_in(str(text)) for text in texts)
        ]

    def _row_of(self, form: str) -> int:
        if form in self.words:
            return self.words[form]
        return len(self.words) + crc32(form.encode()) % self.settings["shared_rows"]

    def batch(self, rows: Sequence[Tokens]) -> Batch:
        return collate(rows, 0, self.device)

    def targets(self, labels: Sequence[Entities], batch: Batch) -> Tensor:
        """With -1 for padding."""
        numbers = super().targets(labels, batch)
        return pad_sequence([*numbers.split(list(batch.word_counts))], True, -1)

    def forward(self, batch: Batch, delta: Tensor | None = None) -> Tensor:
        return self.model(self.model.words(batch.ids), batch, self.training)

    def loss(self, logits: Tensor, targets: Tensor, criterion: Criterion) -> Tensor:
        return -self.model.crf(logits, targets.clamp_min(0), targets >= 0, reduction="token_mean")

    def tag(self, rows: list[Tokens]) -> list[Tagged]:
        def run(part: list[Tokens]) -> list[Tagged]:
            scores = max_marginals(self(self.batch(part)), self.model.crf)
            return [tagged_by(each, self.tags) for each in to_finite_array(scores)]

        return self._budget.map(rows, run, self.device, mixed_lengths=False)


def max_marginals(emissions: Tensor, crf: Any) -> Tensor:
    """The score of the best path through each tag of each word, for sentences of one length.

    Each word's highest lies on Viterbi's path, and the gap to the next is what a search narrows.
    """
    words = emissions.unbind(1)
    forward = [crf.start_transitions + words[0]]
    for word in words[1:]:
        forward.append((forward[-1][:, :, None] + crf.transitions).amax(dim=1) + word)
    backward = [crf.end_transitions.expand_as(words[0])]
    for word in words[:0:-1]:
        backward.append((crf.transitions + (word + backward[-1])[:, None]).amax(dim=2))
    return torch.stack(forward, dim=1) + torch.stack(backward[::-1], dim=1)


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


class TeacherStudentTagger(LstmTagger):
    """A frozen BiLSTM-CRF, whose student gives it a vector for each rare word."""

    kind = "teacher-student"
    caveat = "reconstruction"

    def __init__(self, settings: dict[str, Any], words: list[str]) -> None:
        super().__init__(settings, words)
        self.model.requires_grad_(False)
        self.model.student = Student(settings["alphabet"])

    @classmethod
    def of(cls, teacher: LstmTagger) -> Self:
        tagger = cls(teacher.settings, list(teacher.words))
        tagger.model.load_state_dict(tagger.model.state_dict() | teacher.model.state_dict())
        # It starts by giving what the teacher has for an unknown word, and so as good as that.
        last = tagger.model.student.join[-1]
        last.weight.data.zero_()
        last.bias.data.copy_(teacher.table[len(teacher.words) :].mean(dim=0))
        return tagger

    def forward(self, batch: Batch, delta: Tensor | None = None) -> Tensor:
        vectors = self.model.words(batch.ids)
        replaced = batch.ids >= self.settings["common_words"]
        for _ in range(1 if self.training else STUDENT_PASSES):
            vectors = torch.where(replaced[..., None], self.model.student(vectors, batch), vectors)
        # Without its dropout, the teacher has learnt the training data too well to teach anything.
        return self.model(vectors, batch, drops=self.training)
