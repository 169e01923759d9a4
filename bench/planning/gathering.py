"""Fetch, load and check all that a run needs, before anything is trained or stored."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textsiege.bench.config.entries import Entry
from textsiege.bench.config.schema import Config
from textsiege.bench.data.added_rows import with_added_rows, with_harvest_caveats
from textsiege.bench.data.dataset import Dataset, load_dataset, with_test_set
from textsiege.bench.data.tagged import check_types, load_tagged
from textsiege.bench.devices import choose_device
from textsiege.bench.display import Display
from textsiege.bench.errors import UsageError, as_usage_error
from textsiege.bench.inputs import CheckpointFiles, Inputs
from textsiege.bench.models.attack_resources import load_resources
from textsiege.bench.models.corrections import corrections_for
from textsiege.bench.models.doubts import doubts_about
from textsiege.bench.models.hub import ModelFiles, find_checkpoint, find_model
from textsiege.bench.models.loadable import FunctionModel
from textsiege.bench.models.output_matching import columns_for, two_classes
from textsiege.bench.training.jobs import maker_of
from textsiege.bench.training.maker import Maker
from textsiege.bench.training.model import labelled
from textsiege.core.tasks.detection import Detection
from textsiege.core.tasks.tagging import Tagging
from textsiege.defenders.base import Baseline, Defender, OwnNetwork
from textsiege.defenders.composition import caveat_of, needs_of
from textsiege.defenders.model import io
from textsiege.defenders.model.heads import HEADS
from textsiege.defenders.model.outputs import check_single_label, is_multi_label
from textsiege.defenders.model.precision import check_int8
from textsiege.defenders.model.taggers.base import OwnTagger, Tagger
from textsiege.defenders.training.loop import untrained
from textsiege.defenders.victims.external import Function

from .deployed import deployed_models
from .functions import probed_functions
from .set_sizes import refuse_sets_out_of_reach
from .tagging import trains_on_tags, with_found_task

if TYPE_CHECKING:
    from textsiege.attackers.adapter.resource_sets import Resources


def gather_inputs(
    config: Config, device: str, display: Display, answers: Path | None = None, asks: bool = False
) -> Inputs:
    """`answers` is the folder of servers' answers. No server is contacted unless it `asks`."""
    device = choose_device(device)
    display.status("Loading the models and data, and downloading any that are new")
    found = {
        entry.name: find_checkpoint(entry.checkpoint, f'defender "{entry.name}"')
        for entry in config.defenders
        if entry.checkpoint
    }
    config = with_found_task(config, (files.folder for files in found.values()))
    loaded = {
        name: _inspect(files, config.defender(name), config, display)
        for name, files in found.items()
    }
    match = _for_taggers if isinstance(config.task, Tagging) else _for_classifiers
    dataset, checkpoints, functions = match(config, loaded, display)
    dataset = with_harvest_caveats(dataset, display.warn)
    backbone = _backbone(config, dataset) if config.needs_backbone else None
    makers = _makers(config)
    need_files = {
        maker.wanted: files
        for maker in makers
        if backbone and (files := maker.read_files(config, backbone.key, display.warn))
    }
    display.status("Loading the attacks")
    all_settings = [config.attack_settings(attack) for attack in config.attacks]
    all_settings += filter(None, (maker.attack(config) for maker in makers))
    uses_masked_lm = any(settings.uses_masked_lm for settings in all_settings)
    resources, keys, names, commits = load_resources(
        config.resources, uses_masked_lm, device, display.warn
    )
    if isinstance(dataset.task, Tagging) and dataset.task.lexicon:
        keys["words and names of the data"] = dataset.task.lexicon.key
    _check_attacks(config, resources)
    inputs = Inputs(
        config, device, dataset, backbone, checkpoints, resources, keys, names, functions,
        need_files, commits,
    )  # fmt: skip
    refuse_sets_out_of_reach(inputs)
    # Last, so that nothing is paid for before a refusal.
    return replace(inputs, deployed=deployed_models(config, dataset, answers, asks, display))


Matched = tuple[Dataset, dict[str, CheckpointFiles], dict[str, FunctionModel]]


def _for_classifiers(
    config: Config, loaded: dict[str, CheckpointFiles], display: Display
) -> Matched:
    """The data, and the ready models with their output for each of its classes."""
    class_lists = [
        *(checkpoint.classes for checkpoint in loaded.values() if not checkpoint.is_multi_label),
        *(entry.method.classes for entry in config.defenders if isinstance(entry.method, Function)),
        two_classes(config.task),
    ]
    first_classes = next(filter(None, class_lists), None)
    dataset = load_dataset(config.data, config.trains, first_classes, display.warn, config.task)
    if config.more_train and config.trains:
        dataset = with_added_rows(dataset, config.data, config.more_train, display.warn)
    _check_calibration(dataset)
    for test_set in config.test_sets:
        dataset = with_test_set(dataset, test_set, display.warn)
    checkpoints = {
        name: replace(
            checkpoint,
            columns=columns_for(
                dataset, checkpoint.classes, f'"{name}"', display.warn, checkpoint.is_multi_label
            ),
        )
        for name, checkpoint in loaded.items()
    }
    return dataset, checkpoints, probed_functions(config, dataset, display.warn)


def _for_taggers(config: Config, loaded: dict[str, CheckpointFiles], display: Display) -> Matched:
    emits_tags = trains_on_tags(config) or any(each.emits_tags for each in loaded.values())
    dataset = load_tagged(config, emits_tags, display.warn)
    for name, checkpoint in loaded.items():
        check_types(dataset, checkpoint.classes, f'"{name}"', display.warn)
    return dataset, loaded, probed_functions(config, dataset, display.warn)


def _backbone(config: Config, dataset: Dataset) -> ModelFiles:
    """Its files, once each kind of network has been built on them."""
    backbone = find_model(config.model.backbone, "model.backbone")
    training = replace(config.model, backbone=str(backbone.folder))
    trained = (entry.method for entry in config.defenders if entry.trains)
    with as_usage_error("model.backbone", config.model.backbone):
        for method in {each if isinstance(each, OwnNetwork) else Baseline() for each in trained}:
            classifier = untrained(method, training, dataset.task, labelled(dataset.train))
            if config.precision == "int8":  # now, and not after the training
                check_int8(classifier)
    return backbone


def _check_calibration(dataset: Dataset) -> None:
    try:
        dataset.task.for_calibration(dataset.validation)
    except ValueError as error:
        raise UsageError(str(error)) from error


def _makers(config: Config) -> list[Maker[Any]]:
    methods = [entry.method for entry in config.defenders if isinstance(entry.method, Defender)]
    return [maker_of(need) for method in methods for need in (method, *needs_of(method))]


def _inspect(
    files: ModelFiles, entry: Entry[Any], config: Config, display: Display
) -> CheckpointFiles:
    setting = f'defender "{entry.name}"'
    head = HEADS[config.task.head]
    with as_usage_error(setting, files.name):
        classifier = io.load(files.folder, config.checkpoint_length, head, base=files.base_folder)
        if isinstance(classifier, Tagger):
            if config.precision != "float32" and isinstance(classifier, OwnTagger):
                raise io.ModelError(f"it has no copy in {config.precision}. Leave precision out.")
            described = classifier.max_length, classifier.classes, caveat_of(classifier)
            return CheckpointFiles(files, *described, None, head, emits_tags=classifier.emits_tags)
        has_labels = isinstance(config.task, Detection) and is_multi_label(classifier.model.config)
        if not has_labels or classifier.model.config.problem_type == "regression":
            check_single_label(classifier.model.config)
        if config.precision == "int8" and not entry.method.changes_prediction:
            check_int8(classifier)
    for doubt in () if has_labels else doubts_about(classifier, files.folder):
        display.warn(f"{setting}: {doubt}")
    described = classifier.max_length, classifier.classes, caveat_of(classifier)
    return CheckpointFiles(files, *described, None, head, corrections_for(classifier), has_labels)


def _check_attacks(config: Config, resources: "Resources") -> None:
    from textsiege.attackers.attack import prepare

    for attack in config.attacks:
        with as_usage_error(f'attack "{attack.name}"', attack.kind):
            prepare(config.attack_settings(attack), resources)
        if not attack.method.needs_gradients:
            continue
        for entry in config.defenders:
            if not entry.method.has_gradients:
                raise UsageError(
                    f'attack "{attack.name}" needs gradients, and "{entry.name}" predicts through '
                    'code that has none. Use "label-only" or "standard", or run them apart.'
                )
