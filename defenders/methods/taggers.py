"""The taggers that have a network of their own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from textsiege.defenders.base import Defender, Labelled, OwnNetwork, Training, TrainingPlan

if TYPE_CHECKING:
    from textsiege.defenders.model.classifier import Classifier


@dataclass(frozen=True)
class BiLstmCrf(OwnNetwork):
    """A BiLSTM-CRF tagger, whose rare words share one vector or keep random ones."""

    network: ClassVar[str] = "BiLSTM-CRF"

    unknown: Literal["single", "random"] = "single"
    learning_rate: float = field(default=1e-3, metadata={"above": 0})
    epochs: int | None = field(default=None, metadata={"min": 1})  # unset: model.epochs

    def untrained(self, training: Training, types: Sequence[str], examples: Labelled) -> Classifier:
        from textsiege.defenders.model.taggers.lstm import LstmTagger

        return LstmTagger.for_data(types, examples.texts, shares_rare=self.unknown == "single")

    def rate(self, shared_rate: float) -> float:
        return self.learning_rate

    def amend_plan(self, plan: TrainingPlan, needed: Path | None) -> TrainingPlan:
        return replace(plan, epochs=self.epochs or plan.epochs)


@dataclass(frozen=True)
class TeacherStudent(BiLstmCrf):
    """A reconstruction: a student embeds rare words for a frozen tagger (Peng et al., 2019)."""

    caveat: ClassVar[str] = "reconstruction"
    note: ClassVar[str] = (
        "follows a talk on the paper, not the authors' code, and trains its student after the "
        "teacher, so it sees the data for twice as many epochs"
    )

    def needs(self) -> Defender:
        return BiLstmCrf(self.unknown, self.learning_rate, self.epochs)

    def prepare(self, classifier: Classifier, needed: Path | None) -> Classifier:
        from textsiege.defenders.model.io import load
        from textsiege.defenders.model.taggers.lstm import LstmTagger
        from textsiege.defenders.model.taggers.student import TaughtTagger

        assert needed is not None
        teacher = load(needed, head=classifier.head)
        assert isinstance(teacher, LstmTagger)
        return TaughtTagger.of(teacher)


@dataclass(frozen=True)
class Generative(OwnNetwork):
    """Point at each entity's words, so that entities may nest or have gaps (Yan et al., 2021)."""

    emits_tags: ClassVar[bool] = False

    def untrained(self, training: Training, types: Sequence[str], examples: Labelled) -> Classifier:
        from textsiege.defenders.model.taggers.pointer import PointerTagger

        return PointerTagger.from_backbone(Path(training.backbone), types, training.layers)
