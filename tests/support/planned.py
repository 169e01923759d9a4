"""Configs that cover every built-in kind, and their keys on made-up inputs."""

from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from textsiege.bench.config.loading import config_from_tables
from textsiege.bench.data.classes import Classes
from textsiege.bench.data.dataset import Dataset
from textsiege.bench.inputs import CheckpointFiles, Inputs
from textsiege.bench.keys import content_key
from textsiege.bench.models.hub import ModelFiles
from textsiege.bench.models.loadable import FunctionModel
from textsiege.bench.planning.plan import make_plan
from textsiege.core.examples import Example
from textsiege.defenders.composition import needs_of

ASCENT = {"steps": 7, "alpha": 0.5, "sigma": 0.25, "epsilon": 2}
DRAWS = {"draws": 7, "search_draws": 3}
SYNONYMS = {"synonyms": "words.jsonl", "max_synonyms": 3}
# Each kind, with a value other than the default for every key.
DEFENDERS = {
    "baseline": {},
    "fgm": {"epsilon": 2},
    "fgsm": {"epsilon": 2},
    "pgd": ASCENT,
    "freeat": ASCENT,
    "freelb": ASCENT | {"same_dropout": True},
    "freelb++": ASCENT | {"same_dropout": True},
    "tavat": ASCENT,
    "infobert": ASCENT | {"bottleneck_weight": 1, "anchor_weight": 2},
    "stabilizer": ASCENT
    | {"variant": "freelb", "prefix_length": 3, "learning_rate": 0.1, "filter": False},
    "stabilizer-transfer": {},
    "love": {"mimic_epochs": 2, "freeze_embeddings": False},
    "ada": {"attack": "bert-attack", "share": 0.5},
    "mixada": {"attack": "standard", "share": 0.5, "concentration": 1},
    "dne": SYNONYMS | DRAWS | {"concentration": 2, "second_hop": 1, "steps": 1, "alpha": 2},
    "ascc": SYNONYMS | {"steps": 1, "sparsity": 2, "beta": 3},
    "safer": SYNONYMS | DRAWS | {"rule": "mean", "set_size": 2},
    "ranmask": DRAWS | {"mask_rate": 0.9, "certify": True},
    "rsmi": DRAWS | {"noise": 1, "masks": 3, "gradient_weight": 2, "first_draws": 2, "pool": 9},
    "flooding": {"level": 1},
    "label-smoothing": {"amount": 0.5, "adversarial": True},
    "temperature": {"temperature": 2},
    "normalise": {},
    "checkpoint": {},
    "pinned:Trains": {"size": 2},
    "pinned:Predicts": {"checkpoint": "some/model"},
    "pinned:scores": {},
}
REQUIRED = {"stabilizer-transfer": {"run": "other"}, "checkpoint": {"path": "some/model"}}
JOINED = [
    ("love", "freelb++"),
    ("fgm", "safer", "temperature"),
    ("ada", "ranmask", "label-smoothing"),
    ("pinned:Trains", "love"),
    ("pinned:Predicts", "pgd"),
]
GREEDY = {"score": "margin", "naive_search": True}
ATTACKS = {
    "textfooler": GREEDY,
    "textbugger": GREEDY,
    "bert-attack": GREEDY,
    "pwws": {},
    "deepwordbug": GREEDY,
    "bae": GREEDY | {"mode": "insert"},
    "standard": {},
    "charmer": {"steps": 2, "positions": 3, "alphabet": "ab"},
    "label-only": {"level": "character"},
    "disguise": {"tricks": ["leet", "case"]},
    "gradient": {},
    "transfer": {"source": "pgd"},
    "typos": {"rates": [0.5, 0.25], "seed": 3},
    "null": {"tries": 3},
    "exhaustive": {"level": "character", "radius": 2, "operations": ["insert"], "alphabet": "ab"},
    "textattack:Pruthi2019": {},
    "pinned:Stutter": GREEDY | {"size": 2},
}
LIMITS = {"max_word_share": 0.1, "max_candidates": 7, "min_similarity": 0.5, "queries_per_word": 9}
THREATS = [
    {"threat": {"preset": preset} | limits, "resources": {"set": resources}}
    for preset in ("li2021", "li2021-code", "stock", "strict")
    for limits in ({}, LIMITS)
    for resources in ("portable", "reference")
]
PLUGINS = """
from dataclasses import dataclass
from textsiege.attackers import Attack
from textsiege.defenders import Defender

@dataclass(frozen=True)
class Trains(Defender):
    size: int = 1
    def train_step(self, step): ...

class Predicts(Defender):
    def predict(self, texts, model): ...

@dataclass(frozen=True)
class Stutter(Attack):
    size: int = 1
    def candidates(self, words, index): ...

def scores(texts): ...
"""


# What the keys of format 2 stand for, where a default has changed since.
EASED = [
    "fgm", "fgsm", "pgd", "freeat", "freelb", "freelb++", "tavat", "infobert", "stabilizer", "dne",
    "ascc", "rsmi",
]  # fmt: skip
FORMER = {kind: {"ease_in": False} for kind in EASED} | {"safer": {"swap_rate": 1}}


def _former(kind):
    return {"kind": kind} | FORMER.get(kind, {})


def _variants(kinds):
    for kind, changes in kinds.items():
        table = _former(kind) | REQUIRED.get(kind, {})
        yield kind, table
        if changes:
            yield f"{kind}, changed", table | changes


def _under_every_threat(attack):
    sources = [{"kind": "standard"}, {"kind": "bae"}, {"kind": "bae", "name": "b"} | GREEDY]
    attacks = [attack, *sources] if attack["kind"] == "transfer" else [attack]
    defenders = [{"kind": "baseline"}, _former("pgd")]
    return [threat | {"attacks": attacks, "defenders": defenders} for threat in THREATS]


# Each case is a list of configs, as their changes to `inputs_of`'s.
DEFENDER_CASES = {name: [{"defenders": [table]}] for name, table in _variants(DEFENDERS)} | {
    " with ".join(kinds): [
        {"defenders": [_former(kinds[0]) | {"with": list(map(_former, kinds[1:]))}]}
    ]
    for kinds in JOINED
}
DEFENDER_CASES |= {f"{kind}, new default": [{"defenders": [{"kind": kind}]}] for kind in FORMER}
ATTACK_CASES = {name: _under_every_threat(table) for name, table in _variants(ATTACKS)}
TRAINING = {"layers": 1, "max_length": 64, "epochs": 2, "batch_size": 4, "learning_rate": 0.1}
DETECTION = {"kind": "detection", "positive": "yes"}
TAGGING = {"task": {"kind": "tagging"}}
LSTM = {"unknown": "random", "learning_rate": 0.1, "epochs": 3}
TAGGERS = {"bilstm-crf": LSTM, "teacher-student": LSTM, "generative": {}}
DEFENDER_CASES |= {name: [TAGGING | {"defenders": [table]}] for name, table in _variants(TAGGERS)}
MARKED = {"protect": ["head", "tail"], "mark": True}
LINKING = {"kind": "linking", "candidates": "pinned.py"}
OF_TASKS = [
    ({}, {"sent": {"doubt_below": 0.5, "rounds": 2}, "no-aspect": {}}),
    (MARKED, {"names-only": {}, "no-names": {}, "counts": {}, "colake": {"neighbours": 2}}),
    (
        MARKED | {"kind": "discovery", "known": 1},
        {"k-means": {"layer": 1}, "rocore": {"epochs": 2}},
    ),
    (LINKING, {"trigram": {}, "popularity": {}, "bm25": {}, "acrobert": {}}),
    (LINKING, {"light-linker": {"prior": True}, "cross-encoder": {"exact_wins": False}}),
]
DEFENDER_CASES |= {
    name: [{"task": task, "defenders": [table]}]
    for task, kinds in OF_TASKS
    for name, table in _variants(kinds)
}
ATTACK_CASES["name-swap"] = [{"task": MARKED, "attacks": [{"kind": "name-swap"}]}]
RUN_CASES = {
    "protection": [{"task": {"protect": ["head"]}}, {"task": {"protect_pattern": "n"}}],
    "label noise": [{"data": {"label_noise": 0.3, "noise_seed": seed}} for seed in (0, 1)],
    "scopes": [
        TAGGING | {"attacks": [{"kind": kind, "scope": scope}]}
        for kind in ("textfooler", "exhaustive", "standard")
        for scope in ("context", "entity-typo", "entity-swap")
    ],
    "mimics": [
        {"defenders": [{"kind": "love", "mimic": each}]} for each in ("mimick", "bos", "kvq-fh")
    ],
    "seeds": [{"seeds": [3, 4], "defenders": [{"kind": "love"}, {"kind": "ada"}]}],
    "int8": [{"precision": "int8"}],
    "model": [{"model": TRAINING}],
    "detection": [{"task": DETECTION | keys} for keys in ({}, {"false_positive_rate": 0.5})],
}


def _examples(name):
    return [Example(f"{name}{n}", f"{name} text number {n} of naïve ten", n % 2) for n in range(10)]


def inputs_of(changes, folder):
    """Nothing is downloaded or loaded: each file's key is a word."""
    (folder / "pinned.py").write_text(PLUGINS)
    (folder / "prefix.safetensors").write_text("a prefix")
    tables = {"data": {}, "defenders": [{"kind": "baseline"}], "attacks": [{"kind": "pwws"}]}
    config = config_from_tables(deepcopy(tables | changes), folder)
    train, validation, test = map(_examples, ("train", "validation", "test"))
    dataset = Dataset("films", Classes(("no", "yes")), train, validation, test, test, 0, [])
    classes = ("no", "yes", "maybe")[: 2 + (config.task.kind == "discovery")]
    task = config.task.with_classes(classes, classes)
    checkpoint = CheckpointFiles(ModelFiles(Path("m"), "checkpoint"), 99, [], "", [1, 0])
    names = [entry.name for entry in config.defenders]
    methods = [entry.method for entry in config.defenders]
    need_files = {method: {0: folder} for method in methods if hasattr(method, "run")}
    need_files |= {need: {"good": ["fine"]} for method in methods for need in needs_of(method)}
    return Inputs(
        config,
        "cpu",
        replace(dataset, test_sets={"hard": _examples("hard")}, task=task),
        ModelFiles(Path("folder"), "backbone"),
        dict.fromkeys(names, checkpoint),
        None,
        {"encoder": "encoder", "masked_lm": "masked LM", "stopwords": "stop words"},
        {},
        dict.fromkeys(names, FunctionModel(None, [], [1, 0], [[0.5, 1.5]])),
        need_files,
    )


def keys_of(configs, folder):
    """By what they name. Several keys of one sort are given as their hash."""
    plans = [make_plan(inputs_of(changes, folder)) for changes in configs]
    models = [model for plan in plans for model in plan.models]
    found = {
        "trainings": [job.key for m in models if m.job for job in m.job.with_prerequisites()],
        "models": [model.key for model in models],
        "predictions": [key for model in models for key in model.all_predictions],
        "certificates": [model.certificates for model in models if model.certificates],
        "cells": [cell.key for plan in plans for cell in plan.cells],
    }
    return {
        name: content_key(keys) if keys[1:] else keys[0] for name, keys in found.items() if keys
    }
