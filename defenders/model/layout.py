"""Where a padded batch's real tokens lie in the packed training pass."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

# A CPU compiles a bfloat16 kernel for each new shape, so sizes are rounded up.
ROW_MULTIPLE = 32
LENGTH_MULTIPLE = 4
# On a CPU, attention pads each group of this many texts alone. A GPU prefers one large call.
GROUP_TEXTS = 8


class Group(NamedTuple):
    """Texts of similar length, padded for attention."""

    texts: Tensor  # their rows in the batch
    length: int
    hiding: Tensor  # to add to the attention scores: 0 at a real key, and -inf at padding


class Layout:
    """A matrix with a row for each real token, and the same tokens in groups.

    Each text's first token must be real.
    """

    def __init__(self, mask: Tensor) -> None:
        def tensor(values: np.ndarray) -> Tensor:
            return torch.from_numpy(values).to(mask.device)

        self.mask = mask.clone()
        is_real = mask.cpu().numpy() != 0
        lengths = is_real.sum(axis=1)
        starts = lengths.cumsum() - lengths
        order = lengths.argsort(kind="stable")
        size = GROUP_TEXTS if mask.is_cpu else len(order)
        self.groups = []
        rows = []
        visibles = []
        for texts in np.split(order, range(size, len(order), size)):
            longest = lengths[texts].max()
            places = np.arange(longest + -longest % LENGTH_MULTIPLE)
            visible = places < lengths[texts, None]
            hiding = np.where(visible, 0, -np.inf).astype(np.float32)[:, None, None, :]
            self.groups.append(Group(tensor(texts), len(places), tensor(hiding)))
            rows.append((starts[texts, None] + places * visible).ravel())
            visibles.append(visible.ravel())
        grouped = np.concatenate(rows)
        real_in_groups = np.flatnonzero(np.concatenate(visibles))
        spare = (0, -lengths.sum() % ROW_MULTIPLE)  # these rows reach no output
        real = np.pad(np.flatnonzero(is_real), spare)
        self._real = tensor(real)
        self._grouped = tensor(grouped)
        self._ungrouped = tensor(np.pad(real_in_groups[grouped[real_in_groups].argsort()], spare))
        self.positions = tensor(real % is_real.shape[1])
        self.firsts = tensor(starts[order])  # the rows of the first tokens, in the groups' order
        self.batch_order = tensor(order.argsort())

    def packed(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self._real)

    def in_groups(self, rows: Tensor) -> list[Tensor]:
        shapes = [(len(group.texts), group.length) for group in self.groups]
        parts = rows.index_select(0, self._grouped).split([count * size for count, size in shapes])
        return [part.unflatten(0, shape) for part, shape in zip(parts, shapes, strict=True)]

    def from_groups(self, blocks: list[Tensor]) -> Tensor:
        return torch.cat([block.flatten(0, 1) for block in blocks]).index_select(0, self._ungrouped)
