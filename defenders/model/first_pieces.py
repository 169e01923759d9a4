"""A transformers token classifier, read at each row's `firsts` alone."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from textsiege.defenders.model.anatomy import last_linear
from textsiege.defenders.model.classifier import Classifier
from textsiege.defenders.model.floats import widened
from textsiege.defenders.model.packed import PackedEncoder
from textsiege.defenders.model.tokens import Batch, Tokens


class AtFirsts(Classifier):
    def forward(
        self, batch: Batch, delta: Tensor | None = None, prefix: Tensor | None = None
    ) -> Tensor:
        logits = super().forward(batch, delta, prefix)
        is_packed = logits.ndim == 2
        sizes = batch.mask.sum(dim=1).tolist() if is_packed else [logits.shape[1]] * len(logits)
        return self.gathered(logits.flatten(0, -2)[_places(batch.firsts, sizes)])

    def gathered(self, logits: Tensor) -> Tensor:
        """The model's outputs, from a row of logits for each of the `firsts`."""
        return logits

    def _packed(self, encoder: PackedEncoder, rows: list[Tokens]) -> Tensor:
        if not self._has_segments:
            rows = [row._replace(segments=[0] * len(row.ids)) for row in rows]
        with self._autocast():
            states = torch.cat([run.flatten(0, 1) for run in encoder.all_states(rows)])
        places = _places([row.firsts for row in rows], [len(row.ids) for row in rows])
        last = last_linear(self.model)
        # In float32, a product with only a few columns rounds by the row's place in the batch.
        logits = widened(states[places]) @ widened(last.weight).T + last.bias
        return self.gathered(self._outputs(logits.to(self.table.dtype)))


def _places(firsts: Sequence[tuple[int, ...]], sizes: Sequence[int]) -> list[int]:
    """Among the tokens of rows of these sizes, laid end to end."""
    starts = np.cumsum([0, *sizes]).tolist()
    return [start + first for start, own in zip(starts, firsts, strict=False) for first in own]
