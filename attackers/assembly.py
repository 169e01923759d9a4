"""From resolved settings to TextAttack's objects. Each example gets its own: they hold state."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from .limits import MaxWordShare, SentenceSimilarity
from .masked_swaps import BAESwap, BERTAttackSwap
from .quiet_textattack import textattack
from .resources import Resources
from .settings import OwnSettings, Settings
from .swaps import (
    Capped,
    CompositeTransformation,
    OwnSwap,
    RandomDraws,
    WordNetSwap,
    bug_swaps,
    character_swaps,
)

UntargetedClassification: Any = textattack.goal_functions.UntargetedClassification
_constraints = textattack.constraints


class Goal(UntargetedClassification):
    """TextAttack's untargeted goal, on a function from texts to logits."""

    def __init__(
        self, logits: Callable[[list[str]], Sequence[np.ndarray]], budget: float = float("inf")
    ) -> None:
        self.model = None  # TextAttack checks the class of `model_wrapper.model`
        super().__init__(self, query_budget=budget, model_cache_size=2**16)
        self._logits = logits
        self.num_queries = 0
        self.saw_candidate = False
        # Each misclassified candidate within the limits, by the number of the query that scored it.
        self.misclassified: dict[int, Any] = {}

    def get_results(self, texts: list[Any], check_skip: bool = False) -> tuple[list[Any], bool]:
        first = self.num_queries + 1
        results, search_over = super().get_results(texts, check_skip)
        # The texts that rank words are scored too, but no transformation made or limited them.
        for query, result in enumerate(results, first):
            if "last_transformation" in result.attacked_text.attack_attrs:
                self.saw_candidate = True
                if result.output != self.ground_truth_output:
                    self.misclassified[query] = result.attacked_text
        return results, search_over

    def _call_model_uncached(self, texts: list[Any]) -> Sequence[np.ndarray]:
        if not texts:
            return []
        logits = np.stack(self._logits([text.text for text in texts]))
        # In float32, 1 - p is 0 from a logit margin of about 17, and the search stalls.
        return list(torch.from_numpy(logits).double().softmax(dim=1).numpy())

    # TextAttack's own two cost more, in tensor operations, than a small model's query.

    def _is_goal_complete(self, probabilities: np.ndarray, _: Any) -> bool:
        return int(probabilities.argmax()) != self.ground_truth_output

    def _get_score(self, probabilities: np.ndarray, _: Any) -> float:
        return 1 - float(probabilities[self.ground_truth_output])


def build_attack(settings: Settings, resources: Resources, goal: Goal) -> Any:
    own_search = settings.attack.search() if isinstance(settings, OwnSettings) else None
    return textattack.Attack(
        goal,
        constraints(settings, resources),
        _transformation(settings, resources),
        own_search or textattack.search_methods.GreedyWordSwapWIR(settings.ranking),
    )


def constraints(settings: Settings, resources: Resources) -> list[Any]:
    """In order of cost, so that the sentence encoder sees the fewest candidates."""
    found = [
        _constraints.pre_transformation.RepeatModification(),
        _constraints.pre_transformation.StopwordModification(
            resources.stopwords(settings.stopwords)
        ),
    ]
    if (share := settings.max_word_share) is not None:
        found.append(MaxWordShare(share))
    if (share := settings.max_share_by_position) is not None:
        found.append(_constraints.overlap.MaxWordsPerturbed(max_percent=share))
    if settings.max_edit_distance is not None:
        found.append(_constraints.overlap.LevenshteinEditDistance(settings.max_edit_distance))
    if (cosine := settings.min_word_cosine) is not None:
        found.append(_constraints.semantics.WordEmbeddingDistance(min_cos_sim=cosine))
    if settings.same_part_of_speech:
        found.append(resources.part_of_speech())
    return found + [SentenceSimilarity(floor, resources.encode) for floor in settings.similarities]


def _transformation(settings: Settings, resources: Resources) -> Any:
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
        case "own":
            assert isinstance(settings, OwnSettings)
            swaps = [OwnSwap(settings.attack)]
    if settings.max_candidates is not None:
        return Capped(swaps, settings.max_candidates)
    return swaps[0] if len(swaps) == 1 else CompositeTransformation(swaps)
