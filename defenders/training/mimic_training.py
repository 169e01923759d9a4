"""Contrastive training of the mimic against a backbone's embedding table."""

import math
import random
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from textsiege.core.typos import typo
from textsiege.defenders.model.attention_mimic import AttentionMimic, spellings
from textsiege.defenders.training.resumable import Resumable
from textsiege.defenders.training.snapshots import Snapshots
from textsiege.victims.transformer.tokens import whole_words

ANCHORS = 128
NEGATIVES = 3
TYPO_SHARE = 28 / (28 + 36)  # the original's typos and unchanged words, without its synonyms
TEMPERATURE = 0.07
MAX_LOOKALIKES = 50
MAX_STRETCH = 1.4  # of a word, by padding


def train_mimic(
    epochs: int,
    tokenizer: Any,
    table: Tensor,
    progress: Callable[[int, int], None],
    snapshots: Snapshots | None = None,
    keeps_case: bool = False,
) -> AttentionMimic:
    rng = random.Random(0)
    torch.manual_seed(0)
    vocabulary = whole_words(tokenizer, keeps_case)
    words = list(vocabulary)
    rows = table.detach()[list(vocabulary.values())]
    lookalikes = hard_negatives(words, rows.cpu())
    spelled = spellings(words, tokenizer, keeps_case)
    targets = normalize(rows, dim=1)
    row_length = float(rows.norm(dim=1).mean())
    mimic = AttentionMimic(len(tokenizer) + 1, rows.shape[1], row_length).to(rows)
    mimic.keeps_case = keeps_case
    # The sparse gradients add into this one, as making a dense one for each group is slow.
    mimic.symbols.weight.grad = torch.zeros_like(mimic.symbols.weight)
    optimiser = torch.optim.Adam(mimic.parameters(), lr=2e-3, fused=True)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimiser, 0.97)
    batches = math.ceil(len(words) / ANCHORS)
    weights = list[Tensor](mimic.parameters())
    snapshots = snapshots or Snapshots()
    loop = Resumable(weights, optimiser, schedule, snapshots, str(rows.device))
    state = loop.resume() or {"done": 0, "order": [], "rng": rng.getstate()}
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
            misspelt = spellings(
                [typo(words[member], rng) for member in mistyped], tokenizer, keeps_case
            )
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
        loop.save_if_due(lambda: state | {"rng": rng.getstate()})
        progress(state["done"], epochs * batches)
    return mimic.requires_grad_(False).eval()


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
