"""The search of a TextAttack recipe, under our goal and limits."""

from copy import copy

from textsiege.attackers.adapter.constraints import MaxWordShare, SentenceSimilarity
from textsiege.attackers.adapter.external_recipes import built
from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.adapter.swaps import Capped
from textsiege.attackers.base import Candidate
from textsiege.attackers.checks.word_changes import changes_between
from textsiege.attackers.settings import ExternalSettings

from .context import SearchContext


def search(context: SearchContext[ExternalSettings]) -> list[Candidate]:
    settings, goal, original = context.settings, context.goal, context.text.text
    shared = built(settings.recipe, context.resources)
    limits = [*shared.pre_transformation_constraints, *shared.constraints]
    limits += [MaxWordShare(settings.max_word_share)] if settings.max_word_share else []
    limits += [SentenceSimilarity(each, context.resources.encode) for each in settings.similarities]
    swaps = shared.transformation
    if settings.max_candidates:
        swaps = Capped(getattr(swaps, "transformations", [swaps]), settings.max_candidates)

    def claim(text: str) -> Candidate:
        return Candidate(text, changes_between(original, text))

    if settings.max_word_share or settings.similarities:
        # Some searches, such as the genetic ones, go past the limits that they are given.
        goal.allows = lambda text: context.is_allowed(claim(text))
    attack = textattack.Attack(goal, limits, swaps, copy(shared.search_method))
    final = attack.search_method(context.clean)
    if goal.allows or goal.screen or settings.keep_passed_over:
        texts = list(goal.misclassified.values())
    else:
        texts = [final.attacked_text] * goal.is_met(final)
    return [claim(text.text) for text in texts] + context.last_resort(
        claim(final.attacked_text.text)
    )
