"""TextAttack's greedy search, or the one that a plug-in gives in its place."""

from textsiege.attackers.adapter.build import build_attack
from textsiege.attackers.base import Candidate
from textsiege.attackers.checks.limits import edits_of
from textsiege.attackers.search.context import SearchContext
from textsiege.attackers.settings import GreedySettings


def search(context: SearchContext[GreedySettings]) -> list[Candidate]:
    # These are the steps of `Attack.attack`, whose result object would erase the edit history.
    goal = context.goal
    final = build_attack(context.settings, context.resources, goal).search_method(context.clean)
    texts = [final.attacked_text] if goal.is_met(final) else []
    if goal.screen:
        texts = [*goal.misclassified.values(), final.attacked_text]
    elif context.settings.keep_passed_over:
        texts += goal.misclassified.values()
    return [Candidate(text.text, edits_of(text)) for text in texts]
