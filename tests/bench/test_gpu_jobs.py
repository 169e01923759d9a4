"""How attacks use a GPU: the searches that are open at once, and the models that stay loaded."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from support.reviews import reviews
from support.rules import Rule
from textsiege.attackers import attack
from textsiege.attackers.methods.recipes import GREEDY_ATTACKS
from textsiege.attackers.threats import Threat
from textsiege.bench.plan import Cell, Model
from textsiege.bench.shards import ShardAttacker, make_shards
from textsiege.core.examples import Example
from textsiege.core.victim import Victim
from textsiege.tasks.classification.task import Classification
from textsiege.victims.function import FunctionVictim

GB = 2**30
BERT_BASE = 438_000_000
MODEL = Model("a", 0, "a", "", None, Classification(("a", "b")))
SETTINGS = GREEDY_ATTACKS["deepwordbug"]().resolve(Threat("stock"), "portable")
CELL = Cell("cell", MODEL, "deepwordbug", "deepwordbug", SETTINGS)


def examples(count, words):
    return [Example(str(number), "word " * words, 0) for number in range(count)]


@pytest.mark.parametrize(
    ("device", "count", "words", "workers", "sizes"),
    [
        ("cuda", 1_000, 20, 1, [1_000]),
        ("cuda:1", 1_100, 20, 1, [550] * 2),
        ("cuda", 1_000, 20, 4, [250] * 4),
        ("cuda", 200, 240, 1, [100] * 2),
        ("cuda", 128, 3_000, 1, [64] * 2),
        ("cuda", 3, 0, 8, [1] * 3),
        ("cuda", 0, 20, 2, []),
        ("mps", 130, 20, 1, [64, 64, 2]),
        ("cpu", 130, 20, 1, [64, 64, 2]),
    ],
)
def test_a_gpu_s_shards_are_large_unless_the_texts_are_long(device, count, words, workers, sizes):
    shards = make_shards({CELL: examples(count, words)}, workers, device)
    assert [len(shard[MODEL]) for shard in shards] == sizes


@pytest.mark.parametrize(
    ("device", "victim", "words", "width"),
    [
        ("cuda", Victim(), 10, 2_048),
        ("cuda", Victim(), 500, 256),
        ("cuda", FunctionVictim(lambda texts: [[0, 1]] * len(texts), ["a"]), 10, 256),
        ("cpu", Victim(), 10, 64),
    ],
)
def test_so_is_its_pool(device, victim, words, width, monkeypatch):
    widths = []
    monkeypatch.setattr(attack, "attack_each", lambda *given: widths.append(given[3]) or [])
    stored = {MODEL: SimpleNamespace(load=lambda _: victim, weight_bytes=0)}
    attacker = ShardAttacker(stored, SimpleNamespace(device=device, forget=lambda: None), 0)
    assert list(attacker({MODEL: [(CELL, each) for each in examples(9, words)]})) == []
    assert widths == [width]


@pytest.mark.cuda
def test_hundreds_of_searches_share_a_batch_and_end_as_on_a_cpu(resources):
    class Counting(Rule):
        def logits(self, texts, seen=None):
            sizes.append(len(texts))
            return super().logits(texts)

    rule = Counting(lambda text: [0.5, text.count("The")])
    stored = {MODEL: SimpleNamespace(load=lambda _: rule, weight_bytes=0)}
    missing = {CELL: [Example(str(n), text, 1) for n, (text, _) in enumerate(reviews(300))]}
    found = {}
    for device in ("cpu", "cuda"):
        sizes = []
        attacker = ShardAttacker(stored, replace(resources, device=device), 0)
        records = (each for shard in make_shards(missing, 1, device) for each in attacker(shard))
        found[device] = {
            each.example: (each.outcome, each.adversarial, each.queries) for each in records
        }
    assert sizes[0] == 300
    assert found["cuda"] == found["cpu"]


@pytest.mark.parametrize(
    ("device", "total", "loads"),
    [("cuda", 80 * GB, 4), ("cuda", 3 * GB, 6), ("cuda", GB, 8), ("cpu", 80 * GB, 8)],
)
def test_models_stay_on_a_gpu_while_half_of_it_is_free(device, total, loads, monkeypatch):
    loaded = []
    loadable = SimpleNamespace(load=loaded.append, weight_bytes=BERT_BASE)
    stored = {
        Model(name, 0, name, "", None, Classification(("a", "b"))): loadable for name in "abcd"
    }
    attacker = ShardAttacker(stored, SimpleNamespace(device=device), 0)
    # PyTorch's cache keeps what a dropped model held.
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (0, total))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda _: total)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda _: len(attacker._loaded) * BERT_BASE)
    monkeypatch.setattr("gc.collect", lambda: 0)
    for model in [*stored, *stored]:  # two shards
        attacker.victim(model)
    assert len(loaded) == loads
