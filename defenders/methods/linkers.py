"""The defenders of the linking task."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from textsiege.defenders.base import Fitted, Labelled, OwnNetwork, OwnPace, Training
from textsiege.tasks.linking.task import Linking

if TYPE_CHECKING:
    from textsiege.core.task import Task
    from textsiege.defenders.model.linkers.candidates import Generator
    from textsiege.victims.transformer.classifier import Classifier

EXTRAS = ("prior", "context", "coherence")


@dataclass(frozen=True)
class Linker(OwnNetwork):
    task: ClassVar[str] = "linking"
    of_acronyms: ClassVar[bool | None] = None  # None if it takes both kinds of candidates

    def generator(self, task: Task, examples: Labelled) -> Generator:
        from textsiege.defenders.model.linkers.candidates import Generator

        assert isinstance(task, Linking) and task.knowledge
        return Generator.for_data(task.knowledge, *examples)


@dataclass(frozen=True)
class _Plain(Linker, Fitted):
    rule: ClassVar[str]
    needs_labels: ClassVar[bool] = False

    def untrained(self, training: Training, task: Task, examples: Labelled) -> Classifier:
        from textsiege.defenders.model.linkers.plain import PlainLinker

        return PlainLinker(
            {"classes": list(task.classes), "rule": self.rule}, self.generator(task, examples)
        )


@dataclass(frozen=True)
class Trigram(_Plain):
    """Link a mention to the name whose character trigrams are most like its own."""

    rule: ClassVar[str] = "trigram"
    network: ClassVar[str] = "TF-IDF of trigrams"
    of_acronyms: ClassVar[bool] = False


@dataclass(frozen=True)
class Popularity(_Plain):
    """A control that reads no sentence: an acronym's commonest long form in training."""

    rule: ClassVar[str] = "popularity"
    network: ClassVar[str] = "counts of long forms"
    caveat: ClassVar[str] = "control"
    of_acronyms: ClassVar[bool] = True
    needs_labels: ClassVar[bool] = True


@dataclass(frozen=True)
class BM25(_Plain):
    """Choose the long form that shares the rarest words with the acronym's sentence."""

    rule: ClassVar[str] = "bm25"
    network: ClassVar[str] = "BM25"
    of_acronyms: ClassVar[bool] = True


@dataclass(frozen=True)
class Light(Linker, OwnPace):
    """Align a mention's words with a name's, in a small network (Chen et al., 2021)."""

    of_acronyms: ClassVar[bool] = False

    exact_wins: bool = True  # a name that equals the mention leaves no other candidate
    prior: bool = False
    context: bool = False
    coherence: bool = False

    def untrained(self, training: Training, task: Task, examples: Labelled) -> Classifier:
        from textsiege.defenders.model.linkers.light import LightLinker
        from textsiege.victims.transformer.custom_network import bare_backbone
        from textsiege.victims.transformer.loading import TRAINABLE_TYPES

        settings = {"classes": list(task.classes), "margin": 0.1, "negatives": 1}
        settings |= {
            "exact_wins": self.exact_wins,
            "extras": [each for each in EXTRAS if getattr(self, each)],
        }
        backbone = bare_backbone(Path(training.backbone), TRAINABLE_TYPES, 1)
        return LightLinker.for_data(
            settings, self.generator(task, examples), examples.texts, *backbone
        )


@dataclass(frozen=True)
class _Transformer(Linker):
    joins: ClassVar[bool] = True

    def ranker(
        self, settings: dict[str, Any], training: Training, task: Task, examples: Labelled
    ) -> Any:
        from textsiege.defenders.model_io import from_backbone

        reading = task.classes, training.max_length, training.layers
        ranker: Any = from_backbone(Path(training.backbone), *reading, ranker=settings)
        ranker.generator = self.generator(task, examples)
        return ranker


@dataclass(frozen=True)
class CrossEncoder(_Transformer):
    """A transformer that reads the mention or sentence beside each candidate's name."""

    exact_wins: bool = True

    def untrained(self, training: Training, task: Task, examples: Labelled) -> Classifier:
        settings = {
            "margin": 0.1,
            "negatives": 1,
            "name_first": False,
            "exact_wins": self.exact_wins,
        }
        return self.ranker(settings, training, task, examples)


@dataclass(frozen=True)
class AcroBERT(_Transformer):
    """AcroBERT's objective: does the sentence follow the long form? (Chen et al., 2023)."""

    of_acronyms: ClassVar[bool] = True
    note: ClassVar[str] = (
        "is AcroBERT's objective on this training split, without its 160 million sentences"
    )

    def untrained(self, training: Training, task: Task, examples: Labelled) -> Classifier:
        ranker = self.ranker(
            {"margin": 0.2, "negatives": 2, "name_first": True}, training, task, examples
        )
        ranker.take_next_sentence_head(Path(training.backbone))
        return ranker
