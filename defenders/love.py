"""LOVE (Chen, Varoquaux and Suchanek, 2022), plugged into a classifier."""

from dataclasses import dataclass, field
from pathlib import Path

from .base import Baseline
from .classifier import Classifier
from .folders import MIMIC_FILE
from .mimic import Mimic
from .mimic_training import MimicTraining


@dataclass(frozen=True)
class LOVE(Baseline):
    """Embed misspelt and rare words from their spelling, with a mimic trained on typos."""

    mimic_epochs: int = field(default=20, metadata={"min": 1})

    def needs(self) -> MimicTraining:
        return MimicTraining(self.mimic_epochs)

    def prepare(self, classifier: Classifier, needed: Path | None) -> Classifier:
        assert needed is not None
        classifier.mimic = Mimic.load(needed / MIMIC_FILE)
        classifier.table.requires_grad_(False)  # the rows that the mimic imitates must not drift
        return classifier
