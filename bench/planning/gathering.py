"""Fetch, load and check all that a run needs, before anything is trained or stored."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from textsiege.attackers.stored_settings import OF_THE_DATA
from textsiege.bench.config.fitting import check_fit
from textsiege.bench.config.schema import Config
from textsiege.bench.data.added_rows import with_harvest_caveats
from textsiege.bench.data.dataset import Dataset
from textsiege.bench.data.max_test import default_max_test, with_max_test
from textsiege.bench.devices import choose_device
from textsiege.bench.display import Display
from textsiege.bench.inputs import Inputs, untrained_for
from textsiege.bench.models.attack_resources import load_resources
from textsiege.bench.models.hub import ModelFiles, find_checkpoint, find_model
from textsiege.bench.planning.deployed import deployed_models
from textsiege.bench.planning.functions import probed_functions
from textsiege.bench.planning.matching import inspected, matched
from textsiege.bench.planning.readers import why_scores_are_needed
from textsiege.bench.planning.set_sizes import refuse_sets_out_of_reach
from textsiege.bench.planning.stored_answers import StoredAnswers
from textsiege.bench.planning.tagging import with_found_task
from textsiege.bench.training.jobs import maker_of
from textsiege.bench.training.maker import Maker
from textsiege.core.errors import UsageError, as_usage_error
from textsiege.defenders.base import Baseline, Defender
from textsiege.defenders.composition import needs_of, network_of, network_part
from textsiege.defenders.model.precision import check_int8
from textsiege.tasks.linking.task import Linking

if TYPE_CHECKING:
    from textsiege.attackers.adapter.resource_sets import Resources


def gather_inputs(
    config: Config, device: str, display: Display, answers: StoredAnswers | None = None
) -> Inputs:
    """No server is contacted, and nothing is written, unless `answers` allows it."""
    answers = answers or StoredAnswers()
    device = choose_device(device)
    display.status("Loading the models and data, and downloading any that are new")
    found = {
        entry.name: find_checkpoint(entry.checkpoint, f'defender "{entry.name}"')
        for entry in config.defenders
        if entry.checkpoint
    }
    config = with_found_task(config, (files.folder for files in found.values()))
    loaded = {
        name: inspected(files, config.defender(name), config, display)
        for name, files in found.items()
    }
    dataset, checkpoints = matched(config, loaded, display)
    if isinstance(dataset.task, Linking):  # its attacks and defenders depend on its candidates
        check_fit(config := replace(config, task=dataset.task))
    dataset = with_harvest_caveats(dataset, display.warn)
    if config.data.max_test is None and any(entry.is_served for entry in config.defenders):
        config = replace(config, data=replace(config.data, max_test=default_max_test(dataset)))
    dataset = with_max_test(dataset, config.data.max_test)
    functions = probed_functions(config, dataset, answers, display.warn)
    config = _for_labels_alone(config, functions)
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
    if source := dataset.task.lexicon or getattr(dataset.task, "knowledge", None):
        keys[OF_THE_DATA] = source.key
    _check_attacks(config, resources)
    inputs = Inputs(
        config, device, dataset, backbone, checkpoints, resources, keys, names, functions,
        need_files, commits,
    )  # fmt: skip
    refuse_sets_out_of_reach(inputs)
    # Last, so that nothing is paid for before a refusal.
    if answers.asks and any(entry.is_served for entry in config.defenders):
        display.say(
            f"A server is sent up to {dataset.clean_texts:,} clean texts, and then the edits."
        )
    deployed = deployed_models(config, dataset, answers, display)
    return replace(inputs, config=_for_labels_alone(config, deployed), deployed=deployed)


def _for_labels_alone(config: Config, models: Mapping[str, Any]) -> Config:
    """Refuse a victim with no scores for an attack that needs them, unless that is a default."""
    for name, model in models.items():
        if (reader := getattr(model, "reader", None)) and not reader.gives_scores:
            if not config.names_attacks:
                blind = (
                    each for each in config.attacks if config.attack_settings(each).needs_scores
                )
                dropped = {each.name for each in blind}
                config = replace(
                    config, attacks=[a for a in config.attacks if a.name not in dropped]
                )
            if reason := why_scores_are_needed(config, name):
                raise UsageError(f'defender "{name}": {reason}.')
    return config


def _backbone(config: Config, dataset: Dataset) -> ModelFiles:
    """Its files, once each kind of network has been built on them."""
    backbone = find_model(config.model.backbone, "model.backbone")
    training = replace(config.model, backbone=str(backbone.folder))
    trained = (entry.method for entry in config.defenders if entry.trains)
    with as_usage_error("model.backbone", config.model.backbone):
        for method in {
            network_part(each) or Baseline() for each in trained if not network_of(each)
        }:
            classifier = untrained_for(method, training, dataset)
            if config.precision == "int8":  # now, and not after the training
                check_int8(classifier)
    return backbone


def _makers(config: Config) -> list[Maker[Any]]:
    methods = [entry.method for entry in config.defenders if isinstance(entry.method, Defender)]
    return [maker_of(need) for method in methods for need in (method, *needs_of(method))]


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
