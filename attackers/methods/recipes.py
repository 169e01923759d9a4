"""The attacks that TextAttack's searches run: six recipes, any recipe by name, and a plug-in."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from textsiege.attackers.base import Score, Target
from textsiege.attackers.edits import Candidate
from textsiege.attackers.method import resolved
from textsiege.attackers.methods.word_swap import WordSwapAttack
from textsiege.attackers.search import Search, SearchAttack
from textsiege.attackers.threats import SIMILARITIES, ResourceSet, Threat
from textsiege.core.errors import as_usage_error
from textsiege.core.text import CHINESE, MAX_ORDINARY_CHARACTERS

if TYPE_CHECKING:
    from textsiege.attackers.adapter.resource_sets import Resources


class Greedy(WordSwapAttack):
    """TextAttack's greedy search by word importance, or the one that a plug-in gives instead."""

    search = "greedy"
    needs_scores = True

    def find(self, search: Search) -> list[Candidate]:
        from textsiege.attackers.adapter.text import edits_of

        # These are the steps of `Attack.attack`, whose result object would erase the edit history.
        goal = search.goal
        final = self.build(search).search_method(search.clean)
        texts = [final.attacked_text] if goal.is_met(final) else []
        if goal.screen:
            texts = [*goal.misclassified.values(), final.attacked_text]
        elif self.keep_passed_over:
            texts += goal.misclassified.values()
        return [Candidate(text.text, edits_of(text)) for text in texts]

    def followed_score(self, resources: "Resources") -> Score:
        return _score_for(self.attack.search() if self.attack else None, self.score)

    def searches_whole(self, text: str) -> bool:
        # An unread word is cheap, unless a plug-in or the segmenter of Chinese reads the whole text
        # for it.
        is_built_in = self.attack is None
        return is_built_in and len(text) > MAX_ORDINARY_CHARACTERS and not CHINESE.search(text)


@dataclass(frozen=True, kw_only=True)
class _AnyScore(Greedy):
    """A recipe that can follow any score. PWWS cannot: it ranks by probabilities."""

    score: Score | None = None
    # Against a random victim: follow single runs of its deployed rule, as the papers do.
    naive_search: bool = False


class TextFooler(_AnyScore):
    """Swap words for near synonyms with the same part of speech (Jin et al., 2020)."""

    title = "TextFooler"

    def recipe(self, resources: ResourceSet) -> dict[str, Any]:
        return {
            "edits": "neighbours",
            "candidates": 50,
            "stopwords": "textfooler",
            "min_word_cosine": None if resources in ("portable", "multilingual") else 0.5,
            "same_part_of_speech": resources != "multilingual",  # the tagger is for English
            "similarities": (SIMILARITIES[resources]["textfooler"],),
        }


class TextBugger(_AnyScore):
    """Split, misspell or disguise words, or swap them for near synonyms (Li et al., 2019)."""

    title = "TextBugger"
    li2021_code: ClassVar = {"edits": "neighbours", "candidates": 50, "ranking": "unk"}

    def recipe(self, resources: ResourceSet) -> dict[str, Any]:
        floor = SIMILARITIES[resources]["textbugger"]
        return {"edits": "bugs", "candidates": 5, "similarities": (floor,)}


class BERTAttack(_AnyScore):
    """Swap words for what a masked language model predicts in their place (Li et al., 2020)."""

    title = "BERT-Attack"

    def recipe(self, resources: ResourceSet) -> dict[str, Any]:
        return {
            "edits": "bert-attack",
            "ranking": "unk",
            "candidates": 8,
            "max_share_by_position": 0.4,
            "similarities": (SIMILARITIES[resources]["bert-attack"],),
            "max_combinations": 8**5,
        }


class PWWS(Greedy):
    """Swap words for WordNet synonyms, in order of weighted saliency (Ren et al., 2019)."""

    title = "PWWS"
    li2021_code: ClassVar = {"edits": "neighbours", "candidates": 50, "ranking": "fixed-swaps"}

    def recipe(self, resources: ResourceSet) -> dict[str, Any]:
        return {"edits": "wordnet", "ranking": "weighted-saliency"}


class DeepWordBug(_AnyScore):
    """Swap, replace, delete or insert one character in a word (Gao et al., 2018)."""

    title = "DeepWordBug"
    li2021_code: ClassVar = {"edits": "character-draws", "candidates": 50}

    def recipe(self, resources: ResourceSet) -> dict[str, Any]:
        return {"edits": "characters", "ranking": "unk", "max_edit_distance": 30}


@dataclass(frozen=True)
class BAE(_AnyScore):
    """Mask a word and let a language model fill the gap (Garg and Ramakrishnan, 2020)."""

    title = "BAE"
    config_only = ("mode",)

    mode: Literal["replace", "insert"] = "replace"

    def recipe(self, resources: ResourceSet) -> dict[str, Any]:
        return {
            "edits": "bae" if self.mode == "replace" else "insertions",
            "candidates": 50,
            "same_part_of_speech": self.mode == "replace" and resources != "multilingual",
            "similarities": (SIMILARITIES[resources]["bae"],),
        }

    @property
    def variants(self) -> list[str]:
        return ["insert"] * (self.mode == "insert") + super().variants


# As TextAttack 0.3.11 defines them.
GREEDY_ATTACKS: dict[str, type[Greedy]] = {
    "textfooler": TextFooler,
    "textbugger": TextBugger,
    "bert-attack": BERTAttack,
    "pwws": PWWS,
    "deepwordbug": DeepWordBug,
    "bae": BAE,
}


@dataclass(frozen=True)
class Attack:
    """A user's attack. It only proposes: the search, the limits and the checks are ours."""

    # It is no `AttackMethod`, so that nearly every name stays free for the user's own settings.
    adapts: ClassVar[bool] = True
    needs_gradients: ClassVar[bool] = False

    score: Score | None = field(default=None, kw_only=True)
    naive_search: bool = field(default=False, kw_only=True)

    def candidates(self, words: list[str], index: int) -> Iterable[str]:
        """What may stand in place of `words[index]`, best first."""
        raise NotImplementedError

    def search(self) -> Any:
        """A search method of TextAttack, or None for the greedy one that ranks by deletion."""
        return None

    def resolve(self, threat: Threat, resources: ResourceSet) -> Greedy:
        greedy = Greedy(attack=self, score=self.score, naive_search=self.naive_search)
        return greedy.resolve(threat, resources)


@dataclass(frozen=True)
class External(SearchAttack):
    """A recipe class of TextAttack's, or one written for it."""

    search = "textattack"
    needs_scores = True

    recipe: str = resolved("")  # as module:Class
    score: Score | None = field(default=None, kw_only=True)

    def check(self, name: str, targets: Sequence[Target], resources: "Resources") -> None:
        with as_usage_error(f'attack "{name}"', self.recipe):
            self._shared(resources)

    def followed_score(self, resources: "Resources") -> Score:
        return _score_for(self._shared(resources).search_method, self.score)

    def find(self, search: Search) -> list[Candidate]:
        from textsiege.attackers.adapter import constraints
        from textsiege.attackers.adapter.imports import textattack
        from textsiege.attackers.adapter.swaps import Capped

        goal = search.goal
        shared = self._shared(search.resources)
        limits = [
            *constraints.as_textattack_constraints(search.constraint),
            *shared.pre_transformation_constraints,
            *shared.constraints,
        ]
        if self.max_word_share:
            limits.append(constraints.MaxWordShare(self.max_word_share))
        for floor in self.similarities:
            limits.append(constraints.SentenceSimilarity(floor, search.resources.measure(floor)))
        swaps = shared.transformation
        if self.max_candidates:
            swaps = Capped(getattr(swaps, "transformations", [swaps]), self.max_candidates)
        if self.max_word_share or self.similarities or self.scope:
            # Some searches, such as the genetic ones, go past the limits that they are given.
            goal.allows = lambda text: search.is_allowed(Candidate.between(search.original, text))

        attack = textattack.Attack(goal, limits, swaps, copy(shared.search_method))
        final = attack.search_method(search.clean)
        if goal.allows or goal.screen or self.keep_passed_over:
            texts = list(goal.misclassified.values())
        else:
            texts = [final.attacked_text] if goal.is_met(final) else []
        found = [Candidate.between(search.original, text.text) for text in texts]
        last = Candidate.between(search.original, final.attacked_text.text)
        return found + search.fallback_candidate(last)

    def _shared(self, resources: "Resources") -> Any:
        from textsiege.attackers.adapter.external_recipes import build_recipe

        return build_recipe(self.recipe, resources)


def _score_for(search_method: Any, score: Score | None) -> Score:
    """A search that does sums with probabilities follows those in place of log-odds."""
    from textsiege.attackers.adapter.attack import only_compares_scores

    if score is None or (score == "log-odds" and not only_compares_scores(search_method)):
        return "probability"
    return score
