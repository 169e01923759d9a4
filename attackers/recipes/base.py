"""The base classes of the built-in attacks, and of an attack that a user writes."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from textsiege.attackers.settings import GreedySettings, ResourceSet, Score, Settings
from textsiege.attackers.threats import Threat, followed, limited
from textsiege.core.hashing import as_table


@dataclass(frozen=True)
class Recipe:
    """An attack as a config names it. Its fields are its config keys."""

    title: ClassVar[str]
    adapts: ClassVar[bool] = True  # to the victim's answers
    needs_gradients: ClassVar[bool] = False

    @property
    def variants(self) -> list[str]:
        """Its departures from the published attack, which its column shows."""
        keys = as_table(self)
        values = [keys.get(name) for name in ("mode", "level", "score")]
        shown = [value for value in values if value in ("insert", "character", "margin")]
        return [*shown, "naive search"] if keys.get("naive_search") else shown

    def settings(self, threat: Threat, resources: ResourceSet) -> Settings:
        raise NotImplementedError

    def resolve(self, threat: Threat, resources: ResourceSet) -> Settings:
        return self.settings(threat, resources)


@dataclass(frozen=True)
class GreedyRecipe(Recipe):
    """A recipe that TextAttack's greedy search runs."""

    def stock(self, resources: ResourceSet) -> GreedySettings:
        raise NotImplementedError

    def as_released_by_li(self, stock: GreedySettings) -> GreedySettings:
        return stock

    def settings(self, threat: Threat, resources: ResourceSet) -> GreedySettings:
        settings = self.stock(resources)
        if threat.preset == "li2021-code":
            settings = self.as_released_by_li(settings)
        return limited(settings, threat, resources)


@dataclass(frozen=True)
class Greedy(GreedyRecipe):
    """A greedy recipe that can follow any score. PWWS cannot: it ranks by probabilities."""

    score: Score | None = field(default=None, kw_only=True)
    # Against a random victim: follow single runs of its deployed rule, as the papers do.
    naive_search: bool = field(default=False, kw_only=True)

    def settings(self, threat: Threat, resources: ResourceSet) -> GreedySettings:
        settings = super().settings(threat, resources)
        return replace(settings, score=followed(self.score, threat), naive_search=self.naive_search)


@dataclass(frozen=True)
class Attack(Greedy):
    """A user's attack. It only proposes: the search, the limits and the verdict are ours."""

    def candidates(self, words: list[str], index: int) -> Iterable[str]:
        """What may stand in place of `words[index]`, best first."""
        raise NotImplementedError

    def search(self) -> Any:
        """A search method of TextAttack, or None for the greedy one that ranks by deletion."""
        return None

    def stock(self, resources: ResourceSet) -> GreedySettings:
        return GreedySettings("own", "delete", attack=self)


def checked_candidates(answer: Any, word: str) -> list[str]:
    """A plug-in's candidates as a list of texts, without repeats and without `word` itself."""
    if isinstance(answer, set | frozenset):
        answer = sorted(answer)  # its order differs between processes
    texts = list(answer) if isinstance(answer, Iterable) and not isinstance(answer, str) else None
    if texts is None or not all(isinstance(text, str) for text in texts):
        raise TypeError(f"candidates gave {answer!r:.60}. Give a list of texts, which may be empty")
    return [text for text in dict.fromkeys(texts) if text != word]
