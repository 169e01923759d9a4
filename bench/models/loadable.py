"""A model as the way to load it, which is all that a worker is sent."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from textsiege.bench.data.dataset import Dataset
from textsiege.bench.models.deployed import RECHECKED, LanguageModel, ServedModel
from textsiege.bench.models.drift import Drift, DriftCheck, Success, evenly
from textsiege.bench.models.folders import Stamp, model_files, stamp_of
from textsiege.bench.plugins.loading import Plugin
from textsiege.core.task import Task
from textsiege.core.text import Text
from textsiege.core.victim import Victim
from textsiege.defenders.base import Defender
from textsiege.defenders.composition import victim_of
from textsiege.defenders.model import io
from textsiege.defenders.model.classifier import Classifier
from textsiege.defenders.model.heads import SEQUENCE, Head
from textsiege.tasks.tagging.task import Tagging
from textsiege.victims.answer_store import AnswerStore
from textsiege.victims.answers import plain_answers
from textsiege.victims.external import Function
from textsiege.victims.function import FunctionVictim
from textsiege.victims.linking_function import LinkingFunction
from textsiege.victims.score_reader import ScoreReader
from textsiege.victims.tagging_function import TaggingFunction

MOST_CANARIES = 100
CHANGED = "its files changed during the run. Run again"
OTHER_ON_IMPORT = (
    "it gives other scores each time that it is imported. Load a stored model in its file, or seed "
    "its training"
)


class StoredModel(NamedTuple):
    folder: Path
    max_length: int | None = None
    columns: list[int] | None = None
    stamp: Stamp = ()  # of a folder that others may write to
    head: Head = SEQUENCE
    builder: Defender | None = None  # the plug-in whose layers it has
    base: Path | None = None  # if `folder` holds an adapter

    def load(self, device: str) -> Classifier:
        build = self.builder.build if self.builder else None
        classifier = io.load(self.folder, self.max_length, self.head, build, self.base)
        self.check_unchanged()
        classifier.columns = self.columns
        return classifier.to(device)

    def check_unchanged(self) -> None:
        if self.stamp and stamp_of(*self._folders) != self.stamp:
            raise io.ModelError(CHANGED)

    @property
    def weight_bytes(self) -> int:
        weights = (file for each in self._folders for file in model_files(each, ["*.safetensors"]))
        return sum(file.stat().st_size for file in weights)

    @property
    def _folders(self) -> list[Path]:
        return [self.folder, self.base] if self.base else [self.folder]


@dataclass(frozen=True)
class DefendedModel:
    stored: StoredModel
    defender: Defender
    probes: Sequence[Text]

    def load(self, device: str) -> Victim:
        return victim_of(self.defender, self.stored.load(device), self.probes)

    @property
    def weight_bytes(self) -> int:
        return self.stored.weight_bytes


@dataclass(frozen=True)
class FunctionModel:
    source: Plugin | Function  # one that is only in memory cannot go to a worker
    task: Task
    probes: Sequence[Text]
    reader: ScoreReader | None = None  # None if it tags or links
    reading: str = ""
    observed: dict[Text, Any] = field(default_factory=dict)  # on the probes, unless it is random
    answers: Path | None = None  # the file that its results go by, with its canaries
    weight_bytes = 0

    @property
    def function(self) -> Function:
        return Function.of(self.source.found) if isinstance(self.source, Plugin) else self.source

    def load(self, device: str) -> Victim:
        victim = self._victim()
        if self.observed and DriftCheck.of(victim, self.task).drift(self.observed) == "changed":
            raise io.ModelError(OTHER_ON_IMPORT)
        return victim

    def drift(self, dataset: Dataset, successes: Sequence[Success] = ()) -> Drift:
        """Ask again about its canaries, and about stored successes."""
        stored = AnswerStore(self.answers).spread(MOST_CANARIES) if self.answers else {}
        return DriftCheck.of(self._victim(), self.task).drift(stored, evenly(successes, RECHECKED))

    def _victim(self) -> Victim:
        function, reader = self.function, self.reader
        if reader is None and function.behind:
            return function.behind
        if reader is None:
            kind = TaggingFunction if isinstance(self.task, Tagging) else LinkingFunction
            return kind(function.call, self.probes, self.task)

        def logits(texts: list[Text]) -> Any:
            if function.behind:
                return function.call(texts)
            return list(map(reader.logits, plain_answers(function.call(list(texts)), len(texts))))

        victim = FunctionVictim(logits, self.probes, function.randomised, function.behind)
        victim.gives_scores = reader.gives_scores
        return victim


Loadable = StoredModel | DefendedModel | FunctionModel | LanguageModel | ServedModel
