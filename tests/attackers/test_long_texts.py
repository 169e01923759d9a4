"""Words that a victim never reads cost it nothing, and change no verdict."""

import pytest
from msgspec import structs

from support import plain_textattack
from support.reviews import reviews
from support.rules import FRUIT, Rule, attack_all, settings_of, target, verdict
from textsiege.attackers.registry import ATTACKS
from textsiege.attackers.threats import Threat
from textsiege.core.truncation import TruncationWindow
from textsiege.defenders import model_io as io
from textsiege.victims.transformer.classifier import Classifier

MAX_LENGTH = 12
UNREAD = " Nobody in the small town expected that the old cinema would open again in May."
TARGETS = [target(text + UNREAD * 2, label, 7) for text, label in reviews(2, seed=7)]


@pytest.fixture(scope="module")
def reader(victim_folder):
    classifier = io.load(victim_folder)
    classifier.max_length = MAX_LENGTH
    assert all(len(classifier.truncation.part(each.text)) < len(each.text) - 80 for each in TARGETS)
    return classifier


def verdicts(victim, settings, resources):
    return [each for _, each in sorted(attack_all(victim, TARGETS, settings, resources))]


@pytest.mark.parametrize("kind", ["textfooler", "textbugger", "pwws", "deepwordbug"])
def test_stock_keeps_textattack_s_outcomes_and_queries(kind, reader, victim_folder, resources):
    plain = plain_textattack.Victim(victim_folder)
    plain.tokenizer.model_max_length = MAX_LENGTH
    found = verdicts(reader, settings_of(kind, "stock"), resources)
    expected = plain_textattack.plain_results(kind, plain, TARGETS, resources)
    assert [(each.outcome, each.adversarial, each.queries) for each in found] == expected
    assert any(each.outcome != "skipped" for each in found)


@pytest.mark.parametrize("kind", ["charmer", "bert-attack", "pwws"])
def test_knowing_the_truncation_changes_no_verdict(kind, reader, resources, monkeypatch):
    settings = ATTACKS[kind]().resolve(Threat("li2021"), "portable")
    found = verdicts(reader, settings, resources)
    monkeypatch.setattr(Classifier, "truncation", None)
    for ours, whole in zip(found, verdicts(reader, settings, resources), strict=True):
        assert structs.replace(ours, similarity=0) == structs.replace(whole, similarity=0)


class ShortReader(Rule):
    truncation = TruncationWindow(12)


def test_unread_words_are_counted_but_never_asked_about(resources):
    def run(fillers):
        victim = ShortReader(lambda text: [1, 0])
        found = verdict(
            victim, FRUIT + " filler" * fillers, settings_of("deepwordbug", "stock"), resources
        )
        assert (found.outcome, found.window) == ("failed", None)
        return found.queries, len(victim.asked)

    (few_queries, few_asked), (many_queries, many_asked) = run(300), run(3_000)
    assert many_queries > 9 * few_queries
    assert many_asked == few_asked


@pytest.mark.parametrize("dropped", ["right", "left"])
def test_outside_stock_the_unread_words_of_a_very_long_text_are_left_alone(dropped, resources):
    def run(fillers):
        victim = ShortReader(lambda text: [2.5, len(set(FRUIT.split()) - set(text.split()))])
        victim.truncation = TruncationWindow(12, dropped)
        words = [FRUIT, *["filler ,"] * (fillers // 2)]
        text = " ".join(words if dropped == "right" else reversed(words))
        found = verdict(victim, text, settings_of("deepwordbug"), resources)
        assert (found.outcome, len(found.edits), found.window) == ("success", 3, None)
        return found.queries

    assert run(600) > 300
    assert max(run(3_000), run(6_000)) < 40
