"""Defences that change only the loss, and so join any other."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from textsiege.defenders.base import Defender, TrainingPlan

if TYPE_CHECKING:
    from textsiege.victims.transformer.classifier import Classifier


@dataclass(frozen=True)
class Flooding(Defender):
    """Climb back up whenever a batch's loss falls below `level` (Liu et al., 2022)."""

    level: float = field(default=0.2, metadata={"min": 0})

    def amend_plan(self, plan: TrainingPlan, needed: Path | None) -> TrainingPlan:
        # The best epoch on clean data often comes before the flooding has begun.
        objective = replace(plan.objective, flood_level=self.level)
        return replace(plan, objective=objective, keeps_last_epoch=self.level > 0)


@dataclass(frozen=True)
class LabelSmoothing(Defender):
    """Spread `amount` of each target over the classes (Yang et al., 2023)."""

    amount: float = field(default=0.1, metadata={"min": 0, "below": 1})
    adversarial: bool = False  # give it all to the class of the lowest logit

    def amend_plan(self, plan: TrainingPlan, needed: Path | None) -> TrainingPlan:
        objective = replace(
            plan.objective, smoothing=self.amount, smooths_to_lowest=self.adversarial
        )
        return replace(plan, objective=objective)


@dataclass(frozen=True)
class Temperature(Defender):
    """Divide the logits by `temperature`, in training and afterwards (Raina et al., 2024)."""

    temperature: float = field(default=10.0, metadata={"above": 0})

    def prepare(self, classifier: Classifier, needed: Path | None) -> Classifier:
        classifier.temperature = self.temperature
        return classifier
