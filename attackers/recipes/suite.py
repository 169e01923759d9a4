"""The standard suite."""

from dataclasses import dataclass
from typing import Literal

from textsiege.attackers.recipes.adaptive import Charmer, LabelOnly
from textsiege.attackers.recipes.base import Recipe
from textsiege.attackers.recipes.greedy import DeepWordBug, TextFooler
from textsiege.attackers.settings import CascadeSettings, ResourceSet, Settings
from textsiege.attackers.threats import Threat

# A version never changes once released. docs/standard-suite.md says how the stages were chosen.
SUITES: dict[int, dict[str, Recipe]] = {
    1: {
        "deepwordbug-margin": DeepWordBug(score="margin"),
        "charmer": Charmer(),
        "label-only-character": LabelOnly("character"),
        "textfooler-margin": TextFooler(score="margin"),
        "label-only-word": LabelOnly("word"),
    }
}


@dataclass(frozen=True)
class Standard(Recipe):
    """A cascade of word and character attacks that scaled, noisy or hidden scores do not stop."""

    version: Literal[1] = 1

    @property
    def title(self) -> str:  # type: ignore[override]
        return f"Standard v{self.version}"

    def settings(self, threat: Threat, resources: ResourceSet) -> Settings:
        stages = SUITES[self.version].items()
        return CascadeSettings(
            tuple((name, recipe.settings(threat, resources)) for name, recipe in stages)
        )
