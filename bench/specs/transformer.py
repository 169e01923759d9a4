"""A network in a folder: a user's checkpoint, or a model that the run trains."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from textsiege.bench.config.entries import Entry
from textsiege.bench.config.schema import Config
from textsiege.bench.migrate import is_recorded_checkpoint
from textsiege.bench.specs.base import (
    Description,
    RunContext,
    StoredModelContext,
    VictimSpec,
    label_mapping,
)
from textsiege.core.errors import ModelError, UsageError, as_usage_error
from textsiege.core.text import Text, without_folders
from textsiege.core.victim import Victim
from textsiege.defenders import model_io
from textsiege.defenders.composition import module_builder_of, network_of, predictor_of, victim_of
from textsiege.tasks.data.dataset import Dataset
from textsiege.victims.settings import Checkpoint
from textsiege.victims.transformer.adapters import ADAPTER_CONFIG
from textsiege.victims.transformer.classifier import PROBE_TEXTS, Classifier
from textsiege.victims.transformer.hub import ModelFiles, find_checkpoint, is_adapter, stamp_of
from textsiege.victims.transformer.outputs import IF_SINGLE_LABEL
from textsiege.victims.transformer.precision import check_int8

SURE_NO = -3.0  # the logit of a sigmoid under 5%


@dataclass(frozen=True)
class CheckpointInfo:
    """What loading a user's checkpoint showed. The data is then read to match it."""

    files: ModelFiles
    max_length: int
    classes: list[str]
    caveat: str = ""
    is_multi_label: bool = False
    emits_tags: bool = False


@dataclass(frozen=True)
class TransformerSpec(VictimSpec):
    networks: tuple[type[Classifier], ...]  # those that the task allows
    method: Any = None  # the defence, which may add layers or a rule for predicting
    probes: Sequence[Text] = ()
    folder: Path | None = None  # of a trained model, None until it is planned
    base: Path | None = None  # if `folder` holds an adapter
    max_length: int | None = None
    columns: list[int] | None = None  # its output for each class
    checkpoint: CheckpointInfo | None = None  # of a user's folder, which may change meanwhile

    @classmethod
    def from_config(cls, entry: Entry[Any], context: RunContext) -> Self:
        dataset, name = context.dataset, f'"{entry.name}"'
        spec = cls(dataset.task.models.networks(), entry.method, dataset.probes)
        if (found := context.checkpoints.get(entry.name)) is None:
            return spec
        dataset.task.models.check_checkpoint(entry.name, found.files.folder)
        columns = dataset.task.data.match_outputs(
            dataset, found.classes, name, context.display.warn, found.is_multi_label
        )
        return replace(spec._reading(found.files, found.max_length, columns), checkpoint=found)

    @classmethod
    def from_run(cls, method: Any, row: StoredModelContext) -> Self:
        spec = cls(row.task.models.networks(), method, row.probes)
        path = row.manifest.checkpoint_of(row.model.defender)
        if path is None or row.entry.continues:
            if not (folder := row.store.weights_of(row.model)).is_dir():
                raise UsageError(
                    f"{row.setting}: {folder} is missing, and verify needs the models.",
                    "model-missing",
                )
            return replace(spec, folder=folder, columns=row.entry.columns)
        files = find_checkpoint(path, row.setting, row.manifest.commits)
        if not is_recorded_checkpoint(files, row.manifest, row.model.defender):
            raise row.changed(path)
        return spec._reading(files, row.entry.settings["max_length"], row.entry.columns)

    def _reading(self, files: ModelFiles, max_length: int, columns: list[int] | None) -> Self:
        spec = replace(self, max_length=max_length, columns=columns)
        return replace(spec, folder=files.folder, base=files.base_folder)

    def load(self, device: str) -> Victim:
        classifier = self.load_classifier(device)
        predictor = predictor_of(self.method)
        return victim_of(predictor, classifier, self.probes) if predictor else classifier

    def load_classifier(self, device: str) -> Classifier:
        """The network alone, without the defence's rule for predicting."""
        assert self.folder is not None
        builder = module_builder_of(self.method)
        build = builder.build if builder else None
        classifier = model_io.load(self.folder, self.max_length, self.networks, build, self.base)
        self.check_unchanged()
        classifier.columns = self.columns
        return classifier.to(device)

    def fingerprint(self, settings: dict[str, Any]) -> dict[str, Any]:
        if self.checkpoint is None:
            return {"network": network_of(self.method)}
        if isinstance(self.method, Checkpoint):
            del settings["path"]  # its files identify it
        return {
            "settings": settings | {"max_length": self.max_length},
            "output_of_each_class": self.columns,
            "files": self.checkpoint.files.key,
        } | ({"caveat": self.checkpoint.caveat} if self.checkpoint.caveat else {})

    def describe(self, dataset: Dataset) -> Description:
        if (found := self.checkpoint) is None:
            return Description(network_of(self.method) or "")
        return Description(
            f"checkpoint {without_folders(found.files.name)}",
            label_mapping(dataset, found.classes, self.columns),
            commits=found.files.commits,
        )

    @property
    def folders(self) -> tuple[Path, ...]:
        return tuple(filter(None, (self.folder, self.base)))

    def in_folders(self, folders: Sequence[Path]) -> Self:
        base = folders[1] if folders[1:] else None
        return replace(self, folder=folders[0], base=base, checkpoint=None)

    def check_unchanged(self) -> None:
        if self.checkpoint and stamp_of(*self.folders) != self.checkpoint.files.stamp:
            raise ModelError("its files changed during the run. Run again")


def inspect_checkpoint(
    files: ModelFiles, entry: Entry[Any], config: Config, warn: Callable[[str], None]
) -> CheckpointInfo:
    setting = f'defender "{entry.name}"'
    models = config.task.models
    with as_usage_error(setting, files.name):
        model = model_io.load(
            files.folder, config.checkpoint_length, models.networks(), base=files.base_folder
        )
        if config.precision != "float32" and not model.has_low_precision:
            raise ModelError(f"it has no copy in {config.precision}. Leave precision out.")
        if entry.continues and hasattr(model.model, "active_peft_config"):
            raise ModelError("a prompt adapter cannot be merged, so it cannot be trained further.")
        is_multi_label = models.check_outputs(model)
        if (
            model.is_plain
            and config.precision == "int8"
            and not (entry.filters or entry.method.changes_prediction)
        ):
            check_int8(model)
    if model.is_plain and not is_multi_label:
        for warning in checkpoint_warnings(model, files.folder):
            warn(f"{setting}: {warning}")
    return CheckpointInfo(
        files, model.max_length, model.classes, model.caveat, is_multi_label, model.emits_tags
    )


def checkpoint_warnings(classifier: Classifier, folder: Path | None = None) -> Iterator[str]:
    """Signs that a user's model is not what it is taken for, where nothing proves it."""
    # Training under a softmax gives no reason to push all the logits down.
    denies_every_label = False
    if classifier.model.config.problem_type is None:
        with suppress(Exception):  # a fault of the model's own shows later
            denies_every_label = classifier.logits(PROBE_TEXTS).max() < SURE_NO
    if denies_every_label:
        yield (
            "every logit is far below 0 on ordinary texts, as in a multi-label model, whose "
            f"highest score is not its answer. {IF_SINGLE_LABEL}."
        )
    if folder and (folder / ADAPTER_CONFIG).exists() and not is_adapter(folder):
        yield (
            "its folder has an adapter beside the whole model, and only the whole model is loaded. "
            "To attack the adapter, move it to a folder of its own."
        )
