"""Train a mimic against a backbone's embedding table."""

import math
import random
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from textsiege.core.spelling import frequency
from textsiege.core.typos import any_edit, typo
from textsiege.defenders.base import Progress
from textsiege.defenders.methods.love import MimicKind
from textsiege.defenders.methods.love_mimics import (
    BUCKETS,
    CLEAN_MIMICS,
    AttentionMimic,
    CleanMimic,
    NgramMimic,
    spellings,
)
from textsiege.defenders.snapshots import Snapshots, TrainingState
from textsiege.victims.transformer.add_ons import Mimic
from textsiege.victims.transformer.tokens import whole_words

ANCHORS = 128
NEGATIVES = 3
TYPO_SHARE = 28 / (28 + 36)  # the original's typos and unchanged words, without its synonyms
TEMPERATURE = 0.07
MAX_LOOKALIKES = 50
MAX_STRETCH = 1.4  # of a word, by padding
NGRAM_BATCH, CLEAN_BATCH = 256, 200  # words
NGRAM_TYPO_SHARE = 0.75
# The contrastive loss only tells words apart. The classifier needs a vector near the word's row.
CLOSENESS_WEIGHT = 10


def train_mimic(
    kind: MimicKind,
    epochs: int,
    tokenizer: Any,
    table: Tensor,
    progress: Progress,
    snapshots: Snapshots | None = None,
    keeps_case: bool = False,
    only_typos: bool = False,
) -> Mimic:
    """Only the paper's mimic trains on the table's device. The others mostly hash n-grams."""
    torch.manual_seed(0)
    vocabulary = whole_words(tokenizer, keeps_case)
    words = list(vocabulary)
    rows = table.detach().to(table.device if kind == "love" else "cpu")[list(vocabulary.values())]
    sizes = rows.shape[1], float(rows.norm(dim=1).mean())
    loop = _Loop(words, rows, epochs, progress, snapshots or Snapshots())
    mimic: Mimic
    if kind == "love":
        mimic = AttentionMimic(len(tokenizer) + 1, *sizes)
        fit: Callable[..., None] = partial(_fit_attention, tokenizer=tokenizer)
    elif kind == "ngrams":
        mimic, fit = NgramMimic(BUCKETS, *sizes), _fit_ngrams
    else:
        mimic, fit = CLEAN_MIMICS[kind](CLEAN_MIMICS[kind].known_in(words), *sizes), _fit_clean
    mimic.keeps_case, mimic.only_typos = keeps_case, only_typos
    fit(mimic.to(rows), loop)
    return mimic.requires_grad_(False).eval()


class _Loop(NamedTuple):
    words: list[str]
    rows: Tensor  # their embeddings
    epochs: int
    progress: Progress
    snapshots: Snapshots

    def run(
        self,
        mimic: Mimic,
        optimiser: torch.optim.Optimizer,
        size: int,
        loss: Callable[[int, list[int]], Tensor],
        decays: bool = False,
    ) -> None:
        """Lower `loss`, which takes the update's number and a batch of `size` words' numbers."""
        count = len(self.words)
        batches = math.ceil(count / size)
        updates = self.epochs * batches
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda n: 1 - decays * n / updates)
        weights = list[Tensor](mimic.parameters())
        state = TrainingState(weights, optimiser, schedule, self.snapshots, "cpu")
        state.resume()
        order: list[int] = []
        for update in range(schedule.last_epoch, updates):
            epoch, number = divmod(update, batches)
            if number == 0 or not order:
                order = random.Random(f"epoch {epoch}").sample(range(count), count)
            optimiser.zero_grad()
            loss(update, order[number * size : (number + 1) * size]).backward()
            optimiser.step()
            schedule.step()
            state.save_if_due(dict)
            self.progress(update + 1, updates)


def _fit_clean(mimic: CleanMimic, loop: _Loop) -> None:
    targets = normalize(loop.rows)

    def loss(update: int, batch: list[int]) -> Tensor:
        return mimic.loss([loop.words[n] for n in batch], targets[batch])

    loop.run(mimic, mimic.optimiser(loop.epochs), CLEAN_BATCH, loss)


def _fit_ngrams(mimic: NgramMimic, loop: _Loop) -> None:
    words, targets = loop.words, normalize(loop.rows)
    mimic.centre = targets.mean(dim=0)
    # Common words are misspelt most often, and are short, so a typo leaves them fewest n-grams.
    chances = None
    if mimic.only_typos:
        chances = np.sqrt([frequency(word) for word in words])
        chances /= chances.sum()

    def loss(update: int, batch: list[int]) -> Tensor:
        rng = random.Random(f"update {update}")
        if chances is None:
            typed = [
                typo(words[n], rng) if rng.random() < NGRAM_TYPO_SHARE else words[n] for n in batch
            ]
        else:
            draw = np.random.default_rng(update).choice
            batch = draw(len(words), len(batch), replace=False, p=chances).tolist()
            typed = [any_edit(words[n], rng) for n in batch]
        cosines = normalize(mimic(typed)) @ targets[batch].T
        contrastive = cross_entropy(cosines / TEMPERATURE, torch.arange(len(batch)))
        return contrastive - CLOSENESS_WEIGHT * cosines.diagonal().mean()

    rate = 0.02 * math.sqrt(128 / targets.shape[1])
    loop.run(mimic, torch.optim.SparseAdam(mimic.parameters(), rate), NGRAM_BATCH, loss, True)


def _fit_attention(mimic: AttentionMimic, loop: _Loop, tokenizer: Any) -> None:
    """Contrastive training, with typos as positives and look-alike words as hard negatives."""
    words, rows, epochs, progress, snapshots = loop
    rng = random.Random(0)
    lookalikes = hard_negatives(words, rows.cpu())
    spell = partial(spellings, tokenizer=tokenizer, keeps_case=mimic.keeps_case)
    spelled = spell(words)
    targets = normalize(rows)
    # The sparse gradients add into this one, as making a dense one for each group is slow.
    mimic.symbols.weight.grad = torch.zeros_like(mimic.symbols.weight)
    optimiser = torch.optim.Adam(mimic.parameters(), lr=2e-3, fused=True)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimiser, 0.97)
    batches = math.ceil(len(words) / ANCHORS)
    weights = list[Tensor](mimic.parameters())
    saved = TrainingState(weights, optimiser, schedule, snapshots, str(rows.device))
    state = saved.resume() or {"done": 0, "order": [], "rng": rng.getstate()}
    rng.setstate(state["rng"])
    while state["done"] < epochs * batches:
        batch_number = state["done"] % batches
        if batch_number == 0:
            state["order"] = rng.sample(range(len(words)), len(words))
        anchors = state["order"][batch_number * ANCHORS : (batch_number + 1) * ANCHORS]
        members = _with_negatives(anchors, lookalikes, rng)
        inputs = {member: spelled[member] for member in members}
        mistyped = [member for member in members if rng.random() < TYPO_SHARE]
        if mistyped:
            misspelt = spell([typo(words[member], rng) for member in mistyped])
            inputs.update(zip(mistyped, misspelt, strict=True))
        # Words of like length share a forward pass, which halves the padding.
        groups = [
            [members[index] for index in group]
            for group in _of_like_length([len(inputs[member]) for member in members])
        ]
        outputs = torch.cat([mimic([inputs[member] for member in group]) for group in groups])
        in_output_order = [member for group in groups for member in group]
        optimiser.zero_grad(set_to_none=False)
        contrastive_loss(outputs, targets[in_output_order]).backward()
        optimiser.step()
        if batch_number == batches - 1:
            schedule.step()
        state["done"] += 1
        saved.save_if_due(lambda: state | {"rng": rng.getstate()})
        progress(state["done"], epochs * batches)


def hard_negatives(words: list[str], rows: Tensor) -> list[list[int]]:
    """For each word, others that look like it but mean something else."""
    from rapidfuzz import fuzz, process  # only here, so that training needs no more than torch

    meanings = normalize(rows - rows.mean(dim=0), dim=1).numpy()
    negatives = []
    for start in range(0, len(words), 1024):
        block = process.cdist(
            words[start : start + 1024], words, scorer=fuzz.ratio, score_cutoff=70, workers=-1
        )
        for index, percentages in enumerate(block, start):
            alike = np.flatnonzero(percentages > 70)
            alike = alike[alike != index]
            alike = alike[np.argsort(-percentages[alike], kind="stable")][:MAX_LOOKALIKES]
            misleading = percentages[alike] / 100 - meanings[alike] @ meanings[index] > 0.3
            negatives.append(alike[misleading].tolist())
    return negatives


def contrastive_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """The loss when each of the 2M unit vectors must pick its partner from the other 2M - 1."""
    vectors = torch.cat([outputs, targets])
    scores = (vectors @ vectors.T / TEMPERATURE).fill_diagonal_(-torch.inf)
    partners = torch.arange(len(vectors), device=vectors.device).roll(len(outputs))
    return cross_entropy(scores, partners)


def _with_negatives(
    anchors: list[int], lookalikes: list[list[int]], rng: random.Random
) -> list[int]:
    members = list(anchors)
    for anchor in anchors:
        hard = rng.sample(lookalikes[anchor], min(NEGATIVES, len(lookalikes[anchor])))
        members += hard + [rng.randrange(len(lookalikes)) for _ in range(NEGATIVES - len(hard))]
    return list(dict.fromkeys(members))  # a repeated word would be its own negative


def _of_like_length(lengths: list[int]) -> Iterator[list[int]]:
    group: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if group and lengths[index] > lengths[group[0]] * MAX_STRETCH:
            yield group
            group = []
        group.append(index)
    yield group
