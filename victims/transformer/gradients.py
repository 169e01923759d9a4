"""Gradient estimates: each token's saliency, and the first-order effect of an edit."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

import numpy as np
import torch

from textsiege.core.text import Text
from textsiege.victims.transformer.architectures import last_layer_on_first_token
from textsiege.victims.transformer.batching import TokenBudget
from textsiege.victims.transformer.packed import pads_attention
from textsiege.victims.transformer.tokens import Tokens

if TYPE_CHECKING:
    from textsiege.victims.transformer.classifier import Classifier

READ_AT_ONCE = 2_048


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
        wrong = torch.cat([logits[:label], logits[label + 1 :]]).max()
        [gradient] = torch.autograd.grad(wrong - logits[label], delta)
    slopes, before = torch.cat([gradient, start]).cpu().numpy()

    def gains_of(rows: list[Tokens]) -> list[float]:
        spans = [_changed(row, other) for other in rows]
        embedded = classifier.embed(classifier.batch(rows))
        # Only the changed tokens leave the device, and all in one copy.
        numbered = np.arange(embedded.shape[:2].numel()).reshape(len(rows), -1)
        places = [own[new] for own, (_, new) in zip(numbered, spans, strict=True)]
        changed = embedded.flatten(0, 1)[np.concatenate(places)].cpu().numpy()
        afters = np.split(changed, np.cumsum(list(map(len, places)))[:-1])
        return [
            float(np.sum(slopes[old].sum(axis=0) * (after.mean(axis=0) - before[old].mean(axis=0))))
            if len(after)
            else 0.0
            for (old, _), after in zip(spans, afters, strict=True)
        ]

    budget = TokenBudget()
    parts = (others[first : first + READ_AT_ONCE] for first in range(0, len(others), READ_AT_ONCE))
    gains = np.array(
        [
            gain
            for part in parts
            for gain in budget.map(classifier.read(part), gains_of, start.device)
        ]
    )
    # Rounded, so that the number of threads does not decide a near tie.
    return np.round(gains / max(1e-30, *map(abs, gains)), 4)


def saliencies(classifier: Classifier, rows: Sequence[Tokens]) -> list[np.ndarray]:
    """For each token, how much it sways the loss against the model's own prediction."""

    @torch.enable_grad()
    def run(part: list[Tokens]) -> np.ndarray:
        batch = classifier.batch(part)
        table = classifier.table
        delta = table.new_zeros((*batch.ids.shape, table.shape[1]), requires_grad=True)
        shortens = classifier.first_token_only
        with last_layer_on_first_token(classifier.model) if shortens else nullcontext():
            logits = classifier.eval()(batch, delta).sort(dim=1).values
        # The cross-entropy's gradient points the same way, but rounds to 0 when the model is sure.
        odds = logits[:, :-1].logsumexp(dim=1) - logits[:, -1]
        return torch.autograd.grad(odds.sum(), delta)[0].norm(dim=-1).cpu().numpy()

    device = classifier.device
    norms = TokenBudget().map(rows, run, device, pads_attention(device))
    return [own[: len(row.ids)] for own, row in zip(norms, rows, strict=True)]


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
