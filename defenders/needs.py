"""What a defender can ask to be made for it, other than a model. Each comes as a folder."""

from dataclasses import dataclass, field
from typing import Literal

from textsiege.defenders.base import Baseline, Need

TEXTS_FILE = "adversarial_texts.json"
PATH = {"path": True}  # the file's contents are in a key, and its place is not

MimicKind = Literal["love", "ngrams", "mimick", "bos", "kvq-fh"]


@dataclass(frozen=True)
class AdversarialTexts(Need):
    """The successes of an attack on a share of the baseline's training texts, as [text, label]."""

    attack: str
    share: float

    def needs(self) -> Baseline:
        return Baseline()


@dataclass(frozen=True)
class SynonymTable(Need):
    """Each word's nearest synonyms: from a file, or else from the attacks' own candidates."""

    file: str | None = field(metadata=PATH)
    count: int


@dataclass(frozen=True)
class MimicTraining(Need):
    """LOVE's mimic. It depends on the backbone alone, so one serves every seed."""

    epochs: int
    kind: MimicKind = "love"
