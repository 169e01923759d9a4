"""PWWS as Li et al. (2021) ran it, with each word's swap fixed while the words are ranked."""

from typing import Any

from scipy.special import softmax

from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.adapter.text import edits_of

GreedyWordSwapWIR: Any = textattack.search_methods.GreedyWordSwapWIR
_SUCCEEDED = textattack.goal_function_results.GoalFunctionResultStatus.SUCCEEDED


class FixedSwapSearch(GreedyWordSwapWIR):
    """It makes each swap even if that does not help. TextAttack's tries every candidate again."""

    def perform_search(self, initial_result: Any) -> Any:
        clean = initial_result.attacked_text
        result = initial_result
        for index, best in self._ranked_swaps(clean):
            current = result.attacked_text
            [place] = current.convert_from_original_idxs([index])
            if place not in self.get_indices_to_order(current)[1]:
                continue
            swapped = current.replace_word_at_index(place, edits_of(best)[0].new)
            swapped.attack_attrs["last_transformation"] = best.attack_attrs["last_transformation"]
            scored, _ = self.get_goal_results(
                self.filter_transformations([swapped], current, clean)
            )
            result = scored[0] if scored else result
            if result.goal_status == _SUCCEEDED:
                break
        return result

    def _ranked_swaps(self, clean: Any) -> list[tuple[int, Any]]:
        """Each word's number with its best candidate, by that one's score times the saliency."""
        hidden = (clean.replace_word_at_index(n, self.unk_token) for n in range(clean.num_words))
        results, _ = self.get_goal_results(list(hidden))
        saliencies = softmax([each.score for each in results]) if results else ()
        swaps = []
        for index, saliency in enumerate(saliencies):
            candidates = self.get_transformations(clean, clean, indices_to_modify=[index])
            if results := self.get_goal_results(candidates)[0]:
                best = max(results, key=lambda each: each.score)
                swaps.append((best.score * saliency, index, best.attacked_text))
        return [(index, text) for _, index, text in sorted(swaps, key=lambda swap: -swap[0])]
