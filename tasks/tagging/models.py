"""The taggers: a transformer under a head for words, and three networks of their own."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from textsiege.defenders.base import (
    CustomNetworkDefender,
    Defender,
    LabelledTexts,
    OwnSchedule,
    Training,
)
from textsiege.defenders.task_models import TaskModels
from textsiege.tasks.tagging.entities import entities_in
from textsiege.tasks.tagging.task import Tagging

if TYPE_CHECKING:
    from textsiege.victims.transformer.classifier import Classifier


@dataclass(frozen=True)
class BiLstmCrf(OwnSchedule):
    """A BiLSTM-CRF tagger, whose rare words share one vector or keep random ones."""

    task = "tagging"
    network = "BiLSTM-CRF"

    unknown: Literal["single", "random"] = "single"

    def untrained(self, training: Training, task: Tagging, examples: LabelledTexts) -> Classifier:
        from textsiege.tasks.tagging.lstm import LstmTagger

        return LstmTagger.for_data(
            task.classes, examples.texts, shares_rare=self.unknown == "single"
        )


@dataclass(frozen=True)
class TeacherStudent(BiLstmCrf):
    """A reconstruction: a student embeds rare words for a frozen tagger (Peng et al., 2019)."""

    caveat = "reconstruction"
    method_revision = 2
    note = (
        "follows a talk on the paper, not the authors' code, and trains its student after the "
        "teacher, so it sees the data for twice as many epochs"
    )

    def needs(self) -> Defender:
        return BiLstmCrf(self.unknown, learning_rate=self.learning_rate, epochs=self.epochs)

    def prepare(self, classifier: Classifier, needed: Path | None) -> Classifier:
        from textsiege.defenders.model_io import load
        from textsiege.tasks.tagging.lstm import LstmTagger, TeacherStudentTagger

        assert needed is not None
        teacher = load(needed, networks=[LstmTagger])
        assert isinstance(teacher, LstmTagger)
        return TeacherStudentTagger.of(teacher)


@dataclass(frozen=True)
class Generative(CustomNetworkDefender):
    """Point at each entity's words, so that entities may nest or have gaps (Yan et al., 2021)."""

    task = "tagging"
    emits_tags = False
    method_revision = 2

    def untrained(self, training: Training, task: Tagging, examples: LabelledTexts) -> Classifier:
        from textsiege.tasks.tagging.pointer import PointerTagger

        has_gaps = any(each.spans[1:] for label in examples.labels for each in entities_in(label))
        return PointerTagger.from_backbone(
            Path(training.backbone), task.classes, training.layers, by_ends=not has_gaps
        )


class TaggingModels(TaskModels[Tagging]):
    defenders: ClassVar = {
        "bilstm-crf": BiLstmCrf,
        "teacher-student": TeacherStudent,
        "generative": Generative,
    }

    def networks(self) -> tuple[type[Classifier], ...]:
        from textsiege.tasks.tagging.lstm import LstmTagger, TeacherStudentTagger
        from textsiege.tasks.tagging.networks import TransformerTagger
        from textsiege.tasks.tagging.pointer import PointerTagger

        return TransformerTagger, LstmTagger, TeacherStudentTagger, PointerTagger

    def recognises(self, config: Mapping[str, Any]) -> bool:
        from textsiege.victims.transformer.loading import stored_kind

        if kind := stored_kind(config):
            return any(kind == network.kind for network in self.networks())
        return "ForTokenClassification" in str(config.get("architectures"))
