"""The exact attack, against loops that share none of its code."""

import random
import re
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest

from support.reviews import ADJECTIVES, NOUNS, reviews
from support.rules import Rule, attack_all, target, verdict, violation
from textsiege.attackers.methods.exhaustive import Exhaustive
from textsiege.attackers.threats import Threat
from textsiege.core.records import Edit

WORDS = [*ADJECTIVES[0], *ADJECTIVES[1], *NOUNS]
TABLE = {
    word: random.Random(word).sample([other for other in WORDS if other != word], 3)
    for word in WORDS
} | {"the": ["a"]}


@pytest.fixture(scope="module")
def tabled(resources):
    return replace(resources, own_neighbours=TABLE, own_stopwords=frozenset({"the"}))


def settings_of(**keys):
    return Exhaustive(**keys).resolve(Threat(), "portable")


def swapped(text, count, most=3):
    """Every text with exactly `count` swaps."""
    pieces = re.split(r"(\W+)", text)
    places = [place for place, piece in enumerate(pieces) if piece in WORDS]
    for chosen in combinations(places, count):
        for words in product(*(TABLE[pieces[place]][:most] for place in chosen)):
            new = dict(zip(chosen, words, strict=True))
            yield "".join(new.get(place, piece) for place, piece in enumerate(pieces))


def mistyped(text, radius, operations, alphabet):
    found = {text}
    for _ in range(radius):
        for before, after in [(each[:n], each[n:]) for each in found for n in range(len(each) + 1)]:
            if "insert" in operations:
                found |= {before + letter + after for letter in alphabet}
            if after and "delete" in operations:
                found.add(before + after[1:])
            if after and "substitute" in operations:
                found |= {before + letter + after[1:] for letter in alphabet}
    return found


@pytest.mark.parametrize("radius", [1, 2])
def test_a_model_s_outcomes_and_fewest_edits_are_those_of_a_plain_loop(radius, victim, tabled):
    targets = [target(text, label, 0) for text, label in reviews(30, seed=3)]
    settings = settings_of(radius=radius, max_candidates=2)
    outcomes = set()
    for index, found in attack_all(victim, targets, settings, tabled):
        text, label = targets[index].text, targets[index].label
        breaking = [
            count
            for count in range(1, radius + 1)
            if (victim.logits(list(swapped(text, count, 2))).argmax(axis=1) != label).any()
        ]
        assert found.outcome == ("success" if breaking else "failed")
        assert len(found.edits) == min(breaking, default=0)
        outcomes.add(found.outcome)
    assert radius == 2 or outcomes == {"success", "failed"}


@pytest.mark.parametrize("radius", [1, 2, 3, 9])
def test_a_survivor_meets_every_swap_and_no_other_text(radius, tabled):
    text = "the film is good, the film is dull."
    steady, settings = Rule(lambda _: [1, 0]), settings_of(radius=radius)
    expected = [each for count in range(1, radius + 1) for each in swapped(text, count)]
    found = verdict(steady, text, settings, tabled)
    assert set(steady.asked) == {text, *expected}
    assert found.queries - 1 == len(expected) == settings.set_size(target(text, 0, 0), tabled)


@pytest.mark.parametrize("radius", [1, 2])
@pytest.mark.parametrize(
    "operations",
    [each for n in (1, 2, 3) for each in combinations(("insert", "delete", "substitute"), n)],
    ids="+".join,
)
def test_a_survivor_meets_every_typo_and_no_other_text(operations, radius, resources):
    text, steady = "ab é", Rule(lambda _: [1, 0])
    settings = settings_of(level="character", radius=radius, operations=operations, alphabet="a ")
    assert verdict(steady, text, settings, resources).outcome == "failed"
    assert set(steady.asked) == mistyped(text, radius, operations, "a ")


@pytest.mark.parametrize("seed", range(10))
def test_the_one_text_that_breaks_a_victim_is_found_with_no_hint(seed, tabled):
    text = "the plot is good and the cast is great"
    rng = random.Random(seed)
    typos = sorted(mistyped(text, 1, ("insert", "delete", "substitute"), "xy") - {text})
    for settings, texts in (
        (settings_of(radius=2), list(swapped(text, 2))),
        (settings_of(level="character", alphabet="xy"), typos),
    ):
        needle = rng.choice(texts)
        found = verdict(
            Rule(lambda asked, n=needle: np.eye(2)[int(asked == n)]), text, settings, tabled
        )
        assert (found.outcome, found.adversarial) == ("success", needle)


def test_the_gradient_s_order_saves_queries_and_changes_no_outcome(victim, tabled):
    targets = [target(text, label, 0) for text, label in reviews(4, seed=4)]
    settings = settings_of(level="character", operations=("delete",))
    blind = Rule(lambda text: victim.logits([text])[0])
    wide = replace(tabled, own_neighbours=dict.fromkeys(WORDS, WORDS[::-1]))
    for each in (settings, settings_of()):
        led, plain = (
            [found for _, found in sorted(attack_all(model, targets, each, wide))]
            for model in (victim, blind)
        )
        assert [found.outcome for found in led] == [found.outcome for found in plain]
    assert sum(found.queries for found in led) < sum(found.queries for found in plain)


@pytest.mark.parametrize(
    ("adversarial", "edits", "fault"),
    [
        ("the film is {good}", [(3, "good", "{good}")], None),
        ("the film is xyz", [(3, "good", "xyz")], "not in the set"),
        ("a film is good", [(0, "the", "a")], "not in the set"),
        ("the film is bad!", [(3, "good", "{good}")], "do not give its text"),
        ("the {film} is {good}", [(3, "good", "{good}"), (1, "film", "{film}")], "too many words"),
    ],
)
def test_a_success_outside_the_set_is_caught(adversarial, edits, fault, tabled):
    first = {word: others[0] for word, others in TABLE.items()}
    edits = [Edit(place, old, new.format(**first)) for place, old, new in edits]
    found = violation("the film is good", adversarial.format(**first), edits, settings_of(), tabled)
    assert fault in found if fault else found is None
