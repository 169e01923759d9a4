"""The pooled engine beside one search at a time, in one run: compare the rows of each group."""

from dataclasses import replace

import pytest

from support.reviews import reviews
from textsiege.attackers.attack import POOL_WIDTH, attack_all
from textsiege.attackers.base import Target
from textsiege.attackers.recipes import ATTACKS
from textsiege.attackers.settings import Threat

TARGETS = [Target(text, label, seed) for seed, (text, label) in enumerate(reviews(64, seed=8))]


@pytest.mark.parametrize("width", [1, POOL_WIDTH])
@pytest.mark.parametrize("kind", ["textfooler", "deepwordbug"])
def test_attack(kind, width, benchmark, victim, resources):
    settings = ATTACKS[kind]().settings(Threat("stock"), "portable")

    def with_empty_caches():
        fresh = replace(resources)
        fresh.check()
        return (fresh,), {}

    benchmark.group = kind
    verdicts = benchmark.pedantic(
        lambda fresh: dict(attack_all(victim, TARGETS, settings, fresh, width)),
        setup=with_empty_caches,
        rounds=3,
        warmup_rounds=1,
    )
    assert any(verdict.outcome == "success" for verdict in verdicts.values())
