"""The attacks beyond TextAttack's six."""

import math
import random
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from rapidfuzz.distance import OSA, Levenshtein

from support import plain_textattack
from support.reviews import reviews
from support.rules import FRUIT, Rule, attack_all, breaks_after, target, verdict, violation
from textsiege.attackers.adapter import external_recipes
from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.base import ResourceError, TransferText
from textsiege.attackers.edits import changes_between
from textsiege.attackers.methods.charmer import Charmer
from textsiege.attackers.methods.gradient import Gradient
from textsiege.attackers.methods.label_only import LabelOnly
from textsiege.attackers.methods.non_adaptive import Transfer, Typos
from textsiege.attackers.methods.recipes import BAE, DeepWordBug, External, TextFooler
from textsiege.attackers.methods.suite import Standard
from textsiege.attackers.threats import Threat
from textsiege.core.typos import misspelt
from textsiege.core.victim import Victim

TARGETS = [target(text, label, seed) for seed, (text, label) in enumerate(reviews(8, seed=3))]
ADAPTIVE = [
    TextFooler(score="margin"), BAE(mode="insert"), LabelOnly(), LabelOnly("character"), Gradient(),
    Charmer(), Standard(), External("textattack:Pruthi2019"), External("textattack:LEAP2023"),
]  # fmt: skip


def under(recipe, preset="li2021", **limits):
    return recipe.resolve(Threat(preset, **limits), "portable")


def attacked(victim, recipe, resources, preset="li2021", width=8, targets=TARGETS):
    found = attack_all(victim, targets, under(recipe, preset), resources, width)
    by_target = {targets[index]: each for index, each in found}
    return [by_target[each] for each in TARGETS if each in by_target]


class Wrapped(Victim):
    def __init__(self, victim, change):
        self.logits = lambda texts, seen=None: change(victim.logits(texts, seen))


@pytest.mark.parametrize("recipe", ADAPTIVE, ids=lambda recipe: type(recipe).__name__)
def test_successes_hold_within_the_limits_whatever_the_order(recipe, victim, resources):
    found = attacked(victim, recipe, resources)
    assert {each.outcome for each in found} <= {"success", "failed"}
    assert any(each.outcome == "success" for each in found)
    for example, each in zip(TARGETS, found, strict=True):
        words = example.text.split()
        assert each.queries <= 50 * len(words) * max(1, len(each.stages))
        if each.outcome == "success":
            assert victim.logits([each.adversarial]).argmax() != example.label
            lost = len(words) - sum(word in each.adversarial.split() for word in words)
            assert lost <= math.ceil(0.3 * len(words))
    assert attacked(victim, recipe, resources, width=1, targets=TARGETS[2::-1]) == found[:3]


@pytest.mark.parametrize("recipe", ADAPTIVE[:-1], ids=lambda recipe: type(recipe).__name__)
def test_odd_texts_and_pairs_give_no_error(recipe, victim, resources):
    texts = [
        "🙂 🙂",
        "",
        "x <SPLIT> the [MASK] {0} tail",
        "好 电影 good\nfilm",
        ("premise", "a good film"),
    ]
    steady = Rule(lambda text: [1, 0])
    steady.gains = victim.gains
    found = attack_all(steady, [target(text, 0, 0, 1) for text in texts], under(recipe), resources)
    assert [(each.outcome, each.error) for _, each in found] == [("failed", None)] * len(texts)
    assert {text[0] for text in steady.asked if not isinstance(text, str)} == {"premise"}


def test_scaled_logits_stall_the_probability_and_no_other_score(victim, resources):
    sharp, margin = Wrapped(victim, lambda logits: 128 * logits), DeepWordBug(score="margin")
    assert attacked(sharp, margin, resources) == attacked(victim, margin, resources)
    assert attacked(sharp, DeepWordBug(), resources) == attacked(victim, DeepWordBug(), resources)
    published = DeepWordBug(score="probability")
    honest, stalled = (attacked(each, published, resources) for each in (victim, sharp))
    assert honest == attacked(victim, DeepWordBug(), resources)
    assert sum(bool(each.edits) for each in stalled) < sum(bool(each.edits) for each in honest)


def test_the_label_only_attack_reads_nothing_but_labels(victim, resources):
    one_hot = Wrapped(victim, lambda logits: np.eye(2)[logits.argmax(axis=1)])
    assert attacked(one_hot, LabelOnly(), resources) == attacked(victim, LabelOnly(), resources)


def test_labels_alone_find_three_swaps_that_only_work_together(resources):
    """Guessing would take about a million tries."""
    table = {word: [f"{word}{n}" for n in range(20)] for word in FRUIT.split()}
    weights = dict.fromkeys(FRUIT.split(), 0.7) | dict.fromkeys(("pear7", "lemon3", "olive9"), -2)
    victim = Rule(lambda text: np.eye(2)[int(sum(weights.get(w, 0.1) for w in text.split()) < 0)])
    settings = replace(under(LabelOnly(), queries_per_word=200), same_part_of_speech=False)
    found = verdict(victim, FRUIT, settings, replace(resources, own_neighbours=table))
    assert {edit.new for edit in found.edits} == {"pear7", "lemon3", "olive9"}


def test_the_gradient_s_gains_are_the_margin_s_slope(victim):
    victim = deepcopy(victim).double()
    text, others = "the film is good", [f"the film is {word}" for word in ("bad", "great", "dull")]
    batch = victim.batch(victim.read([text, *others]))
    with torch.no_grad():
        embedded = victim.embed(batch)
        logits = victim(victim.batch(victim.read([text] * 4)), 1e-6 * (embedded - embedded[0]))
    rises = (logits[1:, 0] - logits[1:, 1] - logits[0, 0] + logits[0, 1]).numpy()
    np.testing.assert_allclose(victim.gains(text, others, 1), rises / abs(rises).max(), atol=1e-3)
    assert all(each.grad is None for each in victim.parameters())


def test_insertion_keeps_every_word_of_the_text(resources):
    victim = Rule(lambda text: [6.5, len(text.split())])
    found = verdict(
        victim, "the good film surprised everyone", under(BAE(mode="insert")), resources
    )
    assert (found.outcome, len(found.edits)) == ("success", 2)
    assert all(edit.old in edit.new.split() for edit in found.edits)


def test_charmer_finds_the_best_single_edit_and_stops_at_its_distance(resources):
    victim = Rule(lambda text: [0, 2.5 - Levenshtein.distance(text, "zapple pear") * 3])
    settings = under(Charmer(positions=99), "stock")
    assert verdict(victim, "apple pear", settings, resources).adversarial == "zapple pear"
    for steps, outcome in ((2, "failed"), (3, "success")):
        three_away = Rule(lambda text: [2.5, Levenshtein.distance(text, FRUIT)])
        found = verdict(three_away, FRUIT, under(Charmer(steps=steps), "stock"), resources)
        assert found.outcome == outcome


def test_the_suite_runs_each_level_only_until_it_breaks(resources):
    found = verdict(breaks_after(1), FRUIT, under(Standard()), resources)
    assert [each.stage for each in found.stages] == ["deepwordbug-margin", "textfooler-margin"]
    assert (found.stage, found.queries) == (
        "deepwordbug-margin",
        sum(s.queries for s in found.stages),
    )
    stood = verdict(breaks_after(99), FRUIT, under(Standard(), queries_per_word=5), resources)
    assert (stood.outcome, stood.stage, len(stood.stages)) == (
        "failed",
        None,
        len(under(Standard()).stages),
    )


def test_transfer_takes_the_first_text_that_fools_and_never_hides_an_error(resources):
    transfer_texts = (TransferText(FRUIT[1:], (), "one"), TransferText("plum", (), "two"))
    for given, outcome, stage in (
        (transfer_texts, "success", "two"),
        (transfer_texts[:1], "failed", None),
        (None, "error", None),
    ):
        [(_, found)] = attack_all(
            breaks_after(2),
            [target(FRUIT, 0, 0, transfer_texts=given)],
            under(Transfer()),
            resources,
        )
        assert (found.outcome, found.stage) == (outcome, stage)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_typos_follow_their_rules(rate):
    rng = random.Random(0)
    words = ["".join(rng.sample("abcdefghijklmnop", rng.randint(2, 9))) for _ in range(3_000)]
    pairs = list(zip(words * 2, misspelt(" ".join(words * 2), rate, 0).split(), strict=True))
    assert pairs[:3_000] == pairs[3_000:]
    changed = [(old, new) for old, new in pairs if old != new]
    assert all(
        len(old) > 3 and old[0] == new[0] and OSA.distance(old, new) == 1 for old, new in changed
    )
    assert len(changed) / sum(len(old) > 3 for old, _ in pairs) == pytest.approx(rate, abs=0.03)


def test_typos_are_scored_even_where_the_clean_text_is_wrong(resources):
    found = verdict(breaks_after(5), FRUIT, under(Typos(rates=(1e-9, 1))), resources, label=1)
    assert (found.outcome, found.by_rate) == ("skipped", (0, 1))


@pytest.mark.parametrize(
    ("recipe", "kind"), [("DeepWordBugGao2018", "deepwordbug"), ("PWWSRen2019", "pwws")]
)
def test_a_recipe_by_name_gives_plain_textattack_s_outcomes(
    recipe, kind, victim, victim_folder, resources
):
    found = attacked(victim, External(f"textattack:{recipe}"), resources, "stock")
    plain = plain_textattack.plain_results(
        kind, plain_textattack.Victim(victim_folder), TARGETS, resources
    )
    assert [(each.outcome, each.queries) for each in found] == [(a, c) for a, _, c in plain]


RUN_AS_THEY_ARE = {"DeepWordBugGao2018", "LEAP2023", "PWWSRen2019", "Pruthi2019"}


@pytest.mark.parametrize(
    "name", [n for n in vars(textattack.attack_recipes) if n[0].isupper() and n != "AttackRecipe"]
)
def test_each_shipped_recipe_runs_or_names_what_it_lacks_and_the_docs_list_it(name, resources):
    from support.guides import DOCS

    assert f"`{name}`" in (DOCS / "attacks.md").read_text("utf-8")
    if name in RUN_AS_THEY_ARE:
        assert external_recipes.build_recipe(f"textattack:{name}", resources).is_black_box
    else:
        with pytest.raises(ResourceError, match=r"it needs|its goal is|cannot be built"):
            external_recipes.build_recipe(f"textattack:{name}", resources)


def test_changes_rebuild_the_adversarial_text_and_count_no_more_than_the_edits():
    for seed in range(100):
        rng = random.Random(seed)
        words = rng.sample(FRUIT.split(), 6)
        after, places = list(words), rng.sample(range(6), rng.randint(0, 3))
        for place in places:
            after[place] = rng.choice(["x", "x y", "", f"x {words[place]}", f"{words[place]} y"])
        changes = changes_between(" ".join(words), " ".join(after))
        for position, _, new in changes:
            words[position] = new
        assert " ".join(words).split() == " ".join(after).split()
        assert len(changes) <= len(places)


def test_the_judge_of_whole_texts_checks_each_limit(real_resources):
    long = f"{FRUIT} are what the market sells on a sunny day"

    def fault(original, adversarial, recipe=Charmer(steps=99), **limits):  # noqa: B008
        edits = changes_between(original, adversarial)
        return violation(original, adversarial, edits, under(recipe, **limits), real_resources)

    assert fault(long, long.replace("pear", "pe ar")) is None
    assert "too many words" in fault(FRUIT, FRUIT.replace("e", ""))
    assert "too many characters" in fault(FRUIT, FRUIT + "xxx", Charmer(steps=2))
    assert "Similarity" in fault(long, long.replace("market", "murder"), min_similarity=0.99)


def test_strict_takes_only_synonyms_and_checks_short_texts(real_resources):
    strict, loose = (under(TextFooler(), preset) for preset in ("strict", "li2021"))
    text, victim = "the film is good", Rule(lambda text: [1, 0])
    assert (
        verdict(victim, text, strict, real_resources).queries
        < verdict(victim, text, loose, real_resources).queries
    )
    counts = [
        verdict(victim, text, under(each, "strict"), real_resources).candidates
        for each in (TextFooler(), LabelOnly())
    ]
    assert counts[0] == counts[1]
    edits = changes_between(text, swapped := "the film is full")
    assert violation(text, swapped, edits, loose, real_resources) is None
    assert "Similarity" in violation(text, swapped, edits, strict, real_resources)


def test_charmer_goes_on_in_the_changed_words_once_no_more_may_change(resources):
    text = "apple pear plum grape lemon mango"

    def score(edited):
        gone = len(set(text.split()) - set(edited.split()))
        return [1.5, 0.5 * gone + 0.15 * Levenshtein.distance(text, edited)]

    found = verdict(Rule(score), text, under(Charmer(), queries_per_word=1_000), resources)
    assert (found.outcome, len(found.edits)) == ("success", 2)


def test_a_recipe_by_name_is_not_led_astray_by_swaps_that_are_too_unlike(resources):
    text = "the film that we saw with all of them at the end of it was as it should be"
    lure = {"cinema": 1.1, "shoot": 5, "take": 5, "pic": 5, "flick": 5, "picture": 5}
    victim = Rule(lambda edited: [1, lure.get(edited.split()[1], 0)])
    unlike = ("shoot", "take", "pic", "flick", "picture")
    own = replace(resources)
    own.encode = lambda texts: [np.eye(2)[int(any(w in t for w in unlike))] for t in texts]
    found = verdict(victim, text, under(External("textattack:PWWSRen2019")), own)
    assert found.adversarial == text.replace("film", "cinema")
