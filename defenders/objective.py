"""The loss that a training lowers: cross-entropy, or a defence's change to it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Objective:
    smoothing: float = 0.0  # the share of each target that is taken from the label
    smooths_to_lowest: bool = False  # and given to the class of the lowest logit, not to all
    flood_level: float = 0.0

    @property
    def is_plain(self) -> bool:
        return not (self.smoothing or self.flood_level)

    def targets(self, logits: Tensor, labels: Tensor) -> Tensor:
        """A row of class probabilities for each example."""
        from torch.nn.functional import one_hot

        classes = logits.shape[1]
        kept = (1 - self.smoothing) * one_hot(labels, classes).to(logits)
        if self.smooths_to_lowest:
            return kept + self.smoothing * one_hot(logits.argmin(dim=1), classes).to(logits)
        return kept + self.smoothing * (1 / classes)

    def loss(self, logits: Tensor, labels: Tensor, log: dict[str, list[float]]) -> Tensor:
        from torch.nn.functional import cross_entropy

        mean = cross_entropy(logits, self.targets(logits, labels) if self.smoothing else labels)
        if not self.is_plain:
            log["objective"].append(mean.item())
        if not self.flood_level:
            return mean
        log["flooded_share"].append(float(mean < self.flood_level))
        return (mean - self.flood_level).abs() + self.flood_level
