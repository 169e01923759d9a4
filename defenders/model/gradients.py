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
    [row], gains = classifier.eval().read([text]), []
    with torch.enable_grad():
        batch = classifier.batch([row])
        start = classifier.embed(batch).detach()
        delta = torch.zeros_like(start, requires_grad=True)
        logits = classifier(batch, delta)[0]
        wrong = logits[torch.arange(len(logits), device=logits.device) != label].max()
        slopes = torch.autograd.grad(wrong - logits[label], delta)[0][0].cpu().numpy()
    before = start[0].cpu().numpy()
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
        batch, table = classifier.batch(part), classifier.table
        delta = table.new_zeros((*batch.ids.shape, table.shape[1]), requires_grad=True)
        with finishing_first_token_alone(classifier.model):
            logits = classifier.eval()(batch, delta).sort(dim=1).values
        # The cross-entropy's gradient points the same way, but rounds to 0 when the model is sure.
        odds = logits[:, :-1].logsumexp(dim=1) - logits[:, -1]
        return torch.autograd.grad(odds.sum(), delta)[0].norm(dim=-1).cpu().numpy()

    found: dict[int, np.ndarray] = {}
    for numbers, sizes in TokenBudget().batches(rows, run, classifier.table.device, False):
        found.update(zip(numbers, sizes, strict=True))
    return [found[number] for number in range(len(rows))]


def _changed(first: Tokens, second: Tokens) -> tuple[slice, slice]:
    """Where the two differ. Neither part is empty, unless both are."""
    ours, theirs = (list(row.ids) for row in (first, second))
    for tokens, row in ((ours, first), (theirs, second)):
        for place, word in row.spelled:
            tokens[place] = -1 - zlib.crc32(word.encode())
    if ours == theirs:
        return slice(0, 0), slice(0, 0)
    shortest = min(len(ours), len(theirs))
    head = next((n for n in range(shortest) if ours[n] != theirs[n]), shortest - 1)
    room = shortest - head - 1
    tail = next((n for n in range(room) if ours[-1 - n] != theirs[-1 - n]), room)
    return slice(head, len(ours) - tail), slice(head, len(theirs) - tail)
