"""FreeAT (Shafahi et al., 2019), in the form for text of Zhu et al. (2020)."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path

from textsiege.defenders.base import TrainingPlan
from textsiege.defenders.methods.perturb import Ascent
from textsiege.defenders.step import Step


@dataclass(frozen=True)
class FreeAT(Ascent):
    """Replay each batch `steps` times, with an ascent and an update from every pass."""

    steps: int = field(default=2, metadata={"min": 1})

    def amend_plan(self, plan: TrainingPlan, needed: Path | None) -> TrainingPlan:
        epochs = math.ceil(plan.epochs / self.steps)  # for as many updates as the baseline
        return replace(plan, epochs=epochs, updates_per_batch=self.steps)

    def train_step(self, step: Step) -> None:
        delta = self.start(step)
        for _ in range(self.steps - 1):
            delta = self.ascend(step, delta, step.backward_at(delta))
            step.apply_gradients()
        step.backward_at(delta)
