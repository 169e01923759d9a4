"""The benchmark's references do the same searches as textsiege."""

import pytest

from support.attacker_peers import attacker_results
from support.plain_textattack import masked_lm_options
from support.rules import attack_all, target
from textsiege.attackers.methods.recipes import GREEDY_ATTACKS
from textsiege.attackers.threats import Threat
from textsiege.defenders import model_io as io

TARGETS = [
    target("The film is unwatchable and the story seems clumsy.", 0, 1),
    target("The cast is charming and the plot seems bittersweet but clever.", 1, 2),
]


@pytest.mark.parametrize("tuned", [False, True], ids=["shipped", "tuned"])
@pytest.mark.parametrize("kind", ["textbugger", "bert-attack"])
@pytest.mark.long
def test_textattack_s_attacker_gives_our_results(kind, tuned, victim_folder, resources):
    victim = io.load(victim_folder)
    settings = GREEDY_ATTACKS[kind]().resolve(Threat("stock"), "portable")
    found = sorted(attack_all(victim, TARGETS, settings, resources))
    theirs = attacker_results(kind, victim, TARGETS, resources, masked_lm_options(resources), tuned)
    assert theirs == [(each.outcome, each.adversarial, each.queries) for _, each in found]
    assert all(queries > 5 for _, _, queries in theirs)
