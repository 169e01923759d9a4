"""Training of the n-gram mimic, on typos of a backbone's words."""

import math
import random
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from textsiege.core.typos import typo
from textsiege.defenders.model.ngram_mimic import BUCKETS, NgramMimic
from textsiege.defenders.training.resumable import Resumable
from textsiege.defenders.training.snapshots import Snapshots
from textsiege.victims.transformer.tokens import whole_words

BATCH_WORDS = 256
TYPO_SHARE = 0.75
TEMPERATURE = 0.07
# The contrastive loss only tells words apart. The classifier needs a vector near the word's row.
CLOSENESS_WEIGHT = 10


def train_ngram_mimic(
    epochs: int,
    tokenizer: Any,
    table: Tensor,
    progress: Callable[[int, int], None],
    snapshots: Snapshots | None = None,
    keeps_case: bool = False,
) -> NgramMimic:
    """It runs on the CPU, since hashing the n-grams is much of the work."""
    vocabulary = whole_words(tokenizer, keeps_case)
    words = list(vocabulary)
    rows = table.detach().cpu()[list(vocabulary.values())]
    targets = normalize(rows)
    mimic = NgramMimic(BUCKETS, rows.shape[1], float(rows.norm(dim=1).mean())).to(rows)
    mimic.keeps_case = keeps_case
    mimic.centre = targets.mean(dim=0)
    batches = math.ceil(len(words) / BATCH_WORDS)
    updates = epochs * batches
    weights = list[Tensor](mimic.parameters())
    optimiser = torch.optim.SparseAdam(weights, lr=0.02 * math.sqrt(128 / rows.shape[1]))
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda done: 1 - done / updates)
    loop = Resumable(weights, optimiser, schedule, snapshots or Snapshots(), "cpu")
    loop.resume()
    order: list[int] = []
    for update in range(schedule.last_epoch, updates):
        epoch, number = divmod(update, batches)
        if number == 0 or not order:
            order = random.Random(f"epoch {epoch}").sample(range(len(words)), len(words))
        batch = order[number * BATCH_WORDS : (number + 1) * BATCH_WORDS]
        rng = random.Random(f"update {update}")
        typed = [typo(words[n], rng) if rng.random() < TYPO_SHARE else words[n] for n in batch]
        cosines = normalize(mimic(typed)) @ targets[batch].T
        contrastive = cross_entropy(cosines / TEMPERATURE, torch.arange(len(batch)))
        optimiser.zero_grad()
        (contrastive - CLOSENESS_WEIGHT * cosines.diagonal().mean()).backward()
        optimiser.step()
        schedule.step()
        loop.save_if_due(dict)
        progress(update + 1, updates)
    return mimic.requires_grad_(False).eval()
