"""Relation discovery: cluster the sentences of new relations, given labelled ones of known ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean, harmonic_mean
from typing import TYPE_CHECKING, Any, ClassVar, Self

from textsiege.core.examples import Example
from textsiege.core.task import FROM_DATA, Metric, Task
from textsiege.tasks.classification.task import Classification

if TYPE_CHECKING:
    from textsiege.attackers.task_attacks import TaskAttacks
    from textsiege.core.metrics import TaskMetrics
    from textsiege.defenders.task_models import TaskModels
    from textsiege.tasks.data.base import TaskData

HIDDEN = -1  # the label of a new relation's training sentence


@dataclass(frozen=True, kw_only=True)
class Discovery(Classification):
    """A model matches its clusters to the new classes on validation data, and then classifies."""

    kind = "discovery"
    overall: ClassVar[dict[str, Metric]] = {
        "b3_precision": Metric("B³ precision"),
        "b3_recall": Metric("B³ recall"),
        "b3_f1": Metric("B³ F1"),
        "v_measure": Metric("V-measure"),
        "ari": Metric("ARI"),
    }

    mark: bool = True
    known: int | None = field(default=None, metadata={"min": 1})  # the first so many classes are
    new: list[Any] | None = None  # or else: the labels that are not
    new_classes: tuple[int, ...] = field(default=(), metadata=FROM_DATA)

    @cached_property
    def data(self) -> "TaskData":
        from textsiege.tasks.discovery.data import DiscoveryData

        return DiscoveryData(self)

    @cached_property
    def metrics(self) -> "TaskMetrics":
        from textsiege.tasks.discovery.metrics import DiscoveryMetrics

        return DiscoveryMetrics(self)

    @cached_property
    def attacks(self) -> "TaskAttacks":
        from textsiege.tasks.discovery.attacks import DiscoveryAttacks

        return DiscoveryAttacks(self)

    @cached_property
    def models(self) -> "TaskModels":
        from textsiege.tasks.discovery.models import DiscoveryModels

        return DiscoveryModels(self)

    def __post_init__(self) -> None:
        if not (self.mark and self.protect):
            raise ValueError(
                "discovery needs the columns of the spans, as protect, and their markers"
            )
        if (self.known is None) == (self.new is None):
            raise ValueError("give either the number of known classes, or the labels that are new")
        super().__post_init__()

    @property
    def note(self) -> str:
        return (
            "Only new relations are tested. Clean% is accuracy once clusters are matched to them, "
            "one to one, on validation data. Aua% is that accuracy under attack on the sample"
        )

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

    def for_training(self, examples: Sequence[Example]) -> list[Example]:
        return [each._replace(label=HIDDEN) if self.is_tested(each) else each for each in examples]

    def is_tested(self, example: Example) -> bool:
        return example.label in self.new_classes

    def overall_figures(self, answers: Sequence[tuple[int | None, int]]) -> dict[str, float]:
        from sklearn.metrics import adjusted_rand_score, v_measure_score

        clusters = [HIDDEN if answer is None else answer for answer, _ in answers]
        labels = [label for _, label in answers]
        precision, recall = _b_cubed(clusters, labels), _b_cubed(labels, clusters)
        figures = (
            precision, recall, harmonic_mean([precision, recall]),
            v_measure_score(labels, clusters), adjusted_rand_score(labels, clusters),
        )  # fmt: skip
        return {name: 100 * each for name, each in zip(self.overall, figures, strict=True)}


def _b_cubed(groups: list[int], others: list[int]) -> float:
    """The mean share of a row's group that is in its other group too."""
    pairs = list(zip(groups, others, strict=True))
    sizes, shared = Counter(groups), Counter(pairs)
    return fmean(shared[pair] / sizes[pair[0]] for pair in pairs)
