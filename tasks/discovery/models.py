"""The two ways to cluster new relations. There is no baseline."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from textsiege.defenders.base import LabelledTexts, NonNeuralDefender, Progress, Training
from textsiege.tasks.classification.models import FAMILIES, ClassificationModels
from textsiege.tasks.discovery.task import HIDDEN, Discovery

if TYPE_CHECKING:
    from textsiege.victims.transformer.classifier import Classifier


@dataclass(frozen=True)
class KMeans(NonNeuralDefender):
    """Cluster the new relations by the untrained backbone's states of their spans."""

    task = "discovery"

    layer: int | None = field(default=None, metadata={"min": 1})  # unset: two thirds of the way up

    def untrained(self, training: Training, task: Discovery, examples: LabelledTexts) -> Classifier:
        from textsiege.tasks.discovery.clusters import ClusterModel
        from textsiege.victims.transformer.custom_network import load_bare_backbone
        from textsiege.victims.transformer.loading import read_config

        folder = Path(training.backbone)
        depth = training.layers or read_config(folder).num_hidden_layers
        settings = {
            "classes": list(task.classes),
            "new": list(task.new_classes),
            "spans": len(task.protect or ()),
            "max_length": training.max_length,
        }
        return ClusterModel(
            settings, *load_bare_backbone(folder, FAMILIES, self.layer or round(2 * depth / 3))
        )

    def fit(
        self, model: Any, examples: LabelledTexts, validation: LabelledTexts, progress: Progress
    ) -> None:
        unlabelled = [text for text, label in zip(*examples, strict=True) if label == HIDDEN]
        self.cluster(model, model.lower_states(unlabelled), examples, progress)
        model.match(*validation)

    def cluster(
        self, model: Any, unlabelled: list[Any], examples: LabelledTexts, progress: Progress
    ) -> None:
        from textsiege.tasks.discovery.clusters import fit_k_means

        fit_k_means(model, unlabelled)


@dataclass(frozen=True)
class RoCORE(KMeans):
    """Learn from the known relations a space in which new ones cluster (Zhao et al., 2021)."""

    first_epochs: int = field(default=10, metadata={"min": 0})  # of the autoencoder alone
    epochs: int = field(default=10, metadata={"min": 1})
    learning_rate: float = field(default=1e-4, metadata={"above": 0})

    def rate(self, shared_rate: float) -> float:
        return self.learning_rate

    def cluster(
        self, model: Any, unlabelled: list[Any], examples: LabelledTexts, progress: Progress
    ) -> None:
        from textsiege.tasks.discovery.clusters import fit_rocore

        known = [pair for pair in zip(*examples, strict=True) if pair[1] != HIDDEN]
        texts, labels = zip(*known, strict=True)
        epochs = self.first_epochs, self.epochs
        fit_rocore(
            model,
            model.lower_states(texts),
            labels,
            unlabelled,
            epochs,
            self.learning_rate,
            progress,
        )


class DiscoveryModels(ClassificationModels[Discovery]):
    defenders: ClassVar = {"k-means": KMeans, "rocore": RoCORE}
    has_baseline = False

    def networks(self) -> tuple[type[Classifier], ...]:
        from textsiege.tasks.discovery.clusters import ClusterModel

        return *super().networks(), ClusterModel
