"""The search of a TextAttack recipe, under our goal and limits."""

from copy import copy

from textsiege.attackers.adapter.constraints import MaxWordShare, SentenceSimilarity
from textsiege.attackers.adapter.external_recipes import built
from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.adapter.swaps import Capped
from textsiege.attackers.checks.word_changes import changes_between

from .context import Claim, Hunt


def search(hunt: Hunt) -> list[Claim]:
    settings, goal, original = hunt.settings, hunt.goal, hunt.text.text
    assert settings.recipe is not None
    shared = built(settings.recipe, hunt.resources)
    limits = [*shared.pre_transformation_constraints, *shared.constraints]
    limits += [MaxWordShare(settings.max_word_share)] if settings.max_word_share else []
    limits += [SentenceSimilarity(each, hunt.resources.encode) for each in settings.similarities]
    swaps = shared.transformation
    if settings.max_candidates:
        swaps = Capped(getattr(swaps, "transformations", [swaps]), settings.max_candidates)

    def claim(text: str) -> Claim:
        return Claim(text, changes_between(original, text))

    if settings.max_word_share or settings.similarities:
        # Some searches, such as the genetic ones, go past the limits that they are given.
        goal.allows = lambda text: hunt.is_allowed(claim(text))
    attack = textattack.Attack(goal, limits, swaps, copy(shared.search_method))
    final = attack.search_method(hunt.clean)
    if goal.allows or goal.screen or settings.keep_passed_over:
        texts = list(goal.misclassified.values())
    else:
        texts = [final.attacked_text] * (final.output != goal.ground_truth_output)
    return [claim(text.text) for text in texts] + hunt.last_resort(claim(final.attacked_text.text))
