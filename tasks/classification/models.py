"""The classifiers: a plain head, and for relations between marked spans, three more networks."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from textsiege.defenders.base import (
    CustomNetworkDefender,
    LabelledTexts,
    NonNeuralDefender,
    Training,
)
from textsiege.defenders.task_models import TaskModels
from textsiege.tasks.classification.task import Classification

if TYPE_CHECKING:
    from textsiege.victims.transformer.classifier import Classifier

FAMILIES = ("bert", "roberta", "xlm-roberta")  # whose layers and positions can be reached
C = TypeVar("C", bound=Classification, covariant=True)


@dataclass(frozen=True)
class Counts(NonNeuralDefender):
    """A control that reads no text: how often each relation has this head, and this tail."""

    task = "classification"
    network = "counts of triples"
    caveat = "control"

    def untrained(
        self, training: Training, task: Classification, examples: LabelledTexts
    ) -> Classifier:
        from textsiege.tasks.classification.relations import CountModel, triples_of

        return CountModel({"classes": list(task.classes), "triples": triples_of(*examples)})


@dataclass(frozen=True)
class CoLAKE(CustomNetworkDefender):
    """Pre-train on graphs of sentences and training triples, and fine-tune (Sun et al., 2020)."""

    task = "classification"
    note = (
        "knows only the training data's triples, so it does not show what pre-training on a "
        "knowledge graph adds. With fine_tune, it sees the data for twice as many epochs"
    )

    neighbours: int = field(default=15, metadata={"min": 0})  # triples of each entity
    fine_tune: bool = True  # without it, this is the paper's test of graph completion

    def needs(self) -> CoLAKE | None:
        return replace(self, fine_tune=False) if self.fine_tune else None

    def prepare(self, classifier: Classifier, needed: Path | None) -> Classifier:
        from textsiege.defenders.model_io import load
        from textsiege.tasks.classification.colake import GraphModel

        if needed is None:
            return classifier
        pretrained = load(needed, networks=[GraphModel])
        assert isinstance(pretrained, GraphModel)
        pretrained.start_fine_tuning()
        return pretrained

    def untrained(
        self, training: Training, task: Classification, examples: LabelledTexts
    ) -> Classifier:
        from textsiege.tasks.classification.colake import GraphModel
        from textsiege.tasks.classification.relations import EntityPair, triples_of
        from textsiege.victims.transformer.custom_network import load_bare_backbone

        pairs = map(EntityPair.of, examples.texts)
        names = sorted(each for pair in pairs for each in zip(pair.keys, pair.names, strict=True))
        settings = {
            "classes": list(task.classes),
            "triples": triples_of(*examples),
            "names": dict(names),
            "neighbours": self.neighbours,
            "max_length": training.max_length,
        }
        backbone = load_bare_backbone(Path(training.backbone), FAMILIES, training.layers)
        return GraphModel(settings, *backbone)


class ClassificationModels(TaskModels[C]):
    defenders: ClassVar[Mapping[str, type[CustomNetworkDefender]]] = {
        "counts": Counts,
        "colake": CoLAKE,
    }

    @property
    def marked_spans(self) -> int:
        return len(self.task.protect or ()) if self.task.mark else 0

    def networks(self) -> tuple[type[Classifier], ...]:
        from textsiege.tasks.classification.colake import GraphModel
        from textsiege.tasks.classification.relations import CountModel, MarkedClassifier

        return *super().networks(), MarkedClassifier, CountModel, GraphModel

    def head(self) -> tuple[type[Classifier], Any]:
        from textsiege.tasks.classification.relations import MarkedClassifier

        return (MarkedClassifier, self.marked_spans) if self.marked_spans else super().head()

    def incompatibility(self, part: Any, has_pair: bool = False) -> str | None:
        reason = super().incompatibility(part, has_pair)
        if not reason and isinstance(part, CoLAKE | Counts) and self.marked_spans != 2:
            return "it needs a head and a tail, as task.protect, and task.mark"
        return reason
