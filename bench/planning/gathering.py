"""Fetch, load and check all that a run needs, before anything is trained or stored."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textsiege.bench.config.entries import Entry
from textsiege.bench.config.schema import Config
from textsiege.bench.data.added_rows import with_added_rows, with_harvest_caveats
from textsiege.bench.data.dataset import Dataset, load_dataset, with_test_set
from textsiege.bench.devices import choose_device
from textsiege.bench.display import Display
from textsiege.bench.errors import UsageError, as_usage_error
from textsiege.bench.inputs import CheckpointFiles, Inputs
from textsiege.bench.models.attack_resources import load_resources
from textsiege.bench.models.corrections import corrections_for
from textsiege.bench.models.doubts import doubts_about
from textsiege.bench.models.hub import find_checkpoint, find_model
from textsiege.bench.models.loadable import FunctionModel
from textsiege.bench.models.output_matching import columns_for, two_classes
from textsiege.bench.plugins.loading import located_cause
from textsiege.bench.training.jobs import maker_of
from textsiege.bench.training.maker import Maker
from textsiege.core.tasks.detection import Detection, positive_of
from textsiege.defenders.base import Defender
from textsiege.defenders.composition import caveat_of, needs_of
from textsiege.defenders.model import io
from textsiege.defenders.model.heads import HEADS
from textsiege.defenders.model.outputs import check_single_label, is_multi_label
from textsiege.defenders.model.precision import check_int8
from textsiege.defenders.victims.answers import (
    giving_tables,
    names_its_classes,
    refuse_numbered_pairs,
    single_scores,
)
from textsiege.defenders.victims.external import Function
from textsiege.defenders.victims.function import FunctionVictim

from .deployed import deployed_models
from .set_sizes import refuse_sets_out_of_reach

if TYPE_CHECKING:
    from textsiege.attackers.adapter.resource_sets import Resources


def gather_inputs(
    config: Config, device: str, display: Display, answers: Path | None = None, asks: bool = False
) -> Inputs:
    """`answers` is the folder of servers' answers. No server is contacted unless it `asks`."""
    device = choose_device(device)
    display.status("Loading the models and data, and downloading any that are new")
    loaded = {
        entry.name: _inspect(entry.checkpoint, entry, config, display)
        for entry in config.defenders
        if entry.checkpoint
    }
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
    dataset = with_harvest_caveats(dataset, display.warn)
    checkpoints = {
        name: replace(
            checkpoint,
            columns=columns_for(
                dataset, checkpoint.classes, f'"{name}"', display.warn, checkpoint.is_multi_label
            ),
        )
        for name, checkpoint in loaded.items()
    }
    functions = {
        entry.name: _probed(entry, dataset, display)
        for entry in config.defenders
        if isinstance(entry.method, Function)
    }
    backbone = None
    if config.trains:
        model = config.model
        backbone = find_model(model.backbone, "model.backbone")
        with as_usage_error("model.backbone", model.backbone):
            classes = dataset.classes.names
            untrained = io.from_backbone(
                backbone.folder, classes, model.max_length, model.layers, HEADS[config.task.head]
            )
            if config.precision == "int8":  # now, and not after the training
                check_int8(untrained)
    makers = _makers(config)
    need_files = {
        maker.wanted: files
        for maker in makers
        if backbone and (files := maker.read_files(config, backbone.key, display.warn))
    }
    display.status("Loading the attacks")
    all_settings = [config.attack_settings(attack.method) for attack in config.attacks]
    all_settings += filter(None, (maker.attack(config) for maker in makers))
    uses_masked_lm = any(settings.uses_masked_lm for settings in all_settings)
    resources, keys, names, commits = load_resources(
        config.resources, uses_masked_lm, device, display.warn
    )
    _check_attacks(config, resources)
    inputs = Inputs(
        config, device, dataset, backbone, checkpoints, resources, keys, names, functions,
        need_files, commits,
    )  # fmt: skip
    refuse_sets_out_of_reach(inputs)
    # Last, so that nothing is paid for before a refusal.
    return replace(inputs, deployed=deployed_models(config, dataset, answers, asks, display))


def _check_calibration(dataset: Dataset) -> None:
    try:
        dataset.task.for_calibration(dataset.validation)
    except ValueError as error:
        raise UsageError(str(error)) from error


def _makers(config: Config) -> list[Maker[Any]]:
    methods = [entry.method for entry in config.defenders if isinstance(entry.method, Defender)]
    return [maker_of(need) for method in methods for need in (method, *needs_of(method))]


def _inspect(name: str, entry: Entry[Any], config: Config, display: Display) -> CheckpointFiles:
    setting = f'defender "{entry.name}"'
    files = find_checkpoint(name, setting)
    head = HEADS[config.task.head]
    with as_usage_error(setting, name):
        classifier = io.load(files.folder, config.checkpoint_length, head, base=files.base_folder)
        has_labels = isinstance(config.task, Detection) and is_multi_label(classifier.model.config)
        if not has_labels or classifier.model.config.problem_type == "regression":
            check_single_label(classifier.model.config)
        if config.precision == "int8" and not entry.method.changes_prediction:
            check_int8(classifier)
    for doubt in () if has_labels else doubts_about(classifier, files.folder):
        display.warn(f"{setting}: {doubt}")
    described = classifier.max_length, classifier.classes, caveat_of(classifier)
    return CheckpointFiles(files, *described, None, head, corrections_for(classifier), has_labels)


def _probed(entry: Entry[Any], dataset: Dataset, display: Display) -> FunctionModel:
    function: Function = entry.method
    classes = dataset.classes.names
    positive = positive_of(dataset.task)
    try:
        scores = giving_tables(function.scores, function.classes or classes, positive)
        victim = FunctionVictim(
            scores, dataset.probes, randomised=function.randomised, behind=function.behind
        )
        answer = function.scores(list(victim.probes))
        refuse_numbered_pairs(answer)
        logits = victim.logits(victim.probes).round(4)
    except Exception as error:
        raise UsageError(f'defender "{entry.name}": {located_cause(error)}.') from error
    is_chance = positive and single_scores(answer, len(victim.probes)) is not None
    is_in_order = is_chance or names_its_classes(answer)
    unnamed = [f"column {index}" for index in range(victim.classes)]
    outputs = function.classes or (classes if is_in_order else unnamed)
    if len(outputs) != victim.classes:
        raise UsageError(
            f'defender "{entry.name}" has {len(outputs)} classes, but gives '
            f"{victim.classes} scores a text."
        )
    columns = columns_for(dataset, outputs, f'"{entry.name}"', display.warn)
    if columns and min(columns) < 0:
        raise UsageError(
            f'defender "{entry.name}" has other classes than the data. Return only the probability '
            f'of "{positive}".'
        )
    fingerprint = None if victim.is_random else logits[:, columns or slice(None)].tolist()
    return FunctionModel(
        entry.plugin or function, victim.probes, columns, fingerprint, classes, positive
    )


def _check_attacks(config: Config, resources: "Resources") -> None:
    from textsiege.attackers.attack import prepare

    for attack in config.attacks:
        with as_usage_error(f'attack "{attack.name}"', attack.kind):
            prepare(attack.method.settings(config.threat, config.resources.set), resources)
        if not attack.method.needs_gradients:
            continue
        for entry in config.defenders:
            if not entry.method.has_gradients:
                raise UsageError(
                    f'attack "{attack.name}" needs gradients, and "{entry.name}" predicts through '
                    'code that has none. Use "label-only" or "standard", or run them apart.'
                )
