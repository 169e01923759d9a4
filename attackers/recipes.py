"""The six recipes as TextAttack 0.3.11 defines them, and a user's. It imports no TextAttack."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

from .settings import LATER, ResourceSet, Score, Settings
from .threats import SIMILARITIES, Threat, limited


@dataclass(frozen=True)
class Recipe:
    title: ClassVar[str]
    adapts: ClassVar[bool] = True  # to the victim's answers

    def stock(self, resources: ResourceSet) -> Settings:
        raise NotImplementedError

    def as_released_by_li(self, stock: Settings) -> Settings:
        return stock

    def settings(self, threat: Threat, resources: ResourceSet) -> Settings:
        settings = self.stock(resources)
        if threat.preset == "li2021-code":
            settings = self.as_released_by_li(settings)
        return limited(settings, threat, resources)


@dataclass(frozen=True)
class Greedy(Recipe):
    """A recipe that can follow either score. PWWS cannot: its ranking assumes probabilities."""

    score: Score = field(default="probability", kw_only=True)
    # Against a random victim: follow single runs of its deployed rule, as the papers do.
    naive_search: bool = field(default=False, kw_only=True, metadata=LATER)

    def settings(self, threat: Threat, resources: ResourceSet) -> Settings:
        settings = super().settings(threat, resources)
        return replace(settings, score=self.score, naive_search=self.naive_search)


@dataclass(frozen=True)
class Attack(Greedy):
    """A user's attack. It only proposes: the search, the limits and the verdict are ours."""

    def candidates(self, words: list[str], index: int) -> Iterable[str]:
        """What may stand in place of `words[index]`, best first."""
        raise NotImplementedError

    def search(self) -> Any:
        """A search method of TextAttack, or None for the greedy one that ranks by deletion."""
        return None

    def stock(self, resources: ResourceSet) -> Settings:
        return Settings("own", "delete", attack=self)


def checked_candidates(answer: Any, word: str) -> list[str]:
    if isinstance(answer, set | frozenset):
        answer = sorted(answer)  # its order differs between processes
    found = list(answer) if isinstance(answer, Iterable) and not isinstance(answer, str) else None
    if found is None or not all(isinstance(each, str) for each in found):
        raise TypeError(f"candidates gave {answer!r:.60}. Give a list of texts, which may be empty")
    return [each for each in dict.fromkeys(found) if each != word]


@dataclass(frozen=True)
class TextFooler(Greedy):
    """Swap words for near synonyms with the same part of speech (Jin et al., 2020)."""

    title: ClassVar[str] = "TextFooler"

    def stock(self, resources: ResourceSet) -> Settings:
        return Settings(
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

    def stock(self, resources: ResourceSet) -> Settings:
        floor = SIMILARITIES[resources]["textbugger"]
        return Settings("bugs", "delete", candidates=5, similarities=(floor,))

    def as_released_by_li(self, stock: Settings) -> Settings:
        return replace(stock, edits="neighbours", candidates=50, ranking="unk")


@dataclass(frozen=True)
class BERTAttack(Greedy):
    """Swap words for what a masked language model predicts in their place (Li et al., 2020)."""

    title: ClassVar[str] = "BERT-Attack"

    def stock(self, resources: ResourceSet) -> Settings:
        return Settings(
            "bert-attack",
            "unk",
            candidates=8,
            max_share_by_position=0.4,
            similarities=(SIMILARITIES[resources]["bert-attack"],),
            max_combinations=8**5,
        )


@dataclass(frozen=True)
class PWWS(Recipe):
    """Swap words for WordNet synonyms, in order of weighted saliency (Ren et al., 2019)."""

    title: ClassVar[str] = "PWWS"

    def stock(self, resources: ResourceSet) -> Settings:
        return Settings("wordnet", "weighted-saliency")

    def as_released_by_li(self, stock: Settings) -> Settings:
        return replace(stock, edits="neighbours", candidates=50)


@dataclass(frozen=True)
class DeepWordBug(Greedy):
    """Swap, replace, delete or insert one character in a word (Gao et al., 2018)."""

    title: ClassVar[str] = "DeepWordBug"

    def stock(self, resources: ResourceSet) -> Settings:
        return Settings("characters", "unk", max_edit_distance=30)

    def as_released_by_li(self, stock: Settings) -> Settings:
        return replace(stock, edits="character-draws", candidates=50)


@dataclass(frozen=True)
class BAE(Greedy):
    """Mask a word and let a language model fill the gap (Garg and Ramakrishnan, 2020)."""

    title: ClassVar[str] = "BAE"
    mode: Literal["replace", "insert"] = "replace"

    def stock(self, resources: ResourceSet) -> Settings:
        floor = SIMILARITIES[resources]["bae"]
        if self.mode == "insert":
            return Settings("insertions", "delete", candidates=50, similarities=(floor,))
        return Settings(
            "bae", "delete", candidates=50, same_part_of_speech=True, similarities=(floor,)
        )


ATTACKS: dict[str, type[Recipe]] = {
    "textfooler": TextFooler,
    "textbugger": TextBugger,
    "bert-attack": BERTAttack,
    "pwws": PWWS,
    "deepwordbug": DeepWordBug,
    "bae": BAE,
}
