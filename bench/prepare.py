"""Fetch, load and check all that a run needs, before anything is trained or stored."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from textsiege.attackers.method import DATA_LEXICON, HARMLESS_TEXTS
from textsiege.bench.config.entries import Entry
from textsiege.bench.config.schema import Config
from textsiege.bench.devices import choose_device
from textsiege.bench.display import Display
from textsiege.bench.inputs import Inputs, untrained_model
from textsiege.bench.resources import load_resources
from textsiege.bench.specs.answer_cache import AnswerCache
from textsiege.bench.specs.base import RunContext, VictimSpec
from textsiege.bench.specs.filtered import behind
from textsiege.bench.specs.registry import spec_class_of
from textsiege.bench.specs.transformer import CheckpointInfo, inspect_checkpoint
from textsiege.bench.training.jobs import builder_for
from textsiege.core.errors import UsageError, as_usage_error, listed_names
from textsiege.core.hashing import stable_hash
from textsiege.core.task import DEFAULT_THRESHOLD, Task
from textsiege.defenders.base import Baseline, Defender
from textsiege.defenders.composition import artifacts_of, network_part
from textsiege.tasks.data.base import DataRequest
from textsiege.tasks.data.dataset import Dataset
from textsiege.tasks.registry import RECOGNISABLE
from textsiege.victims.settings import Function
from textsiege.victims.transformer.hub import ModelFiles, find_checkpoint, find_model
from textsiege.victims.transformer.precision import check_int8


def load_inputs(
    config: Config,
    device: str,
    display: Display,
    answers: AnswerCache | None = None,
    keeps_cosines: bool = True,
) -> Inputs:
    """No server is contacted, and nothing is written, unless `answers` allows it."""
    answers = answers or AnswerCache()
    device = choose_device(device)
    display.status("Loading the models and data, and downloading any that are new")
    files = {
        entry.name: find_checkpoint(entry.checkpoint, f'defender "{entry.name}"')
        for entry in config.defenders
        if entry.checkpoint
    }
    config = config.with_task(_find_task(config, [each.folder for each in files.values()]))
    checkpoints = {
        name: inspect_checkpoint(files[name], config.defender(name), config, display.warn)
        for name in files
    }
    dataset = config.task.data.load(_data_request(config, checkpoints.values(), display))
    config = config.with_task(dataset.task)  # a linker's attacks depend on its candidates

    context = RunContext(config, dataset, answers, display, checkpoints, device)
    victims = _find_victims((entry for entry in config.defenders if not entry.is_served), context)
    config = _fit_attacks_to(victims, config)
    backbone = _find_backbone(config, dataset) if config.needs_backbone else None
    methods = [entry.method for entry in config.defenders if isinstance(entry.method, Defender)]
    builders = [builder_for(each) for method in methods for each in (method, *artifacts_of(method))]
    artifact_files = {
        builder.artifact: read
        for builder in builders
        if (read := builder.read_files(config, backbone.key if backbone else "", display.warn))
    }

    display.status("Loading the attacks")
    attacks = [config.attack_settings(entry) for entry in config.attacks]
    attacks += filter(None, (builder.attack(config) for builder in builders))
    uses_masked_lm = any(attack.uses_masked_lm for attack in attacks)
    resources, keys, names, commits = load_resources(
        config.resources, uses_masked_lm, device, display, keeps_cosines=keeps_cosines
    )
    if key := dataset.task.attacks.data_key:
        keys[DATA_LEXICON] = key
    if any("padding" in attack.edit_kinds for attack in attacks):
        keys[HARMLESS_TEXTS] = stable_hash(dataset.task.attacks.harmless)
    inputs = Inputs(
        config, device, dataset, backbone, victims, resources, keys, names, commits, artifact_files
    )
    _check_attacks(inputs)

    # Servers come last, so that nothing is paid for before a refusal.
    served = [entry for entry in config.defenders if entry.is_served]
    if served and answers.asks:
        display.say(
            f"A server is sent up to {dataset.clean_texts:,} clean texts, and then the edits."
        )
    victims |= _find_victims(served, context)
    victims = {entry.name: victims[entry.name] for entry in config.defenders}
    return replace(inputs, config=_fit_attacks_to(victims, config), victims=victims)


def summary_lines(inputs: Inputs) -> Iterator[str]:
    """How the data and the models were read, so that a mistake is seen before the work starts."""
    dataset, training = inputs.dataset, inputs.config.model
    yield from dataset.task.data.describe(dataset)
    for name, victim in inputs.victims.items():
        description = victim.describe(dataset)
        if description.labels:
            yield f"Labels for {name}: {description.labels}."
        if description.reading:
            yield f"{name}: {description.reading}."
    exceptions = ""
    for entry in inputs.config.defenders:
        if isinstance(entry.method, Defender):
            if (rate := entry.method.own_rate(training.learning_rate)) != training.learning_rate:
                exceptions += f"; {entry.name} has its own, {rate:g}"
            if epochs := getattr(entry.method, "epochs", None):
                exceptions += f"; {entry.name} has epochs {epochs}"
    if dataset.train:
        yield (
            f"Every defender trains on {len(dataset.train):,} examples, and validates on "
            f"{len(dataset.validation):,}: epochs {training.epochs}, learning rate "
            f"{training.learning_rate:g}{exceptions}."
        )


def _find_task(config: Config, checkpoints: list[Path]) -> Task:
    """The config's task. If it names none, its data or one of its models may show one."""
    if not config.names_task:
        networks = [network_part(entry.method) for entry in config.defenders]
        for task in RECOGNISABLE:
            if (
                task.data.recognises(config.data)
                or any(map(task.models.recognises_folder, checkpoints))
                or any(task.models.recognises_model(each.model) for each in config.in_memory)
                or any(network and network.task == task.kind for network in networks)
            ):
                return task
    return config.task


def _data_request(
    config: Config, checkpoints: Iterable[CheckpointInfo], display: Display
) -> DataRequest:
    # None stands for the backbone under the task's own head.
    networks = [network_part(entry.method) for entry in config.defenders if entry.trains]
    models: list[Any] = [*networks, *checkpoints, *config.in_memory]
    class_lists = [each.classes for each in checkpoints if not each.is_multi_label] + [
        entry.method.classes
        for entry in config.defenders
        if isinstance(entry.method, Function) and entry.method.settings.scores != "independent"
    ]
    return DataRequest(
        config.data,
        config.more_train,
        config.test_sets,
        trains=config.trains,
        needs_labels=any(each is None or each.needs_labels for each in networks),
        has_label_noise=any(entry.label_noise for entry in config.defenders),
        has_server=any(entry.is_served for entry in config.defenders),
        model_classes=next(filter(None, class_lists), None),
        emits_tags=any(each is None or each.emits_tags for each in models),
        swaps_names=any("names" in config.attack_settings(e).edit_kinds for e in config.attacks),
        warn=display.warn,
    )


def _find_victims(entries: Iterable[Entry[Any]], context: RunContext) -> dict[str, VictimSpec]:
    specs = ((each, spec_class_of(each.method).from_config(each, context)) for each in entries)
    return {each.name: behind(each.filters, spec, context.dataset.task) for each, spec in specs}


def _fit_attacks_to(victims: Mapping[str, VictimSpec], config: Config) -> Config:
    """For a victim with only labels, drop default attacks that need scores, and refuse others."""
    for name in (name for name, victim in victims.items() if not victim.gives_scores):
        needing = [e.name for e in config.attacks if config.attack_settings(e).needs_scores]
        own = config.defender(name).threshold
        threshold = config.task.answers.threshold if own is None else own
        if needing and config.names_attacks:
            fault = (
                f"and {listed_names(needing)} cannot do without scores. Attack it with "
                '"standard", "label-only", "disguise" or "exhaustive"'
            )
        elif threshold not in (None, DEFAULT_THRESHOLD):
            fault = f"so a threshold of {threshold:g} has no effect. Leave it out"
        elif config.task.answers.calibrates and own is None:
            fault = (
                "and task.false_positive_rate cannot do without scores. Give its row "
                "threshold = 0.5"
            )
        else:
            config = replace(config, attacks=[e for e in config.attacks if e.name not in needing])
            continue
        raise UsageError(f'defender "{name}": it gives only labels, {fault}.', "needs-scores")
    return config


def _find_backbone(config: Config, dataset: Dataset) -> ModelFiles:
    """Its files, once each kind of network has been built on them."""
    backbone = find_model(config.model.backbone, "model.backbone")
    training = replace(config.model, backbone=str(backbone.folder))
    trained = (entry.method for entry in config.defenders if entry.starts_from_backbone)
    networks = {network_part(each) or Baseline() for each in trained}
    with as_usage_error("model.backbone", config.model.backbone):
        for method in networks:
            classifier = untrained_model(method, training, dataset)
            if config.precision == "int8":  # now, and not after the training
                check_int8(classifier)
    return backbone


def _check_attacks(inputs: Inputs) -> None:
    config, targets = inputs.config, inputs.targets(inputs.dataset.sample)
    for entry in config.attacks:
        attack = config.attack_settings(entry)
        with as_usage_error(f'attack "{entry.name}"', entry.kind):
            attack.check(entry.name, targets, inputs.resources)
        for defender in config.defenders if attack.needs_gradients else ():
            if defender.filters or not defender.method.has_gradients:
                raise UsageError(
                    f'attack "{entry.name}" needs gradients, and "{defender.name}" predicts '
                    'through code that has none. Use "label-only" or "standard", or run them '
                    "apart.",
                    "needs-gradients",
                )
