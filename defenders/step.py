"""What the training loop hands a defender for each batch, and the loss that it lowers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Tensor

    from textsiege.core.text import Text
    from textsiege.victims.transformer.classifier import Classifier
    from textsiege.victims.transformer.tokens import Batch


@dataclass(frozen=True)
class Objective:
    """Cross-entropy, with any label smoothing and flooding."""

    smoothing: float = 0.0  # the share of each target that is taken from the label
    smooths_to_lowest: bool = False  # and given to the class of the lowest logit, not to all
    flood_level: float = 0.0

    @property
    def is_plain(self) -> bool:
        return not (self.smoothing or self.flood_level)

    def targets(self, logits: Tensor, labels: Tensor) -> Tensor:
        """A row of class probabilities for each example."""
        from torch.nn.functional import one_hot

        classes = logits.shape[1]
        kept = (1 - self.smoothing) * one_hot(labels, classes).to(logits)
        if self.smooths_to_lowest:
            return kept + self.smoothing * one_hot(logits.argmin(dim=1), classes).to(logits)
        return kept + self.smoothing * (1 / classes)

    def loss(self, logits: Tensor, labels: Tensor, log: dict[str, list[float]]) -> Tensor:
        from torch.nn.functional import cross_entropy

        mean = cross_entropy(logits, self.targets(logits, labels) if self.smoothing else labels)
        if not self.is_plain:
            log["objective"].append(mean.item())
        if not self.flood_level:
            return mean
        log["flooded_share"].append(float(mean < self.flood_level))
        return (mean - self.flood_level).abs() + self.flood_level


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
    # For a defender that makes several updates from one batch. The loop makes the last.
    apply_gradients: Callable[[], None] = lambda: None
    epoch: int = 0
    update: int = 0  # the number of the update that this batch begins with
    total_updates: int = 1
    losses: list[Tensor] = field(default_factory=list)  # that `loss_of` gave for this batch
    recorded: list[tuple[str, float]] = field(default_factory=list)
    strength: float = 1.0  # the share of its perturbation that a `PerturbationWarmup` applies
    plain_losses: list[Tensor] = field(default_factory=list)  # `losses`, without the objective
    context: Any = None  # that of the `TrainingPlan`

    @property
    def warmup_scale(self) -> float:
        return self.scale * self.strength

    @property
    def module(self) -> Any:
        """What the defender's `build` returned."""
        if self.classifier.module is None:
            raise AttributeError("step.module needs a method build(self, model) that returns one")
        return self.classifier.module

    @property
    def synonyms(self) -> Mapping[str, Sequence[str]]:
        """Each lower-case word's synonyms, the nearest first."""
        if self.classifier.synonyms is None:
            raise AttributeError("step.synonyms needs a subclass of SynonymDefender")
        return self.classifier.synonyms.table

    def record(self, name: str, value: Any) -> None:
        """Add a number, or a tensor of one, to the training curve of this name."""
        try:
            number = value.item() if hasattr(value, "item") else value
            self.recorded.append((str(name), float(number)))
        except (TypeError, ValueError, RuntimeError) as error:
            raise TypeError(f'step.record("{name}", value) needs a single number') from error

    @property
    def model(self) -> Any:
        """The transformers model under training."""
        return self.classifier.model

    def on(self, texts: Sequence[Text]) -> Step:
        """This step with other texts under the same labels."""
        texts = list(texts)
        batch = self.classifier.batch(self.classifier.read(texts)) if texts else None
        if batch is None or batch.word_counts != self.batch.word_counts:
            raise ValueError(
                "step.on needs one text for each of step.texts, and for a tagger, as many words"
            )
        return replace(self, texts=texts, batch=batch)

    @property
    def mask(self) -> Tensor:
        """1 on real tokens and 0 on padding, shaped to multiply embeddings."""
        return self.batch.mask.unsqueeze(-1).to(self.classifier.table.dtype)

    def zero_delta(self) -> Tensor:
        table = self.classifier.table
        return table.new_zeros((*self.batch.ids.shape, table.shape[1]))

    def logits(self, delta: Tensor | None = None) -> Tensor:
        return self.classifier(self.batch, delta)

    def loss(self, delta: Tensor | None = None) -> Tensor:
        """The batch's mean loss, with `delta` added to its word embeddings."""
        return self.loss_of(self.classifier(self.batch, delta))

    def loss_of(self, logits: Tensor) -> Tensor:
        loss = self.classifier.loss(logits, self.labels, partial(self.objective.loss, log=self.log))
        self.losses.append(loss.detach())
        plain = loss if self.objective.is_plain else self.plain_loss_of(logits)
        self.plain_losses.append(plain.detach())
        return loss

    def plain_loss_of(self, logits: Tensor) -> Tensor:
        """The loss for an ascent. A smoothed or flooded one would also rise with confidence."""
        return self.classifier.loss(logits, self.labels, partial(Objective().loss, log=self.log))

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

    def gradient_at(self, delta: Tensor) -> Tensor:
        """The loss's gradient for `delta` alone. The parameters' gradients stay as they are."""
        import torch

        leaf = delta.detach().requires_grad_()
        loss = self.plain_loss_of(self.classifier(self.batch, leaf))
        return torch.autograd.grad(loss, leaf)[0] * self.mask
