"""All that a run needs, once it has been fetched and checked."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from textsiege.bench.config.schema import Config
from textsiege.bench.data.dataset import Dataset
from textsiege.bench.data.label_noise import with_label_noise
from textsiege.bench.models.deployed import LanguageModel, ServedModel
from textsiege.bench.models.hub import ModelFiles
from textsiege.bench.models.loadable import FunctionModel, StoredModel
from textsiege.defenders.base import Baseline, Defender, Labelled, Need, Training
from textsiege.defenders.model.classifier import Classifier
from textsiege.defenders.model.heads import HEADS, SEQUENCE, Head
from textsiege.defenders.training.loop import untrained

if TYPE_CHECKING:
    from textsiege.attackers.adapter.resource_sets import Resources


@dataclass(frozen=True)
class CheckpointFiles:
    files: ModelFiles
    max_length: int
    classes: list[str]
    caveat: str
    columns: list[int] | None = None
    head: Head = SEQUENCE
    is_multi_label: bool = False
    emits_tags: bool = False

    @property
    def stored(self) -> StoredModel:
        files = self.files
        reading = self.max_length, self.columns
        return StoredModel(files.folder, *reading, files.stamp, self.head, base=files.base_folder)


@dataclass(frozen=True)
class Inputs:
    config: Config
    device: str
    dataset: Dataset
    backbone: ModelFiles | None
    checkpoints: dict[str, CheckpointFiles]  # by defender name
    resources: "Resources"
    resource_keys: dict[str, str]  # by role, for those that are not fixed by the set
    resource_names: dict[str, str]
    functions: dict[str, FunctionModel] = field(default_factory=dict)  # by defender name
    need_files: dict[Need, Any] = field(default_factory=dict)  # what `Maker.read_files` gave
    resource_commits: dict[str, str] = field(default_factory=dict)  # by hub name
    deployed: dict[str, LanguageModel | ServedModel] = field(default_factory=dict)  # by defender

    @property
    def head(self) -> Head:
        return HEADS[self.dataset.task.head]

    @property
    def backbone_key(self) -> str:
        assert self.backbone is not None
        return self.backbone.key

    @property
    def training(self) -> Training:
        """The config's training settings, with the backbone as its folder on this machine."""
        return replace(
            self.config.model, backbone=str(self.backbone.folder) if self.backbone else ""
        )

    def with_noise(self, share: float | None) -> "Inputs":
        """With this share of the training labels changed."""
        if not share:
            return self
        return replace(
            self, dataset=with_label_noise(self.dataset, share, self.config.data.noise_seed)
        )

    def untrained(self, method: Defender | None = None) -> Classifier:
        """The method's own network, or else the backbone under a new head."""
        return untrained_for(method or Baseline(), self.training, self.dataset)


def untrained_for(method: Defender, training: Training, dataset: Dataset) -> Classifier:
    examples = Labelled.of(dataset.task.for_training(dataset.train))
    return untrained(method, training, dataset.task, examples)
