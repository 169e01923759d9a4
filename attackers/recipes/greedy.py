"""The six greedy recipes, as TextAttack 0.3.11 defines them."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal

from textsiege.attackers.recipes.base import Greedy, GreedyRecipe, Recipe
from textsiege.attackers.settings import GreedySettings, ResourceSet
from textsiege.attackers.threats import SIMILARITIES


@dataclass(frozen=True)
class TextFooler(Greedy):
    """Swap words for near synonyms with the same part of speech (Jin et al., 2020)."""

    title: ClassVar[str] = "TextFooler"

    def stock(self, resources: ResourceSet) -> GreedySettings:
        return GreedySettings(
            "neighbours",
            "delete",
            candidates=50,
            stopwords="textfooler",
            min_word_cosine=0.5 if resources == "reference" else None,  # needs word vectors
            same_part_of_speech=True,
            similarities=(SIMILARITIES[resources]["textfooler"],),
        )


@dataclass(frozen=True)
class TextBugger(Greedy):
    """Split, misspell or disguise words, or swap them for near synonyms (Li et al., 2019)."""

    title: ClassVar[str] = "TextBugger"

    def stock(self, resources: ResourceSet) -> GreedySettings:
        floor = SIMILARITIES[resources]["textbugger"]
        return GreedySettings("bugs", "delete", candidates=5, similarities=(floor,))

    def as_released_by_li(self, stock: GreedySettings) -> GreedySettings:
        return replace(stock, edits="neighbours", candidates=50, ranking="unk")


@dataclass(frozen=True)
class BERTAttack(Greedy):
    """Swap words for what a masked language model predicts in their place (Li et al., 2020)."""

    title: ClassVar[str] = "BERT-Attack"

    def stock(self, resources: ResourceSet) -> GreedySettings:
        return GreedySettings(
            "bert-attack",
            "unk",
            candidates=8,
            max_share_by_position=0.4,
            similarities=(SIMILARITIES[resources]["bert-attack"],),
            max_combinations=8**5,
        )


@dataclass(frozen=True)
class PWWS(GreedyRecipe):
    """Swap words for WordNet synonyms, in order of weighted saliency (Ren et al., 2019)."""

    title: ClassVar[str] = "PWWS"

    def stock(self, resources: ResourceSet) -> GreedySettings:
        return GreedySettings("wordnet", "weighted-saliency")

    def as_released_by_li(self, stock: GreedySettings) -> GreedySettings:
        return replace(stock, edits="neighbours", candidates=50)


@dataclass(frozen=True)
class DeepWordBug(Greedy):
    """Swap, replace, delete or insert one character in a word (Gao et al., 2018)."""

    title: ClassVar[str] = "DeepWordBug"

    def stock(self, resources: ResourceSet) -> GreedySettings:
        return GreedySettings("characters", "unk", max_edit_distance=30)

    def as_released_by_li(self, stock: GreedySettings) -> GreedySettings:
        return replace(stock, edits="character-draws", candidates=50)


@dataclass(frozen=True)
class BAE(Greedy):
    """Mask a word and let a language model fill the gap (Garg and Ramakrishnan, 2020)."""

    title: ClassVar[str] = "BAE"
    mode: Literal["replace", "insert"] = "replace"

    def stock(self, resources: ResourceSet) -> GreedySettings:
        floor = SIMILARITIES[resources]["bae"]
        if self.mode == "insert":
            return GreedySettings("insertions", "delete", candidates=50, similarities=(floor,))
        return GreedySettings(
            "bae", "delete", candidates=50, same_part_of_speech=True, similarities=(floor,)
        )


GREEDY_ATTACKS: dict[str, type[Recipe]] = {
    "textfooler": TextFooler,
    "textbugger": TextBugger,
    "bert-attack": BERTAttack,
    "pwws": PWWS,
    "deepwordbug": DeepWordBug,
    "bae": BAE,
}
