"""Victims simple enough to reason about by hand."""

import numpy as np

from textsiege.attackers.attack import POOL_WIDTH, attack_each
from textsiege.attackers.base import Target
from textsiege.attackers.edits import Candidate
from textsiege.attackers.registry import ATTACKS
from textsiege.attackers.threats import Threat
from textsiege.core.victim import Victim
from textsiege.tasks.classification.task import Classification

FRUIT = "apple pear plum grape lemon mango peach melon cherry olive"


def target(text, label, seed, field=0, **more):
    """A target of a classifier."""
    return Target(text, label, seed, field, task=Classification(), **more)


def attack_all(victim, targets, settings, resources, width=POOL_WIDTH):
    return attack_each(victim, [(target, settings) for target in targets], resources, width)


class Rule(Victim):
    read_words = None

    def __init__(self, score):
        self.score = score
        self.asked = []

    def logits(self, texts, seen=None):
        self.asked += texts
        return np.array([self.score(text) for text in texts], dtype=float)


def breaks_after(edits):
    """Class 1 once that many of the fruit are gone."""
    return Rule(lambda text: [edits - 0.5, len(set(FRUIT.split()) - set(text.split()))])


def settings_of(kind, preset="li2021", **limits):
    return ATTACKS[kind]().resolve(Threat(preset, **limits), "portable")


def verdict(victim, text, settings, resources, label=0, field=0):
    [(_, found)] = attack_all(victim, [target(text, label, 0, field)], settings, resources)
    return found


def violation(original, adversarial, edits, attack, resources):
    return attack.violation(original, Candidate(adversarial, edits), resources)
