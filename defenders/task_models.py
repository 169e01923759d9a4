"""A task's networks and baselines, and which defences suit it. Importing it loads no PyTorch."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from textsiege.core.task import Task
from textsiege.defenders.base import CustomNetworkDefender, Defender, LabelledTexts, Training
from textsiege.defenders.composition import network_part
from textsiege.defenders.methods.ada import ADA, MixADA
from textsiege.defenders.methods.controls import NamesOnly, NoNames
from textsiege.defenders.methods.filters import Windows
from textsiege.defenders.methods.sent import SENT
from textsiege.defenders.methods.synonyms import SynonymDefender
from textsiege.victims.settings import ServerOrLanguageModel
from textsiege.victims.transformer.outputs import check_outputs

if TYPE_CHECKING:
    from textsiege.victims.transformer.classifier import Classifier

T = TypeVar("T", bound=Task, covariant=True)


@dataclass(frozen=True)
class TaskModels(Generic[T]):
    """The defaults suit a task whose model gives a row of class logits for each text."""

    defenders: ClassVar[Mapping[str, type[CustomNetworkDefender]]] = {}  # that only it has, by kind
    has_baseline: ClassVar[bool] = True  # False if each trained model must be one of `defenders`

    task: T

    @property
    def has_threshold(self) -> bool:
        """Then a model may be multi-label."""
        return self.task.answers.positive_class is not None

    def networks(self) -> tuple[type[Classifier], ...]:
        """The only classes that its stored models load as. The first is the head of a baseline."""
        from textsiege.victims.transformer.classifier import Classifier

        return (Classifier,)

    def head(self) -> tuple[type[Classifier], Any]:
        """The head to put on a backbone, and the settings to store in its config."""
        return self.networks()[0], None

    def untrained(
        self, defender: Defender, training: Training, examples: LabelledTexts
    ) -> Classifier:
        """The defender's own network, or else the backbone under a new head."""
        from textsiege.victims.transformer.loading import from_backbone

        if own := network_part(defender):
            return own.untrained(training, self.task, examples)
        folder, classes = Path(training.backbone), self.task.classes
        return from_backbone(folder, classes, training.max_length, training.layers, *self.head())

    def incompatibility(self, part: Any, has_pair: bool = False) -> str | None:
        """Why one method cannot serve the task, or None if it can. `has_pair` is data.text_pair."""
        if isinstance(part, CustomNetworkDefender) and part.task != self.task.kind:
            return f'it needs task.kind = "{part.task}"'
        if not self.task.answers.scores_classes:
            if isinstance(part, ServerOrLanguageModel) or (
                isinstance(part, Defender) and part.changes_prediction
            ):
                return "it scores classes of a whole text"
            if isinstance(part, ADA | SynonymDefender | SENT):
                return "it trains on swapped words or classes"
        if isinstance(part, Windows) and (not self.has_threshold or has_pair or self.task.mark):
            return 'it takes the highest score of a single text, so set task.kind = "detection"'
        if isinstance(part, NamesOnly | NoNames) and not self.task.mark:
            return "it reads the marked spans, so set task.protect and task.mark"
        if isinstance(part, MixADA) and self.task.mark:
            return "it mixes texts whose markers are in different places"
        if self.has_threshold and isinstance(part, Defender) and part.certificate_draws:
            return (
                "it certifies a majority vote, and a detector has a threshold. Leave `certify` out"
            )
        return None

    def why_incomplete(self, method: Any) -> str | None:
        """Why a row's methods together make no model for the task, or None if they do."""
        if self.has_baseline or not isinstance(method, Defender) or network_part(method):
            return None
        return "it needs one of " + ", ".join(f'"{kind}"' for kind in self.defenders)

    def check_outputs(self, classifier: Classifier) -> bool:
        """Refuse a model whose outputs cannot be judged, and say whether it is multi-label."""
        return classifier.is_plain and check_outputs(classifier.model.config, self.has_threshold)

    def check_checkpoint(self, name: str, folder: Path) -> None:
        """Raise `UsageError` if a stored model does not fit the task's loaded data."""

    def recognises(self, config: Mapping[str, Any]) -> bool:
        """Whether a model's config.json shows that it is for this task, where a run names none."""
        return False

    def recognises_folder(self, folder: Path) -> bool:
        for path in (folder / "config.json", folder / "inner/config.json"):
            with suppress(OSError, ValueError, TypeError):  # loading it then says what is wrong
                return self.recognises(dict(json.loads(path.read_bytes())))
        return False

    def recognises_model(self, model: Any) -> bool:
        return self.recognises({"architectures": [kind.__name__ for kind in type(model).__mro__]})
