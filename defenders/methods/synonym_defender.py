"""What DNE, ASCC and SAFER share: a table of synonyms."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from textsiege.defenders.base import Defender
from textsiege.defenders.needs import PATH, SynonymTable

if TYPE_CHECKING:
    from textsiege.defenders.model.synonyms import Synonyms
    from textsiege.victims.transformer.classifier import Classifier


@dataclass(frozen=True)
class SynonymDefender(Defender):
    synonyms: str | None = field(default=None, metadata=PATH)  # unset: the attacks' own
    max_synonyms: int = field(default=8, metadata={"min": 0})  # of each word

    def needs(self) -> SynonymTable:
        return SynonymTable(self.synonyms, self.max_synonyms)

    def prepare(self, classifier: Classifier, needed: Path | None) -> Classifier:
        from textsiege.defenders.model.synonyms import Synonyms

        assert needed is not None
        classifier.synonyms = Synonyms.load(needed, classifier.tokenizer)
        return classifier


def synonyms_of(classifier: Classifier) -> Synonyms:
    if classifier.synonyms is None:
        raise ValueError("the model's folder has lost its table of synonyms")
    return classifier.synonyms
