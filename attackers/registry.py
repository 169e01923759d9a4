"""The attacks beyond TextAttack's six, and every built-in kind. It imports no TextAttack."""

import string
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

from .recipes import ATTACKS, DeepWordBug, Recipe, TextFooler
from .settings import Level, ResourceSet, Settings
from .threats import Threat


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
class Typos(Recipe):
    """Accuracy against the rate of random typos. It does not adapt to the victim."""

    title: ClassVar[str] = "Typos"
    adapts: ClassVar[bool] = False
    rates: tuple[float, ...] = (0.1, 0.3, 0.5, 0.7, 0.9)
    seed: int = 0

    def __post_init__(self) -> None:
        rates = self.rates if isinstance(self.rates, tuple) else ()
        if not (
            0 < len(rates) <= 100 and all(type(r) in (int, float) and 0 < r <= 1 for r in rates)
        ):
            raise ValueError("rates must list up to 100 numbers above 0 and at most 1")

    def settings(self, threat: Threat, resources: ResourceSet) -> Settings:
        own = tuple(sorted(set(map(float, self.rates)))), self.seed
        return Settings("characters", "delete", search="typos", typos=own)


@dataclass(frozen=True)
class Transfer(Recipe):
    """Score one defender's adversarial texts on all the others. It does not adapt to them."""

    title: ClassVar[str] = "Transfer"
    adapts: ClassVar[bool] = False
    source: str | None = None  # a defender's name; the first baseline if not given

    def settings(self, threat: Threat, resources: ResourceSet) -> Settings:
        return Settings("own", "delete", search="transfer")  # the plan adds the source's attacks


@dataclass(frozen=True)
class Null(Recipe):
    """Only resubmit the clean text. Against a randomised defender, it shows what luck is worth."""

    title: ClassVar[str] = "Null"
    adapts: ClassVar[bool] = False
    tries: int = field(default=20, metadata={"min": 0})

    def settings(self, threat: Threat, resources: ResourceSet) -> Settings:
        return Settings("own", "delete", self.tries, search="null")


@dataclass(frozen=True)
class Foreign(Recipe):
    """A recipe class of TextAttack's, or one written for it."""

    recipe: str  # module:Class

    def stock(self, resources: ResourceSet) -> Settings:
        return Settings("own", "delete", search="textattack", recipe=self.recipe)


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
        own = tuple((name, recipe.settings(threat, resources)) for name, recipe in stages)
        return Settings("own", "delete", search="cascade", stages=own)


KINDS: dict[str, type[Recipe]] = ATTACKS | {
    "standard": Standard,
    "charmer": Charmer,
    "label-only": LabelOnly,
    "gradient": Gradient,
    "transfer": Transfer,
    "typos": Typos,
    "null": Null,
}
