"""LOVE (Chen, Varoquaux and Suchanek, 2022), plugged into a classifier."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from textsiege.defenders.base import Baseline
from textsiege.defenders.needs import MimicKind, MimicTraining

if TYPE_CHECKING:
    from textsiege.victims.transformer.classifier import Classifier


@dataclass(frozen=True)
class LOVE(Baseline):
    """Embed misspelt and rare words from their spelling, with a mimic trained on typos."""

    mimic_epochs: int = field(default=20, metadata={"min": 1})
    # So that the rows which the mimic imitates do not drift.
    freeze_embeddings: bool = True
    mimic: MimicKind = "love"

    def needs(self) -> MimicTraining:
        return MimicTraining(self.mimic_epochs, self.mimic)

    def prepare(self, classifier: Classifier, needed: Path | None) -> Classifier:
        from textsiege.defenders.model_io import load_mimic

        assert needed is not None
        classifier.mimic = load_mimic(needed)
        classifier.table.requires_grad_(not self.freeze_embeddings)
        return classifier
