"""What the gradient says of a text's tokens, and of edits to it, without scoring them."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch

from textsiege.core.text import Text

from .anatomy import finishing_first_token_alone
from .batching import TokenBudget
from .tokens import Tokens

if TYPE_CHECKING:
    from .classifier import Classifier

AT_ONCE = 64


def first_order_gains(
    classifier: Classifier, text: Text, others: Sequence[Text], label: int
) -> np.ndarray:
    """The rise in margin from `text` to each other, as if the changed tokens' mean had moved."""
    [row] = classifier.eval().read([text])
    with torch.enable_grad():
        batch = classifier.batch([row])
        start = classifier.embed(batch).detach()
        delta = torch.zeros_like(start, requires_grad=True)
        logits = classifier(batch, delta)[0]
        wrong = logits[torch.arange(len(logits), device=logits.device) != label].max()
        slopes = torch.autograd.grad(wrong - logits[label], delta)[0][0].cpu().numpy()
    before = start[0].cpu().numpy()
    gains = []
    for first in range(0, len(others), AT_ONCE):
        rows = classifier.read(others[first : first + AT_ONCE])
        with torch.no_grad():
            embedded = classifier.embed(classifier.batch(rows)).cpu().numpy()
        for other, after in zip(rows, embedded, strict=True):
            old, new = _changed(row, other)
            moved = (
                after[new].mean(axis=0) - before[old].mean(axis=0) if old.stop > old.start else 0
            )
            gains.append(float(np.sum(slopes[old].sum(axis=0) * moved)))
    # Rounded, so that the number of threads does not decide a near tie.
    return np.round(np.array(gains) / max(1e-30, *map(abs, gains)), 4)


def saliencies(classifier: Classifier, rows: Sequence[Tokens]) -> list[np.ndarray]:
    """For each token, how much it sways the loss against the model's own prediction."""

    @torch.enable_grad()
    def run(part: list[Tokens]) -> np.ndarray:
        batch = classifier.batch(part)
        table = classifier.table
        delta = table.new_zeros((*batch.ids.shape, table.shape[1]), requires_grad=True)
        with finishing_first_token_alone(classifier.model):
            logits = classifier.eval()(batch, delta).sort(dim=1).values
        # The cross-entropy's gradient points the same way, but rounds to 0 when the model is sure.
        odds = logits[:, :-1].logsumexp(dim=1) - logits[:, -1]
        return torch.autograd.grad(odds.sum(), delta)[0].norm(dim=-1).cpu().numpy()

    by_number: dict[int, np.ndarray] = {}
    for numbers, norms in TokenBudget().batches(rows, run, classifier.table.device, False):
        by_number.update(zip(numbers, norms, strict=True))
    return [by_number[number] for number in range(len(rows))]


def _changed(first: Tokens, second: Tokens) -> tuple[slice, slice]:
    """The span of each row in which the two differ. Neither is empty, unless both are."""
    first_ids = list(first.ids)
    second_ids = list(second.ids)
    for tokens, row in ((first_ids, first), (second_ids, second)):
        for place, word in row.spelled:
            tokens[place] = -1 - zlib.crc32(word.encode())
    if first_ids == second_ids:
        return slice(0, 0), slice(0, 0)
    shortest = min(len(first_ids), len(second_ids))
    head = next((n for n in range(shortest) if first_ids[n] != second_ids[n]), shortest - 1)
    room = shortest - head - 1
    tail = next((n for n in range(room) if first_ids[-1 - n] != second_ids[-1 - n]), room)
    return slice(head, len(first_ids) - tail), slice(head, len(second_ids) - tail)
