"""The search of `li2021-code`, on a victim whose answers are worked out by hand."""

from dataclasses import replace

import pytest

from support.rules import Rule, settings_of, verdict

TEXT = "apple pear plum grape"
TABLE = {"apple": ["a", "aa"], "pear": ["b", "bb"], "plum": ["c"]}
ALONE = {"a": 0.5, "aa": 0.4, "b": 0.3, "bb": 0.1, "c": 0.2}


def push(text):
    """Beside "a", the best swap for "pear" does harm, and the other would win."""
    words = set(text.split())
    beside_a = {"b": -0.4, "bb": 1.0, "c": 0.5} if "a" in words else {}
    return [1, sum(ALONE.get(word, 0) + beside_a.get(word, 0) for word in words)]


@pytest.fixture
def tabled(resources):
    return replace(resources, own_neighbours=TABLE, own_stopwords=frozenset())


def test_each_swap_is_fixed_in_the_ranking_and_made_even_if_it_does_not_help(tabled):
    found = verdict(Rule(push), TEXT, settings_of("pwws", "li2021-code", max_word_share=1), tabled)
    # The clean text, 4 hidden words, 5 candidates, and 3 swaps in turn.
    assert (found.outcome, found.adversarial, found.queries) == ("success", "a b c grape", 13)


@pytest.mark.parametrize(
    ("limit", "queries"), [({"max_word_share": 0.5}, 12), ({"queries_per_word": 2}, 8)]
)
def test_it_keeps_to_the_limits(limit, queries, tabled):
    found = verdict(Rule(push), TEXT, settings_of("pwws", "li2021-code", **limit), tabled)
    assert (found.outcome, found.queries) == ("failed", queries)
