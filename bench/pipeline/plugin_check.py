"""Try each plug-in in small, so that its mistakes show before hours are spent on it."""

import random
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import torch
from torch import nn

from textsiege.attackers.engine import seed_search
from textsiege.attackers.methods.recipes import Attack
from textsiege.attackers.methods.word_swap import checked_candidates
from textsiege.bench.config.entries import Entry
from textsiege.bench.display import Display
from textsiege.bench.inputs import Inputs
from textsiege.bench.plan import Searches
from textsiege.bench.plugins.loading import format_plugin_error
from textsiege.bench.specs.transformer import TransformerSpec
from textsiege.core.errors import UsageError, disk_full_reason
from textsiege.core.text import field_of
from textsiege.core.victim import Victim
from textsiege.defenders import model_io as io
from textsiege.defenders.base import Defender, LabelledTexts
from textsiege.defenders.snapshots import Snapshots
from textsiege.defenders.training_loop import prepare_training, train
from textsiege.victims.function import DefendedVictim
from textsiege.victims.seeding import deterministic_kernels, seed_all
from textsiege.victims.settings import Function
from textsiege.victims.transformer.classifier import Classifier

BATCH_SIZE = 4
EXAMPLES = 9  # so that the last batch is a single example
TRIED_WORDS = 20
HEAD_GAIN = 30
NONDETERMINISM = {
    "random": "undeclared randomness: it scores the same texts differently when asked again. Draw "
    "from the text, as with random.Random(text), or declare `randomised = True`",
    "batch": "dependence on the batch: a text's scores change with the texts beside it, so results "
    "would change with the order and the workers. Score each text on its own terms",
}


class PluginIssue(NamedTuple):
    message: str
    fatal: bool = True  # otherwise the run goes on, with a warning


def check_plugins(inputs: Inputs, searches: Searches, display: Display) -> dict[str, str]:
    """Why each broken defender fails. A broken attack spoils every row, and ends the run."""
    config, broken = inputs.config, {}
    attacks, defenders = {c.attack for c in searches}, {c.model.defender for c in searches}
    entries: list[Entry[Any]] = [entry for entry in config.defenders if entry.name in defenders]
    entries += (entry for entry in config.attacks if entry.name in attacks)
    for entry in (entry for entry in entries if entry.plugin):
        display.status(f"Checking {entry.name}")
        for message, fatal in check_entry(entry, inputs):
            if not fatal:
                display.warn(f"{entry.name}: {message}.")
            elif any(entry is attack for attack in config.attacks):
                raise UsageError(f'attack "{entry.name}": {message}.', "bad-plugin")
            else:
                broken[entry.name] = message
    return broken


def check_entry(entry: Entry[Any], inputs: Inputs) -> list[PluginIssue]:
    findings: list[PluginIssue] = []
    try:
        if isinstance(entry.method, Attack):
            findings += _attack_findings(entry.method, inputs)
        elif isinstance(entry.method, Function):
            victim = inputs.victims[entry.name].load("cpu")
            findings += _victim_findings(victim, entry.method.randomised)
        elif isinstance(entry.method, Defender):
            for finding in _defender_findings(entry, inputs):
                findings.append(finding)
    except Exception as error:
        if disk_full_reason(error):
            raise
        findings.append(PluginIssue(format_plugin_error(error)))
    return findings


def _defender_findings(entry: Entry[Defender], inputs: Inputs) -> Iterator[PluginIssue]:
    defender = entry.own_method
    if entry.checkpoint:
        victim = inputs.victims[entry.name]
        victim = victim.unfiltered
        assert isinstance(victim, TransformerSpec)
        classifier = victim.load_classifier("cpu")
    elif defender.changes_training and (defender.starts_from_baseline or not defender.needs()):
        # Even on a CPU, threads add some gradients in any order, which is no plug-in's fault.
        with TemporaryDirectory() as scratch, deterministic_kernels():
            classifier = yield from _training_findings(defender, inputs, Path(scratch))
    else:
        seed_all(0)
        classifier = inputs.untrained()
    if not (entry.checkpoint or classifier.needs_code):
        with torch.no_grad():  # an untrained head scores all texts alike, which would hide faults
            [*classifier.model.classifier.parameters()][-2].mul_(HEAD_GAIN)
    if defender.changes_prediction:
        defended = DefendedVictim(defender, classifier, inputs.dataset.probes)
        yield from _victim_findings(defended, defender.randomised)


def _training_findings(
    defender: Defender, inputs: Inputs, scratch: Path
) -> Generator[PluginIssue, None, Classifier]:
    """Train in small, on the CPU, where one seed gives one result. It returns the stored model."""
    task = inputs.dataset.task.in_training
    training = replace(inputs.training, epochs=1, batch_size=BATCH_SIZE)
    examples = LabelledTexts.of(inputs.dataset.train[:EXAMPLES])
    baseline = None
    if defender.starts_from_baseline:
        baseline = scratch / "baseline"
        io.save(inputs.untrained(), baseline)
    options: dict[str, Any] = {"task": task, "examples": examples, "seed": 0, "needed": baseline}
    snapshots = Snapshots(scratch / "state", always=True)
    trained, _ = train(defender, training, validation=examples, snapshots=snapshots, **options)
    untrained, _, _ = prepare_training(defender, training, **options)
    if _same_weights(trained, untrained):
        yield PluginIssue(
            "no gradients: train_step must call backward, as in step.loss().backward()"
        )
    elif _is_idle(trained.module, untrained.module):
        yield PluginIssue(
            "an idle module: what build returns got no gradient in the first updates. Hook it into "
            "the model, or use step.module in the loss",
            fatal=False,
        )
    if not _same_weights(trained, train(defender, training, validation=examples, **options)[0]):
        yield PluginIssue(
            "undeclared randomness: two trainings with one seed differ, so it cannot be repeated "
            "or resumed exactly. Draw from the global generators of random, NumPy or PyTorch, and "
            "keep what lasts between steps in step.state",
            fatal=False,
        )
    io.save(trained, scratch / "model")
    stored = io.load(scratch / "model", networks=task.models.networks(), build=defender.build)
    batch = trained.batch(trained.read(inputs.dataset.probes[:BATCH_SIZE]))
    with torch.no_grad():
        if not torch.allclose(trained(batch), stored(batch), atol=1e-5):
            yield PluginIssue(
                "saving and loading: the stored model scores differently from the trained one. "
                "Add lasting hooks and layers in a method build(self, model), keep all their "
                "tensors in the module that it returns, and leave module_predicts True"
            )
    return stored


def _victim_findings(victim: Victim, declared_random: bool) -> list[PluginIssue]:
    flaw = None if declared_random else victim.nondeterministic
    return [PluginIssue(NONDETERMINISM[flaw], fatal=False)] if flaw else []


def _attack_findings(attack: Attack, inputs: Inputs) -> list[PluginIssue]:
    from textsiege.attackers.adapter.text import words_of

    field = inputs.dataset.attack_field
    attack_errors: list[Exception] = []
    texts = [field_of(text, field) for text in inputs.dataset.probes]
    places = [(words, index) for words in map(words_of, texts) for index in range(len(words))]
    places = random.Random(0).sample(places, min(len(places), TRIED_WORDS))

    def proposals() -> list[list[str]]:
        seed_search(0)
        answers = []
        for words, index in places:
            try:
                answer = attack.candidates(list(words), index)
            except Exception as error:  # an odd word's error is that example's own outcome
                attack_errors.append(error)
            else:
                answers.append(checked_candidates(answer, words[index]))
        return answers

    first = proposals()
    if not first and attack_errors:
        raise attack_errors[0]
    attack.search()
    problems = []
    if attack_errors:
        problems.append(
            f"it raised an error on some words: {format_plugin_error(attack_errors[0])}"
        )
    if any(len(candidate.split()) > 3 for answer in first for candidate in answer):
        problems.append("long candidates: give what replaces the one word, not the whole text")
    if not any(first):
        problems.append(f"no candidates: it proposed nothing for {len(places)} words of the data")
    if first != proposals():
        problems.append(
            "undeclared randomness: its candidates differ under one seed. Draw from the global "
            "generators of random or NumPy"
        )
    return [PluginIssue(message, fatal=False) for message in problems]


def _same_weights(first: nn.Module, second: nn.Module) -> bool:
    pairs = zip(first.parameters(), second.parameters(), strict=False)
    return all(torch.equal(*pair) for pair in pairs)


def _is_idle(trained: nn.Module | None, untrained: nn.Module | None) -> bool:
    if trained is None or untrained is None:
        return False
    is_trainable = any(weight.requires_grad for weight in trained.parameters())
    return is_trainable and _same_weights(trained, untrained)
