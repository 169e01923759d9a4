"""Random victims are judged on fresh draws, and never on the one that a search happened to see."""

import random

import numpy as np
import pytest

from support.rules import FRUIT, attack_all, target, verdict
from textsiege.attackers.methods.charmer import Charmer
from textsiege.attackers.methods.label_only import LabelOnly
from textsiege.attackers.methods.non_adaptive import Null
from textsiege.attackers.methods.recipes import DeepWordBug
from textsiege.attackers.queries import PredictionChecker
from textsiege.attackers.threats import Threat
from textsiege.core.victim import Victim
from textsiege.defenders.methods.smoothing import RanMASK
from textsiege.victims.function import FunctionVictim
from textsiege.victims.randomised import SmoothedVictim

TARGETS = [target(f"{FRUIT} {n}", 0, n) for n in range(60)]


def coin(chance_of):
    """It is wrong by a chance that depends on the text, and says nothing else."""

    def scores(texts):
        return [
            np.eye(2)[int(random.Random(f"{random.random()}{t}").random() < chance_of(t))]
            for t in texts
        ]

    return FunctionVictim(scores, [FRUIT], randomised=True)


def attacked(victim, recipe, resources, width=64):
    found = attack_all(victim, TARGETS, recipe.resolve(Threat(), "portable"), resources, width)
    return [each for _, each in sorted(found)]


@pytest.mark.parametrize("recipe", [Null(tries=40), DeepWordBug()], ids=["null", "deepwordbug"])
def test_a_rare_flip_fools_a_naive_search_and_no_verdict(recipe, resources):
    found = attacked(coin(lambda _: 0.05), recipe, resources)
    assert {each.outcome for each in found} == {"failed"}
    # The chance of one flip in 40 tries is 87%.
    assert sum(each.unconfirmed for each in found) > 0.7 * len(found)
    assert attacked(coin(lambda _: 0.05), recipe, resources, width=1) == found


def test_a_real_weakness_is_still_found(resources):
    found = attacked(coin(lambda text: 0.02 if "pear" in text else 0.98), DeepWordBug(), resources)
    assert sum(each.outcome == "success" for each in found) > 0.8 * len(found)


def test_the_null_attack_can_succeed_where_the_victim_is_a_fair_coin(resources):
    outcomes = [each.outcome for each in attacked(coin(lambda _: 0.5), Null(), resources)]
    assert all(outcomes.count(each) > 5 for each in ("skipped", "success", "failed"))


def test_the_verdict_is_the_majority_of_eleven_runs():
    victim = coin(lambda _: 0.5)
    checker = PredictionChecker(victim.logits, victim.drawn)
    for occasion in range(50):
        assert checker.prediction("a", TARGETS[0], occasion) == (
            sum(checker.runs("a", TARGETS[0], occasion, 0, 11)) >= 6
        )


@pytest.mark.parametrize(
    ("words", "rate", "masked"), [(10, 0.3, 3), (10, 0.9, 8), (2, 0.9, 0), (7, 0, 0)]
)
def test_ranmask_masks_an_exact_count_at_places_that_candidates_share(words, rate, masked):
    copies, others = (
        RanMASK(mask_rate=rate).copies(" ".join(word * words), 30, 7, "#") for word in "ab"
    )
    assert {copy.count("#") for copy in copies} == {masked}
    assert [copy.replace("a", "b") for copy in copies] == others
    assert (len(set(copies)) > 10) == bool(masked)


def test_the_deployed_rule_votes_and_the_search_sees_the_mean(victim):
    defender, text = (
        RanMASK(mask_rate=0.7, draws=9, search_draws=4),
        "a dull film with a great cast",
    )
    voted, mean = np.exp(
        SmoothedVictim(defender, victim).drawn([(text, 3, True), (text, 3, False)])
    )
    nine, four = (victim.logits(defender.copies(text, count, 3, "[MASK]")) for count in (9, 4))
    assert voted[1] == pytest.approx(nine.argmax(axis=1).mean())
    assert mean[1] == pytest.approx((1 / (1 + np.exp(four[:, 0] - four[:, 1]))).mean())


def test_ranmask_with_nothing_masked_is_its_classifier(victim):
    smoothed = SmoothedVictim(RanMASK(mask_rate=0, rule="mean"), victim).logits(["a good film"])
    assert np.diff(smoothed) == pytest.approx(np.diff(victim.logits(["a good film"])))


@pytest.mark.parametrize(
    "recipe", [DeepWordBug(), Charmer(steps=1), LabelOnly("character")], ids=lambda r: r.title
)
def test_the_final_text_is_judged_even_if_the_mean_never_crosses(recipe, resources):
    class MostlyWrongByVote(Victim):
        is_random, search_draws, logits = True, 1, staticmethod(pytest.fail)

        def drawn(self, draws):
            edited = np.array([[text != FRUIT, deployed] for text, _, deployed in draws])
            return np.stack([np.ones(len(draws)), edited[:, 0] * (0.9 + edited[:, 1])], axis=1)

    settings = recipe.resolve(Threat(), "portable")
    assert verdict(MostlyWrongByVote(), FRUIT, settings, resources).outcome == "success"


def test_a_naive_search_stops_at_its_first_lucky_run_and_is_still_judged(resources):
    victim = coin(lambda _: 0.1)
    naive = attacked(victim, DeepWordBug(naive_search=True), resources)
    honest = attacked(victim, DeepWordBug(), resources)
    assert {each.outcome for each in naive} == {"failed"}
    lucky = [(a.queries, b.queries) for a, b in zip(naive, honest, strict=True) if a.unconfirmed]
    assert len(lucky) > len(naive) / 2
    assert sum(own for own, _ in lucky) < sum(other for _, other in lucky)


def test_a_naive_search_counts_a_wrong_run_on_the_clean_text(resources):
    victim = coin(lambda text: 0.25 * text.startswith(FRUIT))
    settings = DeepWordBug(naive_search=True).resolve(Threat(queries_per_word=1), "portable")
    found = [each for _, each in attack_all(victim, TARGETS, settings, resources)]
    failed = [
        each.unconfirmed for each in found if each.outcome == "failed" and not each.candidates
    ]
    assert 0.1 < np.mean(failed) < 0.4


def test_a_naive_search_asks_the_deployed_rule_with_a_seed_for_each_text(victim, resources):
    smoothed, asked = SmoothedVictim(RanMASK(draws=3, search_draws=2), victim), []
    drawn = smoothed.drawn
    smoothed.drawn = lambda draws, **more: asked.extend(draws) or drawn(draws, **more)
    text = "a dull film with a great cast"
    targets = [target(text, label, 0) for label in (0, 1)]
    settings = DeepWordBug(naive_search=True).resolve(Threat(), "portable")
    found = [each for _, each in attack_all(smoothed, targets, settings, resources, 1)]
    assert {each.draws for each in found} == {3}
    assert all(deployed for _, _, deployed in asked)
    assert len({seed for _, seed, _ in asked}) >= len({text for text, _, _ in asked}) > 5
