"""The time left, while pooled searches have done much and ended little."""

import re

import pytest

from support.rules import FRUIT, Rule, settings_of, target
from textsiege.attackers.attack import attack_each
from textsiege.attackers.progress import OpenSearches
from textsiege.bench import display


def test_an_open_search_counts_by_its_queries_against_those_of_the_ended():
    searches = OpenSearches()
    with searches.watching(int, 80, lambda: 920):  # with the prior, 1,000 queries for 100 words
        pass
    with searches.watching(int, 50, lambda: 1):  # skipped, which says nothing of the cost
        pass
    with searches.watching(int, 10, lambda: 25), searches.watching(int, 10, lambda: 5_000):
        assert searches.work_done() == pytest.approx(0.25 + 0.8)
    assert searches.work_done() == 0


def test_when_the_first_of_equal_searches_ends_the_others_count_as_well_advanced(resources):
    searches = OpenSearches()
    jobs = [(target(FRUIT, 0, seed), settings_of("deepwordbug", "stock")) for seed in range(20)]
    results = attack_each(Rule(lambda _: [1, 0]), jobs, resources, open_searches=searches)
    next(results)
    assert 14 < searches.work_done() < 19
    list(results)
    assert searches.work_done() == 0


def test_the_time_left_counts_the_work_underway(monkeypatch, capsys):
    clock = iter([0, 10, 70, 70])
    with monkeypatch.context() as patch:
        patch.setattr(display, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
        with display.Display().task("Attack") as progress:
            progress(1, 100, 9.0)
            progress(2, 100, 38.0)  # 30 in a minute, and 60 to go
    assert re.search(r"Attack: 2/100, 0:02:00 left", capsys.readouterr().err)
