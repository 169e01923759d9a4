"""All that a run needs, once it has been fetched and checked."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from textsiege.bench.config.schema import Config
from textsiege.bench.data.dataset import Dataset
from textsiege.bench.models.hub import ModelFiles
from textsiege.bench.models.loadable import FunctionModel, StoredModel
from textsiege.defenders.methods.stabilizer import StabilizerTransfer

if TYPE_CHECKING:
    from textsiege.attackers.adapter.resource_sets import Resources


@dataclass(frozen=True)
class CheckpointFiles:
    files: ModelFiles
    max_length: int
    classes: list[str]
    has_prefix: bool
    columns: list[int] | None = None

    @property
    def stored(self) -> StoredModel:
        return StoredModel(self.files.folder, self.max_length, self.columns, self.files.stamp)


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
    synonym_files: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    modules: dict[StabilizerTransfer, dict[int, Path]] = field(default_factory=dict)  # by seed
