"""The defenders that read a head and a tail: by their triples, or to discover new relations."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from textsiege.defenders.base import Fitted, Labelled, OwnNetwork, Training
from textsiege.tasks.discovery.task import HIDDEN, Discovery

if TYPE_CHECKING:
    from textsiege.core.task import Task
    from textsiege.victims.transformer.classifier import Classifier

FAMILIES = ("bert", "roberta", "xlm-roberta")  # whose layers and positions can be reached


@dataclass(frozen=True)
class Counts(Fitted):
    """A control that reads no text: how often each relation has this head, and this tail."""

    task: ClassVar[str] = "classification"
    network: ClassVar[str] = "counts of triples"
    caveat: ClassVar[str] = "control"

    def untrained(self, training: Training, task: Task, examples: Labelled) -> Classifier:
        from textsiege.defenders.model.relations.counts import CountModel
        from textsiege.defenders.model.relations.triples import triples_of

        return CountModel({"classes": list(task.classes), "triples": triples_of(*examples)})


@dataclass(frozen=True)
class CoLAKE(OwnNetwork):
    """Complete a graph of the sentence and its entities' training triples (Sun et al., 2020)."""

    task: ClassVar[str] = "classification"
    note: ClassVar[str] = (
        "knows only the training data's triples, so it does not show what pre-training on a "
        "knowledge graph adds"
    )

    neighbours: int = field(default=15, metadata={"min": 0})  # triples of each entity

    def untrained(self, training: Training, task: Task, examples: Labelled) -> Classifier:
        from textsiege.defenders.model.relations.colake import GraphModel
        from textsiege.defenders.model.relations.triples import Pair, triples_of
        from textsiege.victims.transformer.custom_network import bare_backbone

        pairs = map(Pair.of, examples.texts)
        settings = {
            "classes": list(task.classes),
            "triples": triples_of(*examples),
            "names": dict(
                sorted(each for pair in pairs for each in zip(pair.keys, pair.names, strict=True))
            ),
            "neighbours": self.neighbours,
            "max_length": training.max_length,
        }
        return GraphModel(
            settings, *bare_backbone(Path(training.backbone), FAMILIES, training.layers)
        )


@dataclass(frozen=True)
class KMeans(Fitted):
    """Cluster the new relations by the untrained backbone's states of their spans."""

    task: ClassVar[str] = "discovery"

    layer: int | None = field(default=None, metadata={"min": 1})  # unset: two thirds of the way up

    def untrained(self, training: Training, task: Task, examples: Labelled) -> Classifier:
        from textsiege.defenders.model.relations.clusters import ClusterModel
        from textsiege.victims.transformer.custom_network import bare_backbone
        from textsiege.victims.transformer.loading import read_config

        assert isinstance(task, Discovery)
        folder = Path(training.backbone)
        depth = training.layers or read_config(folder).num_hidden_layers
        settings = {
            "classes": list(task.classes),
            "new": list(task.new_classes),
            "spans": task.marked_spans,
            "max_length": training.max_length,
        }
        return ClusterModel(
            settings, *bare_backbone(folder, FAMILIES, self.layer or round(2 * depth / 3))
        )

    def fit(
        self,
        model: Any,
        examples: Labelled,
        validation: Labelled,
        progress: Callable[[int, int], None],
    ) -> None:
        unlabelled = [text for text, label in zip(*examples, strict=True) if label == HIDDEN]
        self.cluster(model, model.lower(unlabelled), examples, progress)
        model.match(*validation)

    def cluster(
        self,
        model: Any,
        unlabelled: list[Any],
        examples: Labelled,
        progress: Callable[[int, int], None],
    ) -> None:
        from textsiege.defenders.model.relations.rocore import fit_k_means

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
        self,
        model: Any,
        unlabelled: list[Any],
        examples: Labelled,
        progress: Callable[[int, int], None],
    ) -> None:
        from textsiege.defenders.model.relations.rocore import fit_rocore

        known = [pair for pair in zip(*examples, strict=True) if pair[1] != HIDDEN]
        texts, labels = zip(*known, strict=True)
        epochs = self.first_epochs, self.epochs
        fit_rocore(
            model, model.lower(texts), labels, unlabelled, epochs, self.learning_rate, progress
        )
