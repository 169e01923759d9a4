"""Relation discovery: cluster the sentences of new relations, given labelled ones of known ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from textsiege.core.task import DERIVED, Task, part
from textsiege.tasks.classification.task import Classification

HIDDEN = -1  # the label of a new relation's training sentence


@dataclass(frozen=True, kw_only=True)
class Discovery(Classification):
    """A model matches its clusters to the new classes on validation data, and then classifies."""

    kind = "discovery"
    data = part("textsiege.tasks.discovery.data:DiscoveryData")
    metrics = part("textsiege.tasks.discovery.metrics:DiscoveryMetrics")
    models = part("textsiege.tasks.discovery.models:DiscoveryModels")

    mark: bool = True
    known: int | None = field(default=None, metadata={"min": 1})  # the first so many classes are
    new: list[Any] | None = None  # or else: the labels that are not
    new_classes: tuple[int, ...] = field(default=(), metadata=DERIVED)

    def __post_init__(self) -> None:
        if not (self.mark and self.protect):
            raise ValueError(
                "discovery needs the columns of the spans, as protect, and their markers"
            )
        if (self.known is None) == (self.new is None):
            raise ValueError("give either the number of known classes, or the labels that are new")
        super().__post_init__()

    @property
    def in_training(self) -> Task:
        return self

    def with_classes(self, names: Sequence[str], written: Sequence[str]) -> Self:
        numbers = {label.casefold(): n for side in (names, written) for n, label in enumerate(side)}
        wanted = [str(label).casefold() for label in self.new or ()]
        if absent := [label for label in wanted if label not in numbers]:
            raise ValueError(f'task.new has "{absent[0]}", which is none of the data\'s labels.')
        new = sorted({numbers[label] for label in wanted}) or range(self.known or 0, len(names))
        if not 1 < len(new) < len(names):
            raise ValueError(
                f"of the data's {len(names)} classes, {len(new)} would be new. Discovery needs two "
                "new ones, and a known one: change task.known or task.new."
            )
        return replace(self, classes=tuple(names), new_classes=tuple(new))
