"""What a defence writes, and what the training loop gives it.

The defenders' files import PyTorch only when they run, so that `textsiege list` and a config's
errors do not wait for it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from textsiege.core.examples import Answer

from .objective import Objective

if TYPE_CHECKING:
    import numpy as np
    from torch import Tensor

    from textsiege.core.text import Text
    from textsiege.defenders.model.classifier import Classifier
    from textsiege.defenders.model.tokens import Batch


@dataclass(frozen=True)
class Training:
    """The settings that all defenders of a run share."""

    backbone: str = "google-bert/bert-base-uncased"
    layers: int | None = field(default=None, metadata={"min": 1})
    max_length: int = field(default=128, metadata={"min": 1})
    epochs: int = field(default=10, metadata={"min": 1})
    batch_size: int = field(default=32, metadata={"min": 1})
    learning_rate: float = field(default=2e-5, metadata={"above": 0})


class Labelled(NamedTuple):
    texts: Sequence[Text]
    labels: Sequence[Answer]


@dataclass(frozen=True)
class TrainingPlan:
    """What a defender may change about the loop."""

    examples: Labelled
    epochs: int
    updates_per_batch: int = 1
    keeps_last_epoch: bool = False  # and not the best one
    objective: Objective = field(default_factory=Objective)
    validates_by: Callable[[Classifier, Sequence[Text]], np.ndarray] = lambda classifier, texts: (
        classifier.logits(texts)
    )


@dataclass
class Step:
    """One batch. The defender leaves gradients on the parameters, and the loop applies them."""

    classifier: Classifier
    batch: Batch
    labels: Tensor
    scale: float = 1.0  # turns a distance tuned for BERT-base into one for this backbone
    state: dict[str, Any] = field(default_factory=dict)  # lasts for the whole training
    log: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    texts: Sequence[Text] = ()
    objective: Objective = field(default_factory=Objective)
    update: Callable[[], None] = lambda: None  # between a batch's updates; the loop makes the last

    @property
    def model(self) -> Any:
        """The transformers model under training."""
        return self.classifier.model

    def on(self, texts: Sequence[Text]) -> Step:
        """This step with other texts under the same labels."""
        texts = list(texts)
        if len(texts) != len(self.labels):
            raise ValueError("step.on needs one text for each of step.labels")
        return replace(self, texts=texts, batch=self.classifier.batch(self.classifier.read(texts)))

    @property
    def mask(self) -> Tensor:
        """1 on real tokens and 0 on padding, shaped to multiply embeddings."""
        return self.batch.mask.unsqueeze(-1).to(self.classifier.table.dtype)

    def zero_delta(self) -> Tensor:
        table = self.classifier.table
        return table.new_zeros((*self.batch.ids.shape, table.shape[1]))

    def logits(self, delta: Tensor | None = None) -> Tensor:
        return self.classifier(self.batch, delta)

    def loss(self, delta: Tensor | None = None, prefix: Tensor | None = None) -> Tensor:
        """The batch's mean loss, with `delta` added to its word embeddings."""
        return self.loss_of(self.classifier(self.batch, delta, prefix))

    def loss_of(self, logits: Tensor) -> Tensor:
        return self.classifier.head.loss(logits, self.labels, self.objective, self.log)

    def plain_loss_of(self, logits: Tensor) -> Tensor:
        """The loss for an ascent. A smoothed or flooded one would also rise with confidence."""
        return self.classifier.head.loss(logits, self.labels, Objective(), self.log)

    def backward_at(self, delta: Tensor, weight: float = 1.0) -> Tensor:
        """Add `weight` times the loss's gradient to the parameters, and return it for `delta`."""
        leaf = delta.detach().requires_grad_()
        return self.backward_for(leaf, self.logits(leaf), weight) * self.mask

    def backward_for(self, leaf: Tensor, logits: Tensor, weight: float) -> Tensor:
        """As `backward_at`, for any leaf that the logits came from."""
        import torch

        climbed = None
        if not self.objective.is_plain:
            plain = self.plain_loss_of(logits) * weight
            [climbed] = torch.autograd.grad(plain, leaf, retain_graph=True)
        (self.loss_of(logits) * weight).backward()
        assert leaf.grad is not None
        return leaf.grad if climbed is None else climbed

    def gradient_at(self, delta: Tensor, prefix: Tensor | None = None) -> Tensor:
        """The loss's gradient for `delta` alone. The parameters' gradients stay as they are."""
        import torch

        leaf = delta.detach().requires_grad_()
        loss = self.plain_loss_of(self.classifier(self.batch, leaf, prefix))
        return torch.autograd.grad(loss, leaf)[0] * self.mask


@dataclass(frozen=True)
class Need:
    """Something that a run makes for a defender, and keeps in a folder of `models/`."""

    def needs(self) -> Need | None:
        """What must be made first."""
        return None


@dataclass(frozen=True)
class Defender(Need):
    """A way to train, to predict, or both. Its fields are its config keys and its identity."""

    caveat: ClassVar[str] = ""  # one word, shown beside the defender's name everywhere
    note: ClassVar[str] = ""  # what a reader of its row must know, printed under the table
    uses_dropout: ClassVar[bool] = True
    randomised: ClassVar[bool] = False  # `predict` draws random numbers

    def __init_subclass__(cls) -> None:
        if "amend_regimen" in vars(cls):  # its released name
            cls.amend_plan = vars(cls)["amend_regimen"]  # type: ignore[method-assign]

    def needs(self) -> Need | None:
        """What must be made first. Its folder is handed to `prepare` and `amend_plan`."""
        return None

    def prepare(self, classifier: Classifier, needed: Path | None) -> Classifier:
        """The classifier to train, given the backbone under a new head."""
        return classifier

    def amend_plan(self, plan: TrainingPlan, needed: Path | None) -> TrainingPlan:
        return plan

    def rate(self, shared_rate: float) -> float:
        return shared_rate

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
    def changes_training(self) -> bool:
        hooks = ("train_step", "prepare", "amend_plan", "needs", "rate", "uses_dropout")
        return any(getattr(type(self), hook) is not getattr(Defender, hook) for hook in hooks)

    @property
    def changes_prediction(self) -> bool:
        return type(self).predict is not Defender.predict

    @property
    def has_gradients(self) -> bool:
        return not self.changes_prediction


@dataclass(frozen=True)
class Baseline(Defender):
    """Plain fine-tuning."""
