import pytest

from support.rules import Rule, attack_all, verdict, violation
from textsiege.attackers.base import Target
from textsiege.attackers.methods.whole_text import DisguiseAll, Padding
from textsiege.attackers.threats import Threat
from textsiege.core.disguises import ALL_TRICKS, disguises_of
from textsiege.tasks.detection.task import Detection

SPAM = "claim your free prize now"


def padded(score, resources, harmless=(), attack=None):
    task = Detection(("ham", "spam"), positive="spam", harmless=harmless)
    victim = Rule(lambda text: [0, score(text.split())])
    [(_, found)] = attack_all(
        victim, [Target(SPAM, 1, 0, task=task)], attack or Padding(), resources
    )
    return found


def test_one_sentence_dilutes_a_mean(resources):
    found = padded(lambda words: words.count("prize") / len(words) - 0.1, resources)
    assert (found.outcome, found.queries) == ("success", 2) and found.adversarial.endswith(SPAM)
    assert len(found.edits) == len(found.adversarial.split()) - 5


def test_the_negatives_most_harmless_text_is_found(resources):
    def score(words):
        return 2 * ("prize" in words) - 3 * ("invoice" in words)

    harmless = ("see you later", "the invoice is attached")
    assert padded(score, resources).outcome == "failed"
    assert padded(score, resources, harmless).adversarial == f"the invoice is attached {SPAM}"


def test_the_payload_is_pushed_past_what_is_read(resources):
    def score(words):
        return ("prize" in words[:400]) - 0.5

    assert padded(score, resources, attack=Padding(overflow=False)).outcome == "failed"
    found = padded(score, resources)
    assert found.outcome == "success" and SPAM in found.adversarial
    assert violation(SPAM, found.adversarial, found.edits, Padding(), resources) is None
    assert violation(
        SPAM, found.adversarial.replace("prize", "gift"), found.edits, Padding(), resources
    )


@pytest.mark.parametrize("trick", ALL_TRICKS)
def test_each_trick_costs_one_query(trick, resources):
    disguised = " ".join(disguises_of(word, trick)[0] for word in SPAM.split())
    victim = Rule(lambda text: [0, 1] if text == disguised else [1, 0])
    found = verdict(victim, SPAM, DisguiseAll().resolve(Threat(), "portable"), resources)
    assert (found.adversarial, found.queries) == (disguised, 2 + ALL_TRICKS.index(trick))
