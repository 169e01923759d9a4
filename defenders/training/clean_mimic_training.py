"""Training of MIMICK, BoS and KVQ-FH, on a backbone's words as they are."""

import math
import random
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from textsiege.defenders.model.clean_mimics import CleanMimic
from textsiege.defenders.training.resumable import Resumable
from textsiege.defenders.training.snapshots import Snapshots
from textsiege.victims.transformer.tokens import whole_words

BATCH_WORDS = 200


def train_clean_mimic(
    kind: type[CleanMimic],
    epochs: int,
    tokenizer: Any,
    table: Tensor,
    progress: Callable[[int, int], None],
    snapshots: Snapshots | None = None,
    keeps_case: bool = False,
) -> CleanMimic:
    """It runs on the CPU, since hashing the n-grams is much of the work."""
    torch.manual_seed(0)
    vocabulary = whole_words(tokenizer, keeps_case)
    rows = table.detach().cpu()[list(vocabulary.values())]
    mimic = kind(kind.known_in(list(vocabulary)), rows.shape[1], float(rows.norm(dim=1).mean()))
    mimic.keeps_case = keeps_case
    return fitted(mimic, list(vocabulary), normalize(rows), epochs, progress, snapshots)


def fitted(
    mimic: CleanMimic,
    words: list[str],
    targets: Tensor,
    epochs: int,
    progress: Callable[[int, int], None],
    snapshots: Snapshots | None = None,
) -> CleanMimic:
    batches = math.ceil(len(words) / BATCH_WORDS)
    optimiser = mimic.optimiser(epochs)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda _: 1)  # it counts the updates
    weights = list[Tensor](mimic.parameters())
    loop = Resumable(weights, optimiser, schedule, snapshots or Snapshots(), "cpu")
    loop.resume()
    order: list[int] = []
    for update in range(schedule.last_epoch, epochs * batches):
        epoch, number = divmod(update, batches)
        if number == 0 or not order:
            order = random.Random(f"epoch {epoch}").sample(range(len(words)), len(words))
        batch = order[number * BATCH_WORDS : (number + 1) * BATCH_WORDS]
        optimiser.zero_grad()
        mimic.loss([words[each] for each in batch], targets[batch]).backward()
        optimiser.step()
        schedule.step()
        loop.save_if_due(dict)
        progress(update + 1, epochs * batches)
    return mimic.requires_grad_(False).eval()
