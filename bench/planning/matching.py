"""Load each task's data, and match the ready models to it."""

from dataclasses import replace
from typing import Any

from textsiege.attackers.recipes.adaptive import NameSwap
from textsiege.bench.config.entries import Entry
from textsiege.bench.config.schema import Config
from textsiege.bench.data.added_rows import with_added_rows
from textsiege.bench.data.dataset import Dataset, load_dataset
from textsiege.bench.data.further_sets import with_test_set
from textsiege.bench.data.linked import load_linked
from textsiege.bench.data.tagged import check_types, load_tagged
from textsiege.bench.data.unused_keys import check_keys
from textsiege.bench.display import Display
from textsiege.bench.inputs import CheckpointFiles
from textsiege.bench.models.doubts import doubts_about
from textsiege.bench.models.hub import ModelFiles
from textsiege.bench.models.output_matching import columns_for, two_classes
from textsiege.bench.planning.tagging import trains_on_tags
from textsiege.core.errors import UsageError, as_usage_error
from textsiege.defenders.composition import caveat_of, network_part
from textsiege.defenders.model import io
from textsiege.defenders.model.heads import HEADS
from textsiege.defenders.model.linkers.base import LinkingModel
from textsiege.defenders.model.linkers.candidates import KNOWLEDGE_FILE, Generator
from textsiege.defenders.model.outputs import check_outputs
from textsiege.defenders.model.own import OwnModel
from textsiege.defenders.model.precision import check_int8
from textsiege.defenders.model.relations.marked import MarkedClassifier
from textsiege.defenders.model.taggers.base import Tagger
from textsiege.tasks.detection.task import Detection
from textsiege.tasks.linking.task import Linking
from textsiege.tasks.tagging.task import Tagging
from textsiege.victims.external import Function

Matched = tuple[Dataset, dict[str, CheckpointFiles]]


def matched(config: Config, loaded: dict[str, CheckpointFiles], display: Display) -> Matched:
    check_keys(config, display.warn)
    if isinstance(config.task, Linking):
        parts = (network_part(entry.method) for entry in config.defenders if entry.trains)
        dataset = load_linked(
            config, any(part and part.needs_labels for part in parts), display.warn
        )
        for name, checkpoint in loaded.items():
            _check_knowledge(name, checkpoint, dataset)
        return dataset, loaded
    match = _for_taggers if isinstance(config.task, Tagging) else _for_classifiers
    return match(config, loaded, display)


def _check_knowledge(name: str, checkpoint: CheckpointFiles, dataset: Dataset) -> None:
    """A stored linker lists its candidates from its own copy."""
    assert isinstance(dataset.task, Linking)
    for path in checkpoint.files.folder.rglob(KNOWLEDGE_FILE):
        if Generator.load(path.parent).knowledge != dataset.task.knowledge:
            raise UsageError(
                f'"{name}" was made with other entries than those of task.candidates. Give its '
                "own, or train it again."
            )


def _for_classifiers(
    config: Config, loaded: dict[str, CheckpointFiles], display: Display
) -> Matched:
    """The data, and the ready models with their output for each of its classes."""
    class_lists = [
        *(checkpoint.classes for checkpoint in loaded.values() if not checkpoint.is_multi_label),
        *(
            entry.method.classes
            for entry in config.defenders
            if isinstance(entry.method, Function) and entry.method.settings.scores != "independent"
        ),
        two_classes(config.task),
    ]
    first_classes = next(filter(None, class_lists), None)
    swaps_names = any(isinstance(attack.method, NameSwap) for attack in config.attacks)
    dataset = load_dataset(
        config.data, config.trains, first_classes, display.warn, config.task, swaps_names
    )
    if config.more_train and config.trains:
        dataset = with_added_rows(dataset, config.data, config.more_train, display.warn)
    _check_calibration(dataset)
    for number, test_set in enumerate(config.test_sets):
        dataset = with_test_set(dataset, test_set, display.warn, number)
    checkpoints = {
        name: replace(
            checkpoint,
            columns=columns_for(
                dataset, checkpoint.classes, f'"{name}"', display.warn, checkpoint.is_multi_label
            ),
        )
        for name, checkpoint in loaded.items()
    }
    return dataset, checkpoints


def _for_taggers(config: Config, loaded: dict[str, CheckpointFiles], display: Display) -> Matched:
    models = [*loaded.values(), *config.in_memory]
    emits_tags = trains_on_tags(config) or any(getattr(each, "emits_tags", 0) for each in models)
    dataset = load_tagged(config, emits_tags, display.warn)
    for name, checkpoint in loaded.items():
        check_types(dataset, checkpoint.classes, f'"{name}"', display.warn)
    return dataset, loaded


def _check_calibration(dataset: Dataset) -> None:
    try:
        dataset.task.for_calibration(dataset.validation)
    except ValueError as error:
        raise UsageError(str(error)) from error


def inspected(
    files: ModelFiles, entry: Entry[Any], config: Config, display: Display
) -> CheckpointFiles:
    setting = f'defender "{entry.name}"'
    head = HEADS[config.task.head]
    with as_usage_error(setting, files.name):
        classifier = io.load(files.folder, config.checkpoint_length, head, base=files.base_folder)
        _check_task(classifier, config)
        if isinstance(classifier, Tagger | LinkingModel | OwnModel | MarkedClassifier):
            if config.precision != "float32" and isinstance(classifier, OwnModel | LinkingModel):
                raise io.ModelError(f"it has no copy in {config.precision}. Leave precision out.")
            described = classifier.max_length, classifier.classes, caveat_of(classifier)
            emits_tags = isinstance(classifier, Tagger) and classifier.emits_tags
            return CheckpointFiles(files, *described, None, head, emits_tags=emits_tags)
        has_labels = check_outputs(classifier.model.config, isinstance(config.task, Detection))
        if config.precision == "int8" and not entry.method.changes_prediction:
            check_int8(classifier)
    for doubt in () if has_labels else doubts_about(classifier, files.folder):
        display.warn(f"{setting}: {doubt}")
    described = classifier.max_length, classifier.classes, caveat_of(classifier)
    return CheckpointFiles(files, *described, None, head, has_labels)


def _check_task(classifier: object, config: Config) -> None:
    for kind, task in ((Tagger, Tagging), (LinkingModel, Linking)):
        if isinstance(classifier, kind) != isinstance(config.task, task):
            is_not = "" if isinstance(classifier, kind) else "not "
            raise io.ModelError(f"it is {is_not}a model for {task.kind}. Check task.kind.")
