"""The attacks that adapt to the victim by another search than the greedy one."""

import string
from dataclasses import dataclass, field, replace
from typing import ClassVar

from textsiege.attackers.recipes.base import Recipe
from textsiege.attackers.recipes.greedy import DeepWordBug, TextFooler
from textsiege.attackers.settings import (
    CharmerSettings,
    DisguiseSettings,
    ExternalSettings,
    GradientSettings,
    LabelOnlySettings,
    Level,
    NameSwapSettings,
    ResourceSet,
    Score,
    Settings,
)
from textsiege.attackers.threats import Threat, followed, limited
from textsiege.core.disguises import TRICKS, Trick
from textsiege.core.task import FROM_DATA


@dataclass(frozen=True)
class LabelOnly(Recipe):
    """Learn from the labels alone which edits matter, for a victim whose scores are no use."""

    title: ClassVar[str] = "Label-only"
    level: Level = "word"

    def settings(self, threat: Threat, resources: ResourceSet) -> Settings:
        if self.level == "word":
            swaps = TextFooler().stock(resources)
        else:
            swaps = replace(DeepWordBug().stock(resources), edits="character-draws", candidates=50)
        return limited(LabelOnlySettings(**vars(swaps)), threat, resources)


@dataclass(frozen=True)
class Gradient(Recipe):
    """Rank TextFooler's swaps by the model's gradient, and query only the best."""

    title: ClassVar[str] = "Gradient"
    needs_gradients: ClassVar[bool] = True

    def settings(self, threat: Threat, resources: ResourceSet) -> Settings:
        swaps = TextFooler().stock(resources)
        return limited(GradientSettings(**vars(swaps)), threat, resources)


@dataclass(frozen=True)
class Charmer(Recipe):
    """Change one character at a time, where a space hurts most (Abad Rocamora et al., 2024)."""

    title: ClassVar[str] = "Charmer"
    steps: int = field(default=10, metadata={"min": 1})
    positions: int = field(default=20, metadata={"min": 1})
    alphabet: str = string.ascii_lowercase + string.digits + " !\"&'(),-.:;?"

    def settings(self, threat: Threat, resources: ResourceSet) -> Settings:
        return limited(
            CharmerSettings(self.steps, self.positions, self.alphabet), threat, resources
        )


@dataclass(frozen=True)
class Disguise(Recipe):
    """Hide words by tricks that a reader sees through, such as look-alike letters."""

    title: ClassVar[str] = "Disguise"
    tricks: tuple[Trick, ...] = TRICKS

    def __post_init__(self) -> None:
        listed = self.tricks if isinstance(self.tricks, tuple) else ()
        if not listed or any(str(trick).lower() not in TRICKS for trick in listed):
            raise ValueError(f"tricks must list one or more of {', '.join(TRICKS)}")

    @property
    def variants(self) -> list[str]:
        return [] if self._chosen == TRICKS else list(self._chosen)

    @property
    def _chosen(self) -> tuple[Trick, ...]:
        return tuple(trick for trick in TRICKS if trick in map(str.lower, self.tricks))

    def settings(self, threat: Threat, resources: ResourceSet) -> Settings:
        return replace(limited(DisguiseSettings(self._chosen), threat, resources), similarities=())


@dataclass(frozen=True)
class NameSwap(Recipe):
    """Replace each protected span by the worst name that its label has in the same role."""

    title: ClassVar[str] = "Name swap"

    names: int = field(default=50, metadata={"min": 1})

    def settings(self, threat: Threat, resources: ResourceSet) -> Settings:
        return NameSwapSettings(max_candidates=self.names, scope="spans")


@dataclass(frozen=True)
class External(Recipe):
    """A recipe class of TextAttack's, or one written for it."""

    recipe: str = field(default="", metadata=FROM_DATA)  # module:Class
    score: Score | None = None

    def settings(self, threat: Threat, resources: ResourceSet) -> Settings:
        return limited(
            ExternalSettings(self.recipe, score=followed(self.score, threat)), threat, resources
        )
