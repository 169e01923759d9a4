"""Limits and verdicts, on victims simple enough to reason about by hand."""

import math
import signal
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from support.reviews import reviews
from support.rules import (
    FRUIT,
    Rule,
    attack_all,
    breaks_after,
    settings_of,
    target,
    verdict,
    violation,
)
from textsiege.attackers.attack import attack_each
from textsiege.attackers.edits import max_words
from textsiege.attackers.methods.recipes import GREEDY_ATTACKS
from textsiege.attackers.methods.word_swap import WordSwapAttack
from textsiege.attackers.search import windowed
from textsiege.core.records import Edit
from textsiege.core.victim import Victim


@pytest.mark.parametrize("preset", ["li2021", "li2021-code"])
@pytest.mark.parametrize("kind", GREEDY_ATTACKS)
def test_every_success_is_within_the_limits_and_misclassified(kind, preset, victim, resources):
    targets = [target(text, label, seed) for seed, (text, label) in enumerate(reviews(8, seed=3))]
    verdicts = dict(attack_all(victim, targets, settings_of(kind, preset), resources))
    assert {each.outcome for each in verdicts.values()} <= {"success", "failed"}
    assert any(each.outcome == "success" for each in verdicts.values())
    for index, found in verdicts.items():
        words = len(targets[index].text.split())
        assert found.queries <= 50 * words
        if found.outcome == "success":
            assert victim.logits([found.adversarial]).argmax() != targets[index].label
            assert 1 <= len(found.edits) <= math.ceil(0.3 * words)


@pytest.mark.parametrize("kind", ["textbugger", "deepwordbug"])
def test_results_do_not_depend_on_the_pool_or_the_order(kind, victim, resources):
    targets = [target(text, label, seed) for seed, (text, label) in enumerate(reviews(8, seed=4))]

    def results(ordered, width):
        found = attack_all(victim, ordered, settings_of(kind), resources, width)
        return {ordered[index]: each for index, each in found}

    assert results(targets, 1) == results(targets[::-1], 8)


@pytest.mark.parametrize(("needed", "outcome"), [(3, "success"), (4, "failed")])
def test_three_words_in_ten_may_change(needed, outcome, resources):
    found = verdict(breaks_after(needed), FRUIT, settings_of("deepwordbug"), resources)
    assert found.outcome == outcome


def test_a_split_word_counts_once(resources):
    splits = Rule(lambda text: [12.5, len(text.split())])
    settings = replace(settings_of("textbugger"), similarities=())
    found = verdict(splits, FRUIT, settings, resources)
    assert found.outcome == "success"
    assert [edit.new.replace(" ", "") for edit in found.edits] == [e.old for e in found.edits]
    assert len(found.edits) == 3


def test_the_max_words_is_exact():
    assert [max_words(0.28, words) for words in (24, 25, 26)] == [7, 7, 8]


def test_a_spent_budget_is_a_marked_failure(resources):
    settings = settings_of("deepwordbug", queries_per_word=1)
    found = verdict(breaks_after(1), FRUIT, settings, resources)
    assert (found.outcome, found.queries, found.budget_exhausted) == ("failed", 10, True)


def test_candidates_are_cut_for_each_word(resources):
    found = verdict(
        breaks_after(99), "good", settings_of("pwws", "stock", max_candidates=2), resources
    )
    assert found.queries == 1 + 1 + 2 + 2  # the clean text, its saliency, the ranking, the search


def test_with_no_candidates_every_correct_example_survives(resources):
    barren = replace(resources, own_neighbours={})
    found = verdict(breaks_after(1), FRUIT, settings_of("textfooler"), barren)
    assert (found.outcome, found.queries) == ("failed", 11)


def test_a_misclassified_example_is_skipped(resources):
    found = verdict(breaks_after(1), FRUIT, settings_of("pwws"), resources, label=1)
    assert (found.outcome, found.prediction, found.adversarial) == ("skipped", 0, None)


@pytest.mark.parametrize(("preset", "outcome"), [("stock", "failed"), ("li2021", "success")])
def test_a_success_that_the_greedy_search_passes_over(preset, outcome, resources):
    probabilities = {"pear": [0.4, 0.3, 0.3], "plum": [0.45, 0.5, 0.05]}
    victim = Rule(lambda text: np.log(probabilities.get(text, [0.9, 0.05, 0.05])))
    own = replace(resources, own_neighbours={"apple": ["pear", "plum"]})
    assert verdict(victim, "apple", settings_of("textfooler", preset), own).outcome == outcome


@pytest.mark.parametrize("field", [0, 1])
def test_only_the_attacked_field_of_a_pair_changes(field, resources):
    single = breaks_after(2)
    victim = Rule(lambda pair: single.score(pair[field]))
    found = verdict(victim, (FRUIT, FRUIT), settings_of("deepwordbug"), resources, field=field)
    assert found.outcome == "success"
    assert {pair[1 - field] for pair in victim.asked} == {FRUIT}


def test_a_victim_that_raises_gives_an_error_for_that_example_alone(resources):
    steady = breaks_after(1)
    victim = Rule(lambda text: 1 / 0 if "bomb" in text else steady.score(text))
    targets = [target(FRUIT, 0, 0), target("a bomb", 0, 0)]
    found = dict(attack_all(victim, targets, settings_of("deepwordbug"), resources))
    assert [found[0].outcome, found[1].outcome] == ["success", "error"]
    assert "ZeroDivisionError" in found[1].error


@pytest.mark.parametrize("fault", [MemoryError(), RuntimeError("CUDA error: unknown error")])
def test_a_fault_of_the_machine_is_no_verdict(fault, resources):
    def score(_):
        raise fault

    with pytest.raises(type(fault)):
        verdict(Rule(score), FRUIT, settings_of("deepwordbug"), resources)


def test_a_success_that_does_not_repeat_is_not_counted(resources):
    class FooledOnlyInTheSearch(Victim):
        def logits(self, texts, seen=None):
            return breaks_after(99 if seen is None else 1).logits(texts)

    found = verdict(FooledOnlyInTheSearch(), FRUIT, settings_of("deepwordbug"), resources)
    assert (found.outcome, found.unconfirmed, found.adversarial) == ("failed", True, None)


@pytest.mark.parametrize(
    ("exact", "rough", "outcome", "is_rough"),
    [
        (2, 2, "success", True),
        (2, 99, "success", False),  # rounding hides the success
        (2, 1, "success", False),  # rounding fakes an early one
        (99, 1, "failed", False),
        (2, 0, "success", False),  # rounding misreads the clean text
        (0, 2, "skipped", False),
    ],
)
def test_a_rough_victim_decides_no_verdict(exact, rough, outcome, is_rough, resources):
    victim, settings = breaks_after(exact), settings_of("deepwordbug")
    searches = [(target(FRUIT, 0, 0), settings)]
    [(_, found)] = attack_each(victim, searches, resources, low_precision=breaks_after(rough))
    assert (found.outcome, found.rough) == (outcome, is_rough)
    assert structs.replace(found, rough=False) == verdict(victim, FRUIT, settings, resources)


def test_attacks_on_one_victim_share_its_forward_passes(victim, resources, monkeypatch):
    scored, score = [], victim.scored
    monkeypatch.setattr(victim, "scored", lambda rows, *_: scored.extend(rows) or score(rows))
    [(text, label)] = reviews(1, seed=3)
    kinds = ("textfooler", "textbugger")  # both rank words by deleting them
    searches = [(target(text, label, 0), settings_of(kind)) for kind in kinds]
    found = [each for _, each in attack_each(victim, searches, resources)]
    confirmations = sum(each.outcome == "success" for each in found)
    assert len(scored) == len({tuple(row.ids) for row in scored}) + confirmations
    assert len(scored) < sum(each.queries for each in found)


def test_a_search_that_ignores_a_limit_gives_no_verdict(resources, monkeypatch):
    build = WordSwapAttack.build
    monkeypatch.setattr(
        WordSwapAttack,
        "build",
        lambda own, search: build(replace(own, max_word_share=None), search),
    )
    found = verdict(breaks_after(5), FRUIT, settings_of("deepwordbug"), resources)
    assert found.outcome == "error"
    assert "too many words" in found.error


@pytest.mark.parametrize(
    ("adversarial", "edits", "cause"),
    [
        ("the film is fine today", [(3, "good", "fine")], None),
        ("a film is good today", [(0, "the", "a")], "StopwordModification"),
        ("the film is table today", [(3, "good", "table")], "PartOfSpeech"),
        ("the film is nice today", [(3, "good", "fine"), (3, "fine", "nice")], "Repeat"),
        ("the film is awful today", [(3, "good", "fine")], "do not give"),
        ("the film is fine today", [(2, "good", "fine")], "do not fit"),
    ],
)
def test_the_judge_names_the_broken_limit(adversarial, edits, cause, resources):
    edits = [Edit(*edit) for edit in edits]
    original, settings = "the film is good today", settings_of("textfooler", "stock")
    broken = violation(original, adversarial, edits, settings, resources)
    assert broken is None if cause is None else cause in broken


def test_the_judge_checks_similarity(real_resources):
    edits = [Edit(0, "lovely", "tax"), Edit(1, "film", "audit")]
    settings = settings_of("textbugger", "stock")
    assert "Similarity" in violation("lovely film", "tax audit", edits, settings, real_resources)


@pytest.mark.parametrize("kind", GREEDY_ATTACKS)
def test_odd_texts_are_searched_without_error(kind, resources):
    texts = [
        "🙂 🙂 🙂",
        "1 2 3 4 5",
        "x <SPLIT> the [MASK] tail",
        "好 电影 good film",
        "a\nb\tİstanbul",
        "",
        "word",
        "cafe\u0301 Z\u0351\u036ba\u0334lgo good\u200d film",
        "\u202b\u05d8\u05d5\u05d1\u202c فيلم جيد good film",
        "-_- '' @ * good\0film",
    ]
    victim = Rule(lambda text: [1, 0])
    found = attack_all(victim, [target(text, 0, 0) for text in texts], settings_of(kind), resources)
    assert [(each.outcome, each.error) for _, each in found] == [("failed", None)] * len(texts)
    assert not any(text.endswith("x ") for text in victim.asked)  # cut short at the <SPLIT>


@pytest.mark.parametrize("kind", ["pwws", "deepwordbug"])
def test_queries_to_success_is_the_smallest_budget_that_succeeds(kind, resources):
    victim = Rule(lambda text: [0.5, text not in ("good", "[UNK]")])

    def within(budget):
        return verdict(victim, "good", settings_of(kind, queries_per_word=budget), resources)

    free = within(500)
    assert free.queries_to_success < free.queries
    assert within(free.queries_to_success).outcome == "success"
    assert within(free.queries_to_success - 1).outcome == "failed"


@pytest.mark.parametrize("field", [0, 1])
@pytest.mark.parametrize("kind", GREEDY_ATTACKS)
def test_every_recipe_edits_one_field_of_a_pair(kind, field, resources):
    text, victim = "the good film has a clever story", Rule(lambda pair: [1, 0])
    verdict(victim, (text, text), settings_of(kind), resources, field=field)
    assert {pair[1 - field] for pair in victim.asked} == {text}
    assert len({pair[field] for pair in victim.asked}) > 5


@pytest.mark.parametrize(
    ("text", "nothing"), [("🙂 🙂 🙂", True), ("it is of the", True), (FRUIT, False)]
)
def test_a_text_with_nothing_to_edit_is_marked(text, nothing, resources):
    found = verdict(Rule(lambda _: [1, 0]), text, settings_of("deepwordbug"), resources)
    assert (found.outcome, found.no_candidates, found.budget_exhausted) == (
        "failed",
        nothing,
        False,
    )


def test_of_a_very_long_text_only_what_the_victim_reads_is_searched(resources):
    victim, text = breaks_after(2), FRUIT + " filler" * 50_000
    victim.read_words = 10
    found = verdict(victim, text, settings_of("textbugger"), resources)
    assert (found.outcome, found.words, found.window) == ("success", 20, len(FRUIT) + 70)
    assert found.adversarial.endswith(" filler" * 49_990)
    assert [each for each in victim.asked if len(each) > 200] == [text, found.adversarial]


@pytest.mark.parametrize("place", ["victim", "search"])
def test_a_search_that_hangs_times_out_alone(place, resources, monkeypatch):
    def hang_on_bomb(text):
        while "bomb" in text:
            pass

    steady, judge = breaks_after(1), WordSwapAttack.violation
    victim = Rule(lambda text: (place == "victim" and hang_on_bomb(text)) or steady.score(text))
    monkeypatch.setattr(
        WordSwapAttack, "violation", lambda *given: hang_on_bomb(given[1]) or judge(*given)
    )
    settings = settings_of("deepwordbug")
    assert verdict(victim, FRUIT, settings, resources).outcome == "success"  # loads the encoder
    searches = [(target(text, 0, 0), settings) for text in (FRUIT, FRUIT + " bomb", FRUIT)]
    found = dict(attack_each(victim, searches, resources, timeout=1))
    assert [found[n].outcome for n in range(3)] == ["success", "error", "success"]
    assert found[1].error.startswith("TimeoutError")
    assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)


def test_a_long_chinese_text_is_cut_too():
    assert windowed(target("好看" * 1_000, 0, 0), 10).text == "好看" * 10
