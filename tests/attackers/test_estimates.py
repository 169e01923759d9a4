import math
from dataclasses import replace

import pytest

from support.errors import refused
from support.rules import FRUIT, Rule, settings_of, target, verdict
from textsiege.attackers.estimates import SearchTimer, word_coverage

SAMPLE = [target(FRUIT, 0, 0)]


@pytest.mark.parametrize("kind", ["pwws", "charmer", "exhaustive", "gradient", "typos"])
def test_the_timed_queries_are_those_of_a_search_that_fails(kind, resources):
    attack, steady = settings_of(kind), Rule(lambda _: [1, 0])
    steady.gains = lambda text, others, label: -steady.logits(others)[:, 0]
    queries, _ = SearchTimer(SAMPLE, resources).cost(attack, SAMPLE, math.inf, False)
    assert queries == pytest.approx(verdict(steady, FRUIT, attack, resources).queries, abs=1)
    assert queries <= 1 + attack.most_queries(SAMPLE[0], resources)


@pytest.mark.parametrize("kind", ["pwws", "exhaustive"])
def test_words_that_are_not_read_cost_the_victim_nothing(kind, resources):
    attack, timer = settings_of(kind), SearchTimer(SAMPLE, resources)
    start, whole = ([target(" ".join([FRUIT] * times), 0, 0)] for times in (10, 100))
    read = len(start[0].attacked.split())
    expected = timer.cost(attack, start, math.inf, False)[0]
    assert timer.cost(attack, whole, read, False)[0] == pytest.approx(expected, rel=0.05)


def test_a_long_text_gives_way_as_soon_as_a_shorter_one(resources):
    attack, timer = settings_of("pwws"), SearchTimer(SAMPLE, resources)
    texts = ([target("apple " * words, 0, 0)] for words in (100, 1_000))
    shorter, longer = (timer.cost(attack, each, math.inf, True) for each in texts)
    assert longer == shorter > (0, 0)


def test_coverage_is_of_the_list_that_the_attack_reads(resources):
    sample, own = [target("the apple qzxv", 0, 0)], replace(resources, own_neighbours={})
    assert word_coverage(settings_of("textfooler"), sample, resources, False) == 0.5
    assert word_coverage(settings_of("textfooler"), sample, own, True) == 0
    assert word_coverage(settings_of("textfooler"), sample, own, False) is None
    assert word_coverage(settings_of("charmer"), sample, resources, False) is None


def test_an_exhaustive_attack_with_too_many_texts_is_refused(resources):
    with refused("too-many-texts", "mine"):
        replace(settings_of("exhaustive"), max_texts=3).check("mine", SAMPLE, resources)
