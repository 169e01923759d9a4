"""The attacks whose texts do not depend on the victim's answers."""

from dataclasses import dataclass, field
from typing import ClassVar

from textsiege.attackers.recipes.base import Recipe
from textsiege.attackers.settings import (
    NullSettings,
    ResourceSet,
    Settings,
    TransferSettings,
    TyposSettings,
)
from textsiege.attackers.threats import Threat


@dataclass(frozen=True)
class Typos(Recipe):
    """Accuracy against the rate of random typos. It does not adapt to the victim."""

    title: ClassVar[str] = "Typos"
    adapts: ClassVar[bool] = False
    rates: tuple[float, ...] = (0.1, 0.3, 0.5, 0.7, 0.9)
    seed: int = 0

    def __post_init__(self) -> None:
        rates = self.rates if isinstance(self.rates, tuple) else ()
        in_range = all(type(rate) in (int, float) and 0 < rate <= 1 for rate in rates)
        if not (0 < len(rates) <= 100 and in_range):
            raise ValueError("rates must list up to 100 numbers above 0 and at most 1")

    def settings(self, threat: Threat, resources: ResourceSet) -> Settings:
        return TyposSettings(tuple(sorted(set(map(float, self.rates)))), self.seed)


@dataclass(frozen=True)
class Transfer(Recipe):
    """Score one defender's adversarial texts on all the others. It does not adapt to them."""

    title: ClassVar[str] = "Transfer"
    adapts: ClassVar[bool] = False
    source: str | None = None  # a defender's name; the first baseline if not given

    def settings(self, threat: Threat, resources: ResourceSet) -> Settings:
        return TransferSettings()  # the plan adds the source's attacks


@dataclass(frozen=True)
class Null(Recipe):
    """Only resubmit the clean text. Against a randomised defender, it shows what luck is worth."""

    title: ClassVar[str] = "Null"
    adapts: ClassVar[bool] = False
    tries: int = field(default=20, metadata={"min": 0})

    def settings(self, threat: Threat, resources: ResourceSet) -> Settings:
        return NullSettings(self.tries)
