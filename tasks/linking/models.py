"""The linkers. Each trained model has a network of its own, so there is no baseline."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from textsiege.core.errors import UsageError
from textsiege.defenders.base import (
    Baseline,
    CustomNetworkDefender,
    Defender,
    LabelledTexts,
    NonNeuralDefender,
    OwnSchedule,
    Training,
)
from textsiege.defenders.composition import is_built_in
from textsiege.defenders.methods.adversarial_training import FGM, Ascent
from textsiege.defenders.methods.stabilizer import Stabilizer
from textsiege.defenders.task_models import TaskModels
from textsiege.tasks.linking.candidates import KNOWLEDGE_FILE, CandidateGenerator
from textsiege.tasks.linking.task import Linking

if TYPE_CHECKING:
    from textsiege.victims.transformer.classifier import Classifier


@dataclass(frozen=True)
class Linker(CustomNetworkDefender):
    task = "linking"
    of_acronyms: ClassVar[bool | None] = None  # None if it takes both kinds of candidates


@dataclass(frozen=True)
class _ByRule(Linker, NonNeuralDefender):
    needs_labels = False
    rule: ClassVar[str]

    def untrained(self, training: Training, task: Linking, examples: LabelledTexts) -> Classifier:
        from textsiege.tasks.linking.rankers import RuleLinker

        settings = {"classes": list(task.classes), "rule": self.rule}
        return RuleLinker(settings, _generator(task, examples))


@dataclass(frozen=True)
class Trigram(_ByRule):
    """Link a mention to the name whose character trigrams are most like its own."""

    rule = "trigram"
    network = "TF-IDF of trigrams"
    of_acronyms = False


@dataclass(frozen=True)
class Popularity(_ByRule):
    """A control that reads no sentence: an acronym's commonest long form in training."""

    rule = "popularity"
    network = "counts of long forms"
    caveat = "control"
    of_acronyms = True
    needs_labels = True


@dataclass(frozen=True)
class BM25(_ByRule):
    """Choose the long form that shares the rarest words with the acronym's sentence."""

    rule = "bm25"
    network = "BM25"
    of_acronyms = True


@dataclass(frozen=True)
class Light(Linker, OwnSchedule):
    """Align a mention's words with a name's, in a small network (Chen et al., 2021)."""

    of_acronyms = False

    exact_wins: bool = True  # a name that equals the mention leaves no other candidate
    prior: bool = False
    context: bool = False
    coherence: bool = False

    def untrained(self, training: Training, task: Linking, examples: LabelledTexts) -> Classifier:
        from textsiege.tasks.linking.light_linker import LightLinker
        from textsiege.victims.transformer.custom_network import load_bare_backbone
        from textsiege.victims.transformer.loading import TRAINABLE_TYPES

        extras = [each for each in ("prior", "context", "coherence") if getattr(self, each)]
        settings = {"classes": list(task.classes), "margin": 0.1, "negatives": 1}
        settings |= {"exact_wins": self.exact_wins, "extras": extras}
        backbone = load_bare_backbone(Path(training.backbone), TRAINABLE_TYPES, 1)
        return LightLinker.for_data(settings, _generator(task, examples), examples.texts, *backbone)


@dataclass(frozen=True)
class CrossEncoder(Linker):
    """A transformer that reads the mention or sentence beside each candidate's name."""

    joins = True

    exact_wins: bool = True

    def untrained(self, training: Training, task: Linking, examples: LabelledTexts) -> Classifier:
        settings = {"margin": 0.1, "negatives": 1, "name_first": False}
        return _ranker(settings | {"exact_wins": self.exact_wins}, training, task, examples)


@dataclass(frozen=True)
class AcroBERT(Linker):
    """AcroBERT's objective: does the sentence follow the long form? (Chen et al., 2023)."""

    joins = True
    of_acronyms = True
    note = "is AcroBERT's objective on this training split, without its 160 million sentences"

    def untrained(self, training: Training, task: Linking, examples: LabelledTexts) -> Classifier:
        settings = {"margin": 0.2, "negatives": 2, "name_first": True}
        ranker = _ranker(settings, training, task, examples)
        ranker.load_next_sentence_head(Path(training.backbone))
        return ranker


def _generator(task: Linking, examples: LabelledTexts) -> CandidateGenerator:
    assert task.knowledge is not None
    return CandidateGenerator.for_data(task.knowledge, *examples)


def _ranker(settings: Any, training: Training, task: Linking, examples: LabelledTexts) -> Any:
    from textsiege.tasks.linking.rankers import TransformerRanker
    from textsiege.victims.transformer.loading import from_backbone

    sizes = training.max_length, training.layers
    ranker = from_backbone(
        Path(training.backbone), task.classes, *sizes, TransformerRanker, settings
    )
    ranker.generator = _generator(task, examples)
    return ranker


class LinkingModels(TaskModels[Linking]):
    defenders: ClassVar = {
        "trigram": Trigram,
        "light-linker": Light,
        "cross-encoder": CrossEncoder,
        "popularity": Popularity,
        "bm25": BM25,
        "acrobert": AcroBERT,
    }
    has_baseline = False

    def networks(self) -> tuple[type[Classifier], ...]:
        from textsiege.tasks.linking.light_linker import LightLinker
        from textsiege.tasks.linking.rankers import RuleLinker, TransformerRanker

        return TransformerRanker, LightLinker, RuleLinker

    def head(self) -> tuple[type[Classifier], Any]:
        """A plain one, from which a mimic takes the backbone's table and tokenizer."""
        from textsiege.victims.transformer.classifier import Classifier

        return Classifier, None

    def incompatibility(self, part: Any, has_pair: bool = False) -> str | None:
        task = self.task
        if isinstance(part, Light) and part.context and not has_pair:
            return "it reads a context. Name its column as data.text_pair"
        if isinstance(part, Linker) and task.knowledge:
            if part.of_acronyms not in (None, task.knowledge.of_acronyms):
                wanted = "a dictionary of acronyms" if part.of_acronyms else "ids and their names"
                return f"it needs {wanted} as task.candidates"
            if isinstance(part, Light) and part.coherence and not (task.vectors and task.document):
                return "coherence needs task.vectors and task.document"
        if reason := super().incompatibility(part, has_pair):
            return reason
        works = isinstance(part, Baseline | Linker | Ascent | FGM)  # LOVE is a `Baseline`
        if (
            isinstance(part, Defender)
            and is_built_in(part)
            and (isinstance(part, Stabilizer) or not works)
        ):
            return 'use "cross-encoder", with a method that perturbs embeddings or LOVE'
        return None

    def check_checkpoint(self, name: str, folder: Path) -> None:
        """A stored linker lists its candidates from its own copy of the entries."""
        for path in folder.rglob(KNOWLEDGE_FILE):
            if CandidateGenerator.load(path.parent).knowledge != self.task.knowledge:
                raise UsageError(
                    f'"{name}" was made with other entries than those of task.candidates. Give its '
                    "own, or train it again.",
                    "linker-has-other-entries",
                )
