"""Fetch, load and check all that a run needs, before anything is trained or stored."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textsiege.bench.config.fitting import check_fit
from textsiege.bench.config.schema import Config
from textsiege.bench.data.added_rows import with_harvest_caveats
from textsiege.bench.data.dataset import Dataset
from textsiege.bench.devices import choose_device
from textsiege.bench.display import Display
from textsiege.bench.errors import UsageError, as_usage_error
from textsiege.bench.inputs import OF_THE_DATA, Inputs, untrained_for
from textsiege.bench.models.attack_resources import load_resources
from textsiege.bench.models.hub import ModelFiles, find_checkpoint, find_model
from textsiege.bench.training.jobs import maker_of
from textsiege.bench.training.maker import Maker
from textsiege.core.tasks.linking import Linking
from textsiege.defenders.base import Baseline, Defender
from textsiege.defenders.composition import needs_of, network_of, network_part
from textsiege.defenders.model.precision import check_int8

from .deployed import deployed_models
from .matching import inspected, matched
from .set_sizes import refuse_sets_out_of_reach
from .tagging import with_found_task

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
        name: inspected(files, config.defender(name), config, display)
        for name, files in found.items()
    }
    dataset, checkpoints, functions = matched(config, loaded, display)
    if isinstance(dataset.task, Linking):  # its attacks and defenders depend on its candidates
        check_fit(config := replace(config, task=dataset.task))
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
    if source := dataset.task.lexicon or getattr(dataset.task, "knowledge", None):
        keys[OF_THE_DATA] = source.key
    _check_attacks(config, resources)
    inputs = Inputs(
        config, device, dataset, backbone, checkpoints, resources, keys, names, functions,
        need_files, commits,
    )  # fmt: skip
    refuse_sets_out_of_reach(inputs)
    # Last, so that nothing is paid for before a refusal.
    return replace(inputs, deployed=deployed_models(config, dataset, answers, asks, display))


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
