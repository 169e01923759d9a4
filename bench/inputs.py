"""All that a run needs, once it has been fetched and checked."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from textsiege.attackers.base import Target
from textsiege.bench.config.schema import Config
from textsiege.bench.specs.base import VictimSpec
from textsiege.bench.specs.transformer import TransformerSpec
from textsiege.core.examples import Example
from textsiege.defenders.base import Artifact, Baseline, Defender, LabelledTexts, Training
from textsiege.tasks.data.dataset import Dataset, with_label_noise
from textsiege.victims.transformer.classifier import Classifier
from textsiege.victims.transformer.hub import ModelFiles

if TYPE_CHECKING:
    from textsiege.attackers.adapter.resource_sets import Resources


@dataclass(frozen=True)
class Inputs:
    config: Config
    device: str
    dataset: Dataset
    backbone: ModelFiles | None
    victims: dict[str, VictimSpec]  # by defender name
    resources: "Resources"
    resource_keys: dict[str, str]  # by role, for those that are not fixed by the set
    resource_names: dict[str, str]
    resource_commits: dict[str, str] = field(default_factory=dict)  # by hub name
    artifact_files: dict[Artifact, Any] = field(default_factory=dict)  # what `read_files` gave
    start: TransformerSpec | None = None  # the checkpoint that a training goes on from

    @property
    def backbone_key(self) -> str:
        assert self.backbone is not None
        return self.backbone.key

    @property
    def training(self) -> Training:
        """The config's training settings, with the backbone as its folder on this machine."""
        folder = str(self.backbone.folder) if self.backbone else ""
        return replace(self.config.model, backbone=folder)

    def with_noise(self, share: float | None) -> "Inputs":
        """With this share of the training labels changed."""
        if not share:
            return self
        seed = self.config.data.noise_seed
        return replace(self, dataset=with_label_noise(self.dataset, share, seed))

    def starting_from(self, defender: str | None) -> "Inputs":
        """With that row's checkpoint in the backbone's place."""
        if defender is None:
            return self
        start = self.victims[defender].unfiltered
        assert isinstance(start, TransformerSpec) and start.checkpoint
        return replace(self, backbone=start.checkpoint.files, start=start)

    def untrained(self, method: Defender | None = None) -> Classifier:
        if self.start:
            return self.start.load_classifier("cpu").requires_grad_(True)  # an adapter froze it
        return untrained_model(method or Baseline(), self.training, self.dataset)

    def targets(self, examples: list[Example]) -> list[Target]:
        return [
            Target.of(each, 0, self.dataset.attack_field, self.dataset.task) for each in examples
        ]


def untrained_model(method: Defender, training: Training, dataset: Dataset) -> Classifier:
    """The method's own network, or else the backbone under a new head."""
    examples = LabelledTexts.of(dataset.task.data.for_training(dataset.train))
    return dataset.task.models.untrained(method, training, examples)
