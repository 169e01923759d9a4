"""The attacks that adapt to the victim by another search than the greedy one."""

import string
from dataclasses import dataclass, field, replace
from typing import ClassVar

from textsiege.attackers.settings import Level, ResourceSet, Settings

from .base import Recipe
from .greedy import DeepWordBug, TextFooler


@dataclass(frozen=True)
class LabelOnly(Recipe):
    """Learn from the labels alone which edits matter, for a victim whose scores are no use."""

    title: ClassVar[str] = "Label-only"
    level: Level = "word"

    def stock(self, resources: ResourceSet) -> Settings:
        if self.level == "word":
            return replace(TextFooler().stock(resources), search="labels")
        return replace(
            DeepWordBug().stock(resources), edits="character-draws", candidates=50, search="labels"
        )


@dataclass(frozen=True)
class Gradient(Recipe):
    """Rank TextFooler's swaps by the model's gradient, and query only the best."""

    title: ClassVar[str] = "Gradient"

    def stock(self, resources: ResourceSet) -> Settings:
        return replace(TextFooler().stock(resources), search="gradient")


@dataclass(frozen=True)
class Charmer(Recipe):
    """Change one character at a time, where a space hurts most (Abad Rocamora et al., 2024)."""

    title: ClassVar[str] = "Charmer"
    steps: int = field(default=10, metadata={"min": 1})
    positions: int = field(default=20, metadata={"min": 1})
    alphabet: str = string.ascii_lowercase + string.digits + " !\"&'(),-.:;?"

    def stock(self, resources: ResourceSet) -> Settings:
        own = self.steps, self.positions, self.alphabet
        return Settings("characters", "delete", search="charmer", charmer=own)


@dataclass(frozen=True)
class External(Recipe):
    """A recipe class of TextAttack's, or one written for it."""

    recipe: str  # module:Class

    def stock(self, resources: ResourceSet) -> Settings:
        return Settings("own", "delete", search="textattack", recipe=self.recipe)
