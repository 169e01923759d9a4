"""No attack changes a protected span, in any script or spacing."""

import random
import re
import zlib

import pytest

from support.rules import Rule, attack_all, settings_of
from textsiege.attackers.base import Target
from textsiege.attackers.registry import ATTACKS
from textsiege.core.lexicon import Lexicon, role_of
from textsiege.core.spans import marked, unmarked
from textsiege.tasks.classification.attacks import SpanSwap
from textsiege.tasks.classification.task import Classification

NAMES = ("good movie", "Москва", "东京", "نور\u200cالدین", "cafe\u0301", "a.b/c?d=1", "👩‍👧", "big")
WORDS = ("the", "large", "house", "seems", "quite", "strange", "today", "small", "story")
GAPS = (" ", " ", " ", " ", "  ", "\t", "\u00a0", ", ", "\n")
NEEDS_MORE = {"gradient", "transfer", "null", "name-swap"}  # than a rule and a sentence


def random_target(seed, mark):
    rng = random.Random(seed)
    names = rng.sample(NAMES, 2)
    parts = rng.sample(WORDS, 6) + names
    rng.shuffle(parts)
    text = "".join(part + rng.choice(GAPS) for part in parts)
    spans = tuple((text.index(name), text.index(name) + len(name)) for name in names)
    task = Classification(protect=["head", "tail"], mark=mark)
    return Target(marked(text, spans) if mark else text, 0, seed, task=task, spans=spans), names


@pytest.mark.parametrize("mark", [False, True])
@pytest.mark.parametrize("kind", sorted(set(ATTACKS) - NEEDS_MORE))
def test_a_success_has_its_spans_as_they_were(kind, mark, resources):
    targets, names = zip(*(random_target(seed, mark) for seed in range(6)), strict=True)
    clean = {target.text for target in targets}

    def logits(text):
        """Any harm to a name breaks it, and so does one other edit in three."""
        is_harmed = sum(name in text for name in NAMES) < 2
        return [1, 0] if text in clean else [1, 9 * is_harmed + zlib.crc32(text.encode()) % 3 * 0.6]

    verdicts = dict(attack_all(Rule(logits), list(targets), settings_of(kind), resources))
    assert {each.outcome for each in verdicts.values()} <= {"success", "failed"}
    successes = {n: each.adversarial for n, each in verdicts.items() if each.outcome == "success"}
    assert successes
    for number, text in successes.items():
        assert unmarked(text)[0] == text
        assert all(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) for name in names[number])


def test_a_name_swap_takes_every_repeat_and_a_listed_name():
    text, spans = "Ann met Bo , and Ann left", ((0, 3), (8, 10))
    lexicon = Lexicon("key", names={role_of(0, 0): ["Mary Lee"], role_of(0, 1): ["Cy"]})
    task = Classification(protect=["head", "tail"], mark=True, lexicon=lexicon)
    constraint = SpanSwap(Target(marked(text, spans), 0, 0, task=task, spans=spans))
    assert constraint.for_victim(text) == marked(text, spans)
    swapped = "Mary Lee met Cy , and Mary Lee left"
    assert constraint.allows(swapped)
    assert (
        constraint.for_victim(swapped)
        == "[E1] Mary Lee [/E1] met [E2] Cy [/E2] , and Mary Lee left"
    )
    for edited in ("Mary Lee met Bo , and Ann left", "Cy met Bo , and Cy left", text + " too"):
        assert not constraint.allows(edited)
