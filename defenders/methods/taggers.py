"""The taggers that have a network of their own."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from textsiege.defenders.base import Defender, Labelled, OwnNetwork, OwnPace, Training

if TYPE_CHECKING:
    from textsiege.core.task import Task
    from textsiege.victims.transformer.classifier import Classifier


@dataclass(frozen=True)
class BiLstmCrf(OwnPace):
    """A BiLSTM-CRF tagger, whose rare words share one vector or keep random ones."""

    task: ClassVar[str] = "tagging"
    network: ClassVar[str] = "BiLSTM-CRF"

    unknown: Literal["single", "random"] = "single"

    def untrained(self, training: Training, task: Task, examples: Labelled) -> Classifier:
        from textsiege.defenders.model.taggers.lstm import LstmTagger

        return LstmTagger.for_data(
            task.classes, examples.texts, shares_rare=self.unknown == "single"
        )


@dataclass(frozen=True)
class TeacherStudent(BiLstmCrf):
    """A reconstruction: a student embeds rare words for a frozen tagger (Peng et al., 2019)."""

    caveat: ClassVar[str] = "reconstruction"
    note: ClassVar[str] = (
        "follows a talk on the paper, not the authors' code, and trains its student after the "
        "teacher, so it sees the data for twice as many epochs"
    )

    def needs(self) -> Defender:
        return BiLstmCrf(self.unknown, learning_rate=self.learning_rate, epochs=self.epochs)

    def prepare(self, classifier: Classifier, needed: Path | None) -> Classifier:
        from textsiege.defenders.model.taggers.lstm import LstmTagger
        from textsiege.defenders.model.taggers.student import TaughtTagger
        from textsiege.defenders.model_io import load

        assert needed is not None
        teacher = load(needed, head=classifier.head)
        assert isinstance(teacher, LstmTagger)
        return TaughtTagger.of(teacher)


@dataclass(frozen=True)
class Generative(OwnNetwork):
    """Point at each entity's words, so that entities may nest or have gaps (Yan et al., 2021)."""

    task: ClassVar[str] = "tagging"
    emits_tags: ClassVar[bool] = False

    def untrained(self, training: Training, task: Task, examples: Labelled) -> Classifier:
        from textsiege.defenders.model.taggers.pointer import PointerTagger

        return PointerTagger.from_backbone(Path(training.backbone), task.classes, training.layers)
