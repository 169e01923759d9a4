"""Changing any input changes the keys of the results that rest on it, and nothing else does."""

from copy import deepcopy
from dataclasses import fields, replace
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from typing import Literal, get_args, get_origin

import pytest

from textsiege.attackers import estimates
from textsiege.attackers.registry import ATTACKS
from textsiege.attackers.threats import Threat
from textsiege.bench.config.loading import config_from_tables
from textsiege.bench.config.validation import type_of
from textsiege.bench.inputs import Inputs
from textsiege.bench.plan import make_plan
from textsiege.bench.specs.transformer import CheckpointInfo, TransformerSpec
from textsiege.bench.store.folder import RunFolder, task_of
from textsiege.core.errors import UsageError
from textsiege.core.examples import Example
from textsiege.core.fingerprints import attack_fingerprint, defender_fingerprint
from textsiege.core.hashing import stable_hash
from textsiege.core.manifest import REVISIONS
from textsiege.defenders.base import Defender, Training
from textsiege.defenders.composition import artifacts_of
from textsiege.tasks.data.classes import Classes
from textsiege.tasks.data.dataset import Dataset
from textsiege.tasks.defender_kinds import DEFENDERS
from textsiege.tasks.registry import TASKS
from textsiege.victims.transformer.hub import ModelFiles

MARKED = {"protect": ["head", "tail"], "mark": True}
TASK_TABLES = {
    "classification": MARKED,
    "detection": {"kind": "detection", "positive": "yes"},
    "tagging": {"kind": "tagging"},
    "linking": {"kind": "linking", "candidates": "known.csv"},
    "discovery": MARKED | {"kind": "discovery", "known": 1},
}
OTHER_VALUES = {
    "attack": "pwws", "alphabet": "ab", "operations": ["insert"], "tricks": ["leet"],
    "rates": [0.5], "source": "pgd", "synonyms": "words.jsonl", "positive": "no",
    "protect": ["head"], "protect_pattern": "n", "links": ["a", "b"], "new": ["yes", "maybe"],
}  # fmt: skip
RESOURCES = {role: role for role in ("encoder", "masked_lm", "stopwords", "lexicons")}


def examples(name):
    return [Example(f"{name}{n}", f"{name} text number {n} of naïve ten", n % 2) for n in range(10)]


@pytest.fixture(autouse=True)
def no_word_lists(monkeypatch):
    monkeypatch.setattr(estimates, "word_coverage", lambda *_: None)


def inputs_of(**changes):
    """Nothing is downloaded or loaded: each file's hash is a word."""
    tables = {"data": {}, "defenders": [{"kind": "baseline"}], "attacks": [{"kind": "null"}]}
    config = config_from_tables(deepcopy(tables | changes), Path())
    train, validation, test = map(examples, ("train", "validation", "test"))
    classes = ("no", "yes", "maybe")[: 2 + (config.task.kind == "discovery")]
    task = config.task.with_classes(classes, classes)
    dataset = Dataset("films", Classes(classes), train, validation, test, test, 0, [], task=task)
    checkpoint = CheckpointInfo(ModelFiles(Path("m"), "weights"), 99, [])
    needs = (need for entry in config.defenders for need in artifacts_of(entry.method))
    return Inputs(
        config,
        "cpu",
        dataset,
        ModelFiles(Path("folder"), "backbone"),
        {
            entry.name: TransformerSpec(
                (), entry.method, max_length=99, checkpoint=entry.checkpoint and checkpoint
            )
            for entry in config.defenders
        },
        SimpleNamespace(neighbours=lambda *_: []),
        RESOURCES,
        {},
        artifact_files={need: {"good": ["fine"]} for need in needs},
    )


def plan_of(inputs):
    return make_plan(inputs, RunFolder(Path("absent")))


def identity(inputs):
    """What the cache goes by, and what boards, the gate and `reproduce` go by."""
    plan = plan_of(inputs)
    described = plan.manifest
    fingerprints = [
        defender_fingerprint(described, described.defenders[0].name, task_of(described)),
        attack_fingerprint(described, described.attacks[0]),
        described.attacks[0].sources,
        described.data.keys["test"],
    ]
    return (plan.cells[0].key, plan.models[0].certificates), stable_hash(fingerprints)


def differ_in_both(first, second):
    return all(
        ours != theirs for ours, theirs in zip(identity(first), identity(second), strict=True)
    )


def other_value(kind, key):
    field = next(each for each in fields(kind) if each.name == key)
    hint = type_of(kind, key)
    if get_origin(hint) is Literal:
        return get_args(hint)[-1] if get_args(hint)[-1] != field.default else get_args(hint)[0]
    if hint is bool:
        return not field.default
    if hint in (int, float):
        return (field.default or 2) + 1 if hint is int else 0.7 * (field.default or 0.1)
    return OTHER_VALUES[key]


def keys_of(kinds):
    return [
        (kind, each.name)
        for kind, method in kinds.items()
        for each in fields(method)
        if not each.metadata.get("from_data")
    ]


def served_task(kind):
    for data, task in product(({"text_pair": "context"}, {}), ({}, *TASK_TABLES.values())):
        try:
            inputs_of(defenders=[{"kind": kind}], task=task, data=data)
        except UsageError:
            continue
        return {"task": task, "data": data}
    raise AssertionError(f"{kind} serves no task")


TRAINED = {
    kind: method
    for kind, method in DEFENDERS.items()
    if issubclass(method, Defender) and kind != "stabilizer-transfer"
}


@pytest.mark.parametrize(("kind", "key"), keys_of(TRAINED))
def test_each_key_of_a_defender(kind, key):
    shared = served_task(kind)
    value = other_value(TRAINED[kind], key)
    usual, given, swept = (
        inputs_of(defenders=[{"kind": kind} | keys], **shared)
        for keys in ({}, {key: value}, {"sweep": {key: [value]}})
    )
    assert identity(given) == identity(swept)
    if key == "certify":  # which adds figures, and changes none
        assert identity(usual)[0] != identity(given)[0]
    else:
        assert differ_in_both(usual, given)


@pytest.mark.parametrize(
    ("kind", "key"), [each for each in keys_of(ATTACKS) if each[1] not in ("version", "max_texts")]
)
def test_each_key_of_an_attack(kind, key):
    table = {"kind": kind} | (
        {"level": "character"} if key in ("operations", "alphabet") and kind == "exhaustive" else {}
    )
    task = TASK_TABLES["detection" if kind == "padding" else "classification"]
    shared = {"task": task, "defenders": [{"kind": "baseline"}, {"kind": "pgd"}]}
    value = other_value(ATTACKS[kind], key)
    usual, given, swept = (
        inputs_of(attacks=[table | keys, {"kind": "pwws", "name": "source"}], **shared)
        for keys in ({}, {key: value}, {"sweep": {key: [value]}})
    )
    assert differ_in_both(usual, given) and identity(given) == identity(swept)


@pytest.mark.parametrize(
    ("section", "kind", "key", "value", "task"),
    [
        ("defenders", "baseline", "threshold", 0.9, "detection"),
        ("defenders", "baseline", "label_noise", 0.2, "classification"),
        ("attacks", "deepwordbug", "scope", "entity-typo", "tagging"),
        ("attacks", "textattack:Pruthi2019", "score", "margin", "classification"),
    ],
)
def test_each_key_that_any_kind_has(section, kind, key, value, task):
    usual, given, swept = (
        inputs_of(task=TASK_TABLES[task], **{section: [{"kind": kind} | keys]})
        for keys in ({}, {key: value}, {"sweep": {key: [value]}})
    )
    assert differ_in_both(usual, given) and identity(given) == identity(swept)


@pytest.mark.parametrize(("section", "key"), keys_of({"model": Training, "threat": Threat}))
def test_each_key_of_the_training_and_the_threat(section, key):
    usual = inputs_of(attacks=["textfooler"])
    if key == "backbone":  # whose files count, and not its name
        changed = replace(usual, backbone=ModelFiles(Path("folder"), "other weights"))
    else:
        value = other_value({"model": Training, "threat": Threat}[section], key)
        changed = inputs_of(attacks=["textfooler"], **{section: {key: value}})
    assert differ_in_both(usual, changed)


@pytest.mark.parametrize(("kind", "key"), keys_of({"detection": TASKS["detection"]}))
def test_each_key_of_a_detector_s_task(kind, key):
    table = TASK_TABLES[kind] | (MARKED if key == "links" else {"protect": ["a"]})
    value = other_value(TASKS[kind], key)
    usual, changed = inputs_of(task=table), inputs_of(task=table | {key: value})
    if key == "false_positive_rate":
        changed = replace(changed, dataset=replace(changed.dataset, validation=examples("v") * 9))
    assert differ_in_both(usual, changed)


@pytest.mark.parametrize("role", RESOURCES)
def test_each_resource_that_an_attack_reads(role):
    usual = inputs_of(attacks=["bae"])
    assert differ_in_both(usual, replace(usual, resource_keys=RESOURCES | {role: "another"}))


def test_the_files_that_a_defence_reads():
    normalise = inputs_of(defenders=["normalise"])
    other = replace(normalise, resource_keys=RESOURCES | {"lexicons": "another"})
    assert plan_of(normalise).models[0].predictions != plan_of(other).models[0].predictions
    safer = inputs_of(defenders=[{"kind": "safer", "synonyms": "words.jsonl"}])
    other = replace(
        safer, artifact_files={need: {"good": ["nice"]} for need in safer.artifact_files}
    )
    assert differ_in_both(safer, other)


@pytest.mark.parametrize(
    "change",
    [
        {"train": examples("other")},
        {"validation": examples("other")},
        {"test": examples("other")},
        {"attack_field": 1},
    ],
)
def test_the_data(change):
    usual = inputs_of()
    assert differ_in_both(usual, replace(usual, dataset=replace(usual.dataset, **change)))


@pytest.mark.parametrize(
    ("part", "defender"),
    [
        ("attacks", "baseline"),
        ("training", "baseline"),
        ("checkpoint", {"kind": "checkpoint", "path": "a/b"}),
    ],
)
def test_the_revision_of_the_code(part, defender, monkeypatch):
    before = identity(inputs := inputs_of(defenders=[defender]))
    monkeypatch.setitem(REVISIONS, part, 99)
    assert all(old != new for old, new in zip(before, identity(inputs), strict=True))


@pytest.mark.parametrize("defender", ["pgd", {"kind": "love", "with": ["pgd"]}])
def test_the_revision_of_one_method_changes_only_its_rows(defender, monkeypatch):
    own, other = (inputs_of(defenders=[each]) for each in (defender, "freelb"))
    before = identity(own), identity(other)
    monkeypatch.setattr(DEFENDERS["pgd"], "method_revision", 2)
    assert all(old != new for old, new in zip(before[0], identity(own), strict=True))
    assert identity(other) == before[1]


@pytest.mark.parametrize(
    ("defender", "reads_it"),
    [
        ("spelling", True),
        ("love", True),
        ({"kind": "love", "mimic": "bos"}, True),
        ({"kind": "love", "words": "rare"}, False),
    ],
)
def test_the_spelling_dictionary(defender, reads_it, monkeypatch):
    before = identity(inputs := inputs_of(defenders=[defender]))
    monkeypatch.setattr("textsiege.core.spelling.DICTIONARY", "__init__.py")
    assert all((old != new) == reads_it for old, new in zip(before, identity(inputs), strict=True))


def test_names_places_the_device_and_the_sample_s_size_change_nothing():
    usual = inputs_of(defenders=[{"kind": "pgd", "with": ["love"]}])
    other = inputs_of(defenders=[{"kind": "love", "with": ["pgd"], "name": "both"}], timeout=9)
    fewer = replace(other.dataset, sample=other.dataset.sample[:2])
    moved = ModelFiles(Path("moved"), "backbone")
    assert identity(replace(other, backbone=moved, device="cuda", dataset=fewer)) == identity(usual)


def test_a_key_of_the_prediction_alone_trains_nothing_again():
    defenders = [{"kind": "rsmi"}, {"kind": "rsmi", "name": "other", "noise_on_device": False}]
    usual, other = plan_of(inputs_of(defenders=defenders)).models
    assert usual.job.key == other.job.key and usual.predictions != other.predictions


def test_example_ids_keep_their_values():
    """Stored samples, seeds and checksums rest on them."""
    assert stable_hash("a text", 0) == "298cfb7550eb4c761b49"


@pytest.mark.parametrize(
    "table",
    [
        {"kind": "prompt", "path": "a/b", "max_queries": 5},
        {"kind": "prompt", "path": "a/b", "version": "2"},
        {"kind": "prompt", "url": "http://127.0.0.1", "max_length": 5},
        {"kind": "http", "url": "http://127.0.0.1", "logprobs": False},
        {"kind": "http", "url": "http://127.0.0.1", "format": "tei", "model": "other"},
        {"kind": "http", "url": "http://127.0.0.1", "format": "openai-chat", "scores": "logits"},
    ],
)
def test_a_key_that_would_have_no_effect_is_refused(table):
    prompt = {"template": "{text}", "answers": ["no", "yes"]} if table["kind"] == "prompt" else {}
    with pytest.raises(UsageError, match=f"{list(table)[-1]} has no effect"):
        inputs_of(defenders=[table | prompt])


@pytest.mark.parametrize("key", ["layers", "max_length"])
def test_so_is_a_cut_of_a_model_that_is_not_ours(key):
    with pytest.raises(UsageError, match=f"model.{key} has no effect"):
        inputs_of(defenders=[{"kind": "zero-shot", "path": "a/b"}], model={key: 2})
