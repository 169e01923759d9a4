"""From resolved settings to TextAttack's objects. Each example gets its own: they hold state."""

from typing import Any

from textsiege.attackers.adapter.constraints import MaxWordShare, SentenceSimilarity, fence_limits
from textsiege.attackers.adapter.edit_distance import LevenshteinEditDistance
from textsiege.attackers.adapter.goal import Goal
from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.adapter.masked_swaps import BAEInsertion, BAESwap, BERTAttackSwap
from textsiege.attackers.adapter.quick_attack import QuickAttack
from textsiege.attackers.adapter.resource_sets import Resources
from textsiege.attackers.adapter.swaps import (
    Capped,
    Composite,
    NeighbourSwap,
    OwnSwap,
    RandomDraws,
    WordNetSwap,
    bug_swaps,
    character_swaps,
)
from textsiege.attackers.resources.wordnet_neighbours import wordnet_synonyms
from textsiege.attackers.settings import WordSwapSettings

_constraints = textattack.constraints


def build_attack(settings: WordSwapSettings, resources: Resources, goal: Goal) -> Any:
    search = settings.attack.search() if settings.attack else None
    search = search or textattack.search_methods.GreedyWordSwapWIR(settings.ranking)
    limits = [*fence_limits(goal.fence), *constraints(settings, resources)]
    attack = QuickAttack(goal, limits, _transformation(settings, resources), search)
    if settings.edits == "insertions":
        # The search ranks the words once, and each insertion moves those after it.
        search.get_transformations = lambda text, indices_to_modify, **options: (
            attack.get_transformations(
                text,
                indices_to_modify=text.convert_from_original_idxs(list(indices_to_modify)),
                **options,
            )
        )
    return attack


def compares_only(search: Any) -> bool:
    """Whether a search only asks which score is higher. Others do sums with probabilities."""
    methods = textattack.search_methods
    if isinstance(search, methods.GreedyWordSwapWIR):
        return search.wir_method != "weighted-saliency"
    return search is None or isinstance(search, methods.BeamSearch)


def constraints(settings: WordSwapSettings, resources: Resources) -> list[Any]:
    """The constraints, cheapest first, so that the sentence encoder sees the fewest candidates."""
    limits = [
        _constraints.pre_transformation.RepeatModification(),
        _constraints.pre_transformation.StopwordModification(
            resources.stopwords(settings.stopwords)
        ),
    ]
    if settings.max_word_share is not None:
        limits.append(MaxWordShare(settings.max_word_share))
    if (share := settings.max_share_by_position) is not None:
        limits.append(_constraints.overlap.MaxWordsPerturbed(max_percent=share))
    if settings.max_edit_distance is not None:
        limits.append(LevenshteinEditDistance(settings.max_edit_distance))
    if (cosine := settings.min_word_cosine) is not None:
        limits.append(_constraints.semantics.WordEmbeddingDistance(min_cos_sim=cosine))
    if settings.same_part_of_speech:
        limits.append(resources.part_of_speech())
    for floor in settings.similarities:
        reach = None if floor.window else resources.encoder_reach()
        limits.append(SentenceSimilarity(floor, resources.encode, reach))
    return limits


def _transformation(settings: WordSwapSettings, resources: Resources) -> Any:
    count = settings.candidates
    match settings.edits:
        case "neighbours":
            swaps = [resources.neighbour_swap(count)]
        case "bugs":
            swaps = [*bug_swaps(), resources.neighbour_swap(count)]
        case "wordnet":
            swaps = [WordNetSwap(resources.wordnet())]
        case "characters":
            swaps = character_swaps()
        case "character-draws":
            swaps = [RandomDraws(character_swaps(), count)]
        case "bert-attack":
            swaps = [BERTAttackSwap(resources.masked_lm, count, settings.max_combinations)]
        case "bae":
            swaps = [BAESwap(resources.masked_lm, count)]
        case "insertions":
            swaps = [BAEInsertion(resources.masked_lm, count)]
        case "synonyms":
            swaps = [NeighbourSwap(wordnet_synonyms, count)]
        case "own":
            swaps = [OwnSwap(settings.attack)]
    if settings.max_candidates is not None:
        return Capped(swaps, settings.max_candidates)
    return swaps[0] if len(swaps) == 1 else Composite(swaps)
