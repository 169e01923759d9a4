"""LOVE (Chen, Varoquaux and Suchanek, 2022), plugged into a classifier."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from textsiege.defenders.base import Artifact, Baseline

if TYPE_CHECKING:
    from textsiege.victims.transformer.classifier import Classifier

MimicKind = Literal["love", "ngrams", "mimick", "bos", "kvq-fh"]


@dataclass(frozen=True)
class MimicTraining(Artifact):
    """LOVE's mimic. It depends on the backbone alone, so one serves every seed."""

    epochs: int
    kind: MimicKind
    only_typos: bool = False  # it will never be given a correct word


@dataclass(frozen=True)
class LOVE(Baseline):
    """Embed misspelt words from their spelling, with a mimic trained on typos."""

    mimic_epochs: int = field(default=20, metadata={"min": 1})
    freeze_embeddings: bool = False
    mimic: MimicKind = "ngrams"
    # The paper's "rare" also takes every correct word of several pieces, which costs Clean%.
    words: Literal["misspelt", "rare"] = "misspelt"

    @property
    def note(self) -> str:  # type: ignore[override]
        if self.words == "rare":
            return ""
        return "is our variant, which embeds only the words that a spelling dictionary can correct"

    def needs(self) -> MimicTraining:
        return MimicTraining(self.mimic_epochs, self.mimic, self.words == "misspelt")

    def prepare(self, classifier: Classifier, needed: Path | None) -> Classifier:
        from textsiege.defenders.methods.love_mimics import load_mimic

        assert needed is not None
        classifier.mimic = load_mimic(needed)
        classifier.table.requires_grad_(not self.freeze_embeddings)
        return classifier
