"""The one description of a model under test. It is all that a worker needs to load it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from textsiege.bench.config.entries import Entry
from textsiege.bench.config.schema import Config
from textsiege.bench.display import Display
from textsiege.bench.specs.answer_cache import AnswerCache
from textsiege.bench.store.folder import RunFolder
from textsiege.core.errors import UsageError, listed_names
from textsiege.core.manifest import DefenderEntry, Manifest, ModelEntry
from textsiege.core.task import Task
from textsiege.core.text import Text
from textsiege.core.victim import Victim
from textsiege.tasks.data.dataset import Dataset
from textsiege.victims.drift import Drift, Success
from textsiege.victims.scores import AmbiguousAnswer, ContractError, RawOutput, ScoreReader
from textsiege.victims.transformer.hub import model_files


class Description(NamedTuple):
    title: str = ""  # for captions; empty for a model on the run's backbone
    labels: str = ""  # which of its outputs stands for each class
    reading: str = ""  # how its answers are read
    commits: Mapping[str, str] = {}  # of its files on the hub


@dataclass
class RunContext:
    """What a new run knows when it turns a row of its config into a spec."""

    config: Config
    dataset: Dataset
    answers: AnswerCache
    display: Display
    checkpoints: Mapping[str, Any]  # by defender name, as inspected before the data was read
    device: str
    shared: dict[str, Any] = field(default_factory=dict)  # by address: rows of one black box


@dataclass(frozen=True)
class StoredModelContext:
    """What a finished run says of one of its models."""

    store: RunFolder
    manifest: Manifest
    model: ModelEntry
    task: Task
    probes: Sequence[Text]

    @property
    def entry(self) -> DefenderEntry:
        return self.manifest.defender(self.model.defender)

    @property
    def setting(self) -> str:
        return f'defender "{self.model.defender}"'

    def changed(self, what: str) -> UsageError:
        return UsageError(
            f"{self.setting}: {what} has changed since the run. Put it back.", "model-changed"
        )


class VictimSpec(ABC):
    @classmethod
    def from_config(cls, entry: Entry[Any], context: RunContext) -> Self:
        """Find and try the model. Raises UsageError if it cannot serve this run."""
        raise NotImplementedError

    @classmethod
    def from_run(cls, method: Any, row: StoredModelContext) -> Self:
        """The model of a finished run. Raises UsageError if it is gone or has changed."""
        raise NotImplementedError

    @property
    def is_remote(self) -> bool:
        """Then one process asks it, so that its limits hold."""
        return False

    @property
    def is_portable(self) -> bool:
        """Whether it can be sent to another machine."""
        return True

    @property
    def unfiltered(self) -> "VictimSpec":
        return self

    @abstractmethod
    def load(self, device: str) -> Victim: ...

    @abstractmethod
    def fingerprint(self, settings: dict[str, Any]) -> dict[str, Any]:
        """The fields of its manifest entry that identify it, given the row's `settings`."""

    @abstractmethod
    def describe(self, dataset: Dataset) -> Description: ...

    @property
    def gives_scores(self) -> bool:
        return True

    # A model in files overrides these four.

    @property
    def folders(self) -> tuple[Path, ...]:
        return ()

    def in_folders(self, folders: Sequence[Path]) -> Self:
        """The same model, read from copies of its `folders`."""
        return self

    def check_unchanged(self) -> None:  # noqa: B027
        """Raises ModelError if its files are no longer those that were hashed."""

    @property
    def weight_bytes(self) -> int:
        weights = (file for each in self.folders for file in model_files(each, ["*.safetensors"]))
        return sum(file.stat().st_size for file in weights)

    # A black box overrides these two.

    @property
    def answers_file(self) -> Path | None:
        """The stored answers that stand for a model whose weights cannot be seen."""
        return None

    def drift(self, dataset: Dataset, successes: Sequence[Success] = ()) -> Drift:
        """Ask again about stored texts, to see whether it is still the same model."""
        return "same"


def label_mapping(dataset: Dataset, outputs: list[str] | None, columns: list[int] | None) -> str:
    def output(column: int) -> str:
        if column < 0:
            return "anything else"
        return f"{outputs[column]} (output {column})" if outputs else f"output {column}"

    if not dataset.task.answers.scores_classes:
        return ""
    pairs = zip(dataset.classes.shown, columns or count(), strict=False)
    return listed_names([f"{label} -> {output(column)}" for label, column in pairs])


def unfitted_reader(task: Task, written: Sequence[str]) -> ScoreReader:
    """`written` has each class as the data's rows give it."""
    names = [list(dict.fromkeys(pair)) for pair in zip(task.classes, written, strict=True)]
    return ScoreReader(names, task.answers.positive_class)


def readable(read: Callable[[Any], object], replies: Mapping[Text, Any]) -> dict[Text, Any]:
    """A text with no answer costs only its own result, but half of them show a wrong setting."""
    answers, errors = {}, []
    for text, reply in replies.items():
        try:
            read(reply)
        except AmbiguousAnswer:
            raise
        except ContractError as error:
            errors.append(error)
        else:
            answers[text] = reply
    if len(errors) >= len(answers):
        raise errors[0]
    return answers


def check_softmax(reader: ScoreReader, answers: Mapping[Text, RawOutput], dataset: Dataset) -> None:
    """One-against-the-rest margins look like logits, and a softmax then misses most positives."""
    if reader.kind != "logits" or reader.positive is None:
        return
    task = dataset.task
    labels = {each.text: each.label for each in dataset.test if each.text in answers}

    def right(reading: ScoreReader) -> int:
        decided = (
            (task.answers.decide(np.array(reading.logits(answers[t]))), labels[t]) for t in labels
        )
        return sum(task.answers.is_right(*pair) for pair in decided)

    if right(replace(reader, kind="independent logits")) - right(reader) > len(labels) / 4 > 1:
        raise AmbiguousAnswer(
            "its scores fit the data far better with a sigmoid for each label than with a softmax. "
            'Give it the key `scores`: "independent", or "logits" for the softmax'
        )
