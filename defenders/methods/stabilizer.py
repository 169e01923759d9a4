"""A reconstruction of the Prefixal Stabilizer, from the abstract of PlugAT (Zheng et al., 2022).

No code of the original is public, so its results are not the authors'.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from textsiege.defenders.base import PATH, Baseline, Defender
from textsiege.defenders.methods.adversarial_training import Ascent
from textsiege.defenders.step import Step

if TYPE_CHECKING:
    from torch import Tensor, nn


@dataclass(frozen=True)
class Stabilizer(Ascent):
    """A reconstruction: adversarial training of an attention prefix on the frozen baseline."""

    caveat = "reconstruction"
    note = (
        "follows the paper's abstract, not the authors' code, and starts from the trained "
        "baseline, so it sees the data for twice as many epochs"
    )
    uses_dropout = False
    starts_from_baseline = True

    steps: int = field(default=5, metadata={"min": 1})
    variant: Literal["pgd", "freelb"] = "pgd"
    prefix_length: int = field(default=20, metadata={"min": 1})
    learning_rate: float = field(default=1e-4, metadata={"above": 0})
    filter: bool = True  # drop adversarial gradients that point against the clean one

    def build(self, model: Any) -> nn.Module:
        from textsiege.victims.transformer.add_ons import LearnedPrefix

        config = model.requires_grad_(False).config
        prefix = LearnedPrefix(config.num_hidden_layers, self.prefix_length, config.hidden_size)
        return prefix.hook_into(model)

    def rate(self, shared_rate: float) -> float:
        return self.learning_rate

    def train_step(self, step: Step) -> None:
        import torch

        prefix = step.module()
        # With a copy for each example, one backward pass gives every example's own gradient.
        copies = prefix.detach().expand(len(step.batch.ids), *prefix.shape).clone().requires_grad_()
        with step.module.replaced_by(copies):
            clean = torch.autograd.grad(step.loss(), copies)[0].sum(dim=0)
            adversarial = list(self._adversarial_gradients(step, copies))
        kept = []
        for gradients in adversarial:
            agrees = gradients.flatten(1) @ clean.flatten() >= 0
            agrees |= not self.filter
            step.record("kept share", agrees.float().mean())
            kept.append(gradients[agrees].sum(dim=0))
        prefix.backward(clean + torch.stack(kept).mean(dim=0))

    def _adversarial_gradients(self, step: Step, copies: Tensor) -> Iterator[Tensor]:
        """Yield, at each adversarial point, every example's gradient divided by the batch size."""
        import torch

        if self.variant == "pgd":
            delta = self.climb(step)
            yield torch.autograd.grad(step.loss(delta), copies)[0]
            return
        delta = self.start(step)
        for _ in range(self.steps):
            leaf = delta.detach().requires_grad_()
            for_prefix, for_text = torch.autograd.grad(step.loss(leaf), (copies, leaf))
            yield for_prefix
            if not step.objective.is_plain:
                for_text = step.gradient_at(delta)
            delta = self.ascend(step, delta, for_text * step.mask)


@dataclass(frozen=True)
class StabilizerTransfer(Defender):
    """The baseline, behind the Stabilizer module of another run on the same backbone."""

    caveat = Stabilizer.caveat
    note = (
        "follows the paper's abstract, not the authors' code, and its module was trained in "
        "another run"
    )

    run: str = field(metadata=PATH)  # its folder
    defender: str | None = None  # its name there, if that run has several Stabilizers

    def needs(self) -> Defender:
        return Baseline()
