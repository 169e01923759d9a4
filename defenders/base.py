"""The base classes of a defence, and the settings of a training.

The defenders' files import PyTorch only when they run, so that `textsiege list` and a config's
errors do not wait for it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from textsiege.core.examples import Answer, Example
from textsiege.defenders.step import Objective

if TYPE_CHECKING:
    import numpy as np
    from torch import nn

    from textsiege.core.text import Text
    from textsiege.defenders.step import Step
    from textsiege.victims.transformer.classifier import Classifier

PATH = {"path": True}  # marks a field that names a file: its contents are hashed, and not its name
Progress = Callable[[int, int], None]  # called with the work done, and the total


@dataclass(frozen=True)
class Training:
    """The settings that all defenders of a run share."""

    backbone: str = "google-bert/bert-base-uncased"
    layers: int | None = field(default=None, metadata={"min": 1})
    max_length: int = field(default=128, metadata={"min": 1})
    epochs: int = field(default=10, metadata={"min": 1})
    batch_size: int = field(default=32, metadata={"min": 1})
    learning_rate: float = field(default=2e-5, metadata={"above": 0})
    warmup: float = field(default=0.0, metadata={"min": 0, "max": 1})  # of the updates
    schedule: Literal["cosine", "linear", "constant"] = "cosine"
    weight_decay: float = field(default=1e-6, metadata={"min": 0})
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    batching: Literal["by-length", "packed"] = "packed"

    def __post_init__(self) -> None:
        if self.precision == "auto" and self.batching != "packed":  # only that pass gains
            object.__setattr__(self, "precision", "float32")


class LabelledTexts(NamedTuple):
    texts: Sequence[Text]
    labels: Sequence[Answer]

    @classmethod
    def of(cls, examples: Sequence[Example]) -> LabelledTexts:
        return cls([example.text for example in examples], [example.label for example in examples])


@dataclass(frozen=True)
class TrainingPlan:
    """What a defender may change about the loop."""

    examples: LabelledTexts
    epochs: int
    updates_per_batch: int = 1
    keeps_last_epoch: bool = False  # and not the best one
    objective: Objective = field(default_factory=Objective)
    context: Any = None  # for each `Step`: what the defender has read from the folder that it needs
    validation_scores: Callable[[Classifier, Sequence[Text]], np.ndarray] = (
        lambda classifier, texts: classifier.logits(texts)
    )


@dataclass(frozen=True)
class Artifact:
    """What a run builds and keeps in a folder of `models/`: a model, or an input of one."""

    # Raised when its own code comes to give other results, as `REVISIONS` is for shared code.
    method_revision: ClassVar[int] = 1

    def needs(self) -> Artifact | None:
        """The artifact that must be built first."""
        return None


@dataclass(frozen=True)
class Defender(Artifact):
    """A way to train, to predict, or both. Its fields are its config keys and its identity."""

    caveat: ClassVar[str] = ""  # one word, shown beside the defender's name everywhere
    note: ClassVar[str] = ""  # what a reader of its row must know, printed under the table
    uses_dropout: ClassVar[bool] = True
    randomised: ClassVar[bool] = False  # `predict` draws random numbers
    starts_from_baseline: ClassVar[bool] = False  # and not from the backbone under a new head
    continues: ClassVar[bool] = False  # it can go on from a user's `checkpoint`
    module_predicts: ClassVar[bool] = True  # False if what `build` makes serves only the training

    def needs(self) -> Artifact | None:
        """What must be built first. Its folder is handed to `prepare` and `amend_plan`."""
        return Baseline() if self.starts_from_baseline else None

    def prepare(self, classifier: Classifier, needed: Path | None) -> Classifier:
        """The classifier to train, given the backbone under a new head."""
        if not self.starts_from_baseline:
            return classifier
        from textsiege.defenders.model_io import load

        assert needed is not None
        return load(needed, networks=[type(classifier)])

    def build(self, model: Any) -> nn.Module | None:
        """The defence's own layers, which it may hook into the transformers `model`.

        It is called before the training, and again on loading, before the stored weights go in.
        """
        return None

    def amend_plan(self, plan: TrainingPlan, needed: Path | None) -> TrainingPlan:
        return plan

    def rate(self, shared_rate: float) -> float:
        """Override it to train at another learning rate than the run's."""
        return shared_rate

    def own_rate(self, shared_rate: float) -> float:
        """The learning rate. A plug-in may have a setting called `rate`, which hides the hook."""
        return self.rate(shared_rate) if callable(self.rate) else shared_rate

    def for_validation(self, texts: Sequence[Text], classifier: Classifier) -> Sequence[Text]:
        """The texts that choose the epoch."""
        return texts

    def train_step(self, step: Step) -> None:
        step.loss().backward()

    @property
    def certificate_draws(self) -> int:
        """The passes that `certificate` takes. With 0, it is not asked for any."""
        return 0

    def certificate(
        self, classifier: Classifier, text: Text, label: int, attacked: str, seed: int
    ) -> dict[str, int | None]:
        """Certify a text, giving `radius` and any counts. Words of `attacked` may be replaced."""
        raise NotImplementedError

    def predict(self, texts: list[Text], model: Callable[[Sequence[Text]], np.ndarray]) -> Any:
        """A row of logits or probabilities for each text. `model` gives the trained logits."""
        return model(texts)

    @property
    def builds(self) -> bool:
        return type(self).build is not Defender.build

    @property
    def changes_training(self) -> bool:
        hooks = ("train_step", "prepare", "amend_plan", "needs", "rate", "uses_dropout")
        if self.builds or self.starts_from_baseline:
            return True
        own = (hook for hook in hooks if hook != "rate" or callable(self.rate))
        return any(getattr(type(self), hook) is not getattr(Defender, hook) for hook in own)

    @property
    def changes_prediction(self) -> bool:
        return type(self).predict is not Defender.predict

    @property
    def has_gradients(self) -> bool:
        return not self.changes_prediction


@dataclass(frozen=True)
class PerturbationWarmup(Defender):
    """A defender whose perturbation grows during training: it scales it by `step.strength`."""

    ease_in: bool = field(default=True, kw_only=True)


@dataclass(frozen=True)
class Baseline(Defender):
    """Plain fine-tuning."""


@dataclass(frozen=True)
class CustomNetworkDefender(Defender):
    """A defender whose model is not the backbone under its task's usual head."""

    network: ClassVar[str | None] = None  # its name in a report, if it has no backbone at all
    joins: ClassVar[bool] = False  # whether other defences can be combined with it
    task: ClassVar[str]  # the one kind of task that it serves
    needs_labels: ClassVar[bool] = True  # False if it can be built without training data
    emits_tags: ClassVar[bool] = True  # as a tagger, so its entities cannot overlap or have gaps

    def untrained(self, training: Training, task: Any, examples: LabelledTexts) -> Classifier:
        raise NotImplementedError

    @property
    def changes_training(self) -> bool:
        return True

    @property
    def has_gradients(self) -> bool:
        return False


@dataclass(frozen=True)
class NonNeuralDefender(CustomNetworkDefender):
    """A defender that is fitted without the training loop, such as a table of counts."""

    def fit(
        self, model: Any, examples: LabelledTexts, validation: LabelledTexts, progress: Progress
    ) -> None:
        """Finish the `untrained` model, which is on its device. The random seeds are set."""


@dataclass(frozen=True)
class OwnSchedule(CustomNetworkDefender):
    """A network that trains from scratch, and so has its own learning rate and epochs."""

    learning_rate: float = field(default=1e-3, kw_only=True, metadata={"above": 0})
    epochs: int | None = field(default=None, kw_only=True, metadata={"min": 1})  # or model.epochs

    def rate(self, shared_rate: float) -> float:
        return self.learning_rate

    def amend_plan(self, plan: TrainingPlan, needed: Path | None) -> TrainingPlan:
        return replace(plan, epochs=self.epochs or plan.epochs)
