"""Under `stock`, the pooled engine gives what TextAttack's own recipes give alone."""

from collections import defaultdict

import pytest

from support.plain_textattack import Victim, plain_results
from support.reviews import reviews
from support.rules import attack_all, target
from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.methods.recipes import GREEDY_ATTACKS
from textsiege.attackers.threats import Threat

WRITTEN = [
    ("A bittersweet, well-made drama that doesn't outstay its welcome and seems charming.", 1),
    ("Nobody's idea of fun: the jokes are tiresome, and the CGI looks dull for 2 hours.", 0),
    ("Its heroes wander through a boring plot, although the music is great.", 0),
    ("The cast is good, the script is clumsy, and the ending is moving and clever.", 1),
    ("The film is awful and the story seems bad.", 1),  # mislabelled, so that one is skipped
]
TARGETS = [
    target(text, label, seed=1000 + index)
    for index, (text, label) in enumerate(WRITTEN + reviews(7, seed=7))
]


@pytest.mark.parametrize("kind", GREEDY_ATTACKS)
def test_outcome_text_and_queries_match_plain_textattack(
    kind, victim, victim_folder, resources, monkeypatch
):
    greedy, final_texts = textattack.search_methods.GreedyWordSwapWIR, defaultdict(list)
    search = greedy.perform_search

    def watched(self, start):  # a failed search's last text is in no verdict
        final = search(self, start)
        final_texts[start.attacked_text.text].append(final.attacked_text.text)
        return final

    monkeypatch.setattr(greedy, "perform_search", watched)
    settings = GREEDY_ATTACKS[kind]().resolve(Threat("stock"), "portable")
    pooled = dict(attack_all(victim, TARGETS, settings, resources, width=8))
    ours = [(each.outcome, each.adversarial, each.queries) for _, each in sorted(pooled.items())]

    assert ours == plain_results(kind, Victim(victim_folder), TARGETS, resources)
    assert all(pooled_text == plain_text for pooled_text, plain_text in final_texts.values())
    assert len(final_texts) >= 10
    assert any(len(each.edits) > 1 for each in pooled.values())
