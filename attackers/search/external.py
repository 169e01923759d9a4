"""The search of a TextAttack recipe, under our goal and limits."""

from copy import copy

from textsiege.attackers.adapter.constraints import MaxWordShare, SentenceSimilarity, fence_limits
from textsiege.attackers.adapter.external_recipes import built
from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.adapter.swaps import Capped
from textsiege.attackers.base import Candidate
from textsiege.attackers.checks.word_changes import changes_between
from textsiege.attackers.search.context import SearchContext
from textsiege.attackers.settings import ExternalSettings


def search(context: SearchContext[ExternalSettings]) -> list[Candidate]:
    settings = context.settings
    goal = context.goal
    original = context.text.text
    shared = built(settings.recipe, context.resources)
    limits = [
        *fence_limits(goal.fence),
        *shared.pre_transformation_constraints,
        *shared.constraints,
    ]
    if settings.max_word_share:
        limits.append(MaxWordShare(settings.max_word_share))
    limits += [
        SentenceSimilarity(floor, context.resources.encode) for floor in settings.similarities
    ]
    swaps = shared.transformation
    if settings.max_candidates:
        swaps = Capped(getattr(swaps, "transformations", [swaps]), settings.max_candidates)

    def as_candidate(text: str) -> Candidate:
        return Candidate(text, changes_between(original, text))

    if settings.max_word_share or settings.similarities or settings.scope:
        # Some searches, such as the genetic ones, go past the limits that they are given.
        goal.allows = lambda text: context.is_allowed(as_candidate(text))
    attack = textattack.Attack(goal, limits, swaps, copy(shared.search_method))
    final = attack.search_method(context.clean)
    if goal.allows or goal.screen or settings.keep_passed_over:
        texts = list(goal.misclassified.values())
    else:
        texts = [final.attacked_text] if goal.is_met(final) else []
    candidates = [as_candidate(text.text) for text in texts]
    return candidates + context.last_resort(as_candidate(final.attacked_text.text))
