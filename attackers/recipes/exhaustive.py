"""The exact attack."""

from dataclasses import dataclass, field
from typing import ClassVar, get_args

from textsiege.attackers.recipes.adaptive import Charmer
from textsiege.attackers.recipes.base import Recipe
from textsiege.attackers.settings import ExhaustiveSettings, Level, Operation, ResourceSet
from textsiege.attackers.threats import Threat

OPERATIONS = get_args(Operation)
DEFAULT_CANDIDATES = 50


@dataclass(frozen=True)
class Exhaustive(Recipe):
    """Try every text within `radius` changed words or characters, so that a failure is exact."""

    title: ClassVar[str] = "Exhaustive"
    level: Level = "word"
    radius: int = field(default=1, metadata={"min": 1, "max": 1_000})
    max_candidates: int | None = field(default=None, metadata={"min": 1})  # unset: the threat's
    operations: tuple[Operation, ...] = OPERATIONS
    alphabet: str = Charmer.alphabet
    max_texts: int = field(default=50_000_000, metadata={"min": 1})  # for one model's sample

    def __post_init__(self) -> None:
        listed = self.operations if isinstance(self.operations, tuple) else ()
        if not listed or any(operation not in OPERATIONS for operation in listed):
            raise ValueError(f"operations must list one or more of {', '.join(OPERATIONS)}")
        of_characters = (self.operations, self.alphabet) != (OPERATIONS, Charmer.alphabet)
        if self.level == "word" and of_characters:
            raise ValueError('operations and alphabet need level = "character"')
        if self.level == "character" and self.max_candidates:
            raise ValueError('max_candidates needs level = "word"')

    @property
    def variants(self) -> list[str]:
        shown = [f"{self.radius} {self.level}{'s' if self.radius > 1 else ''}"]
        return shown if set(self.operations) == set(OPERATIONS) else [*shown, *self.operations]

    def settings(self, threat: Threat, resources: ResourceSet) -> ExhaustiveSettings:
        if self.level == "word":
            count = self.max_candidates or threat.max_candidates or DEFAULT_CANDIDATES
            return ExhaustiveSettings("neighbours", self.radius, max_candidates=count)
        operations = tuple(operation for operation in OPERATIONS if operation in self.operations)
        alphabet = "" if operations == ("delete",) else "".join(sorted(set(self.alphabet)))
        return ExhaustiveSettings("characters", self.radius, operations, alphabet)
