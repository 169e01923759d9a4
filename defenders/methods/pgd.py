"""PGD-K (Madry et al., 2018), in the embedding-space form of Li et al. (2021)."""

from dataclasses import dataclass

from textsiege.defenders.methods.perturb import Ascent
from textsiege.defenders.step import Step


@dataclass(frozen=True)
class PGD(Ascent):
    """Train on the embeddings that `steps` gradient ascents reach."""

    def train_step(self, step: Step) -> None:
        step.loss(self.climb(step)).backward()
