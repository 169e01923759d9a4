"""FreeLB (Zhu et al., 2020) and FreeLB++ (Li et al., 2021)."""

from dataclasses import dataclass, field

from textsiege.defenders.methods.perturb import Ascent
from textsiege.defenders.step import Step


@dataclass(frozen=True)
class FreeLB(Ascent):
    """Average the gradients at `steps` points along an ascent."""

    steps: int = field(default=5, metadata={"min": 1})
    same_dropout: bool = False  # the original reuses one mask; the benchmark of Li et al. does not

    def train_step(self, step: Step) -> None:
        import torch

        delta = self.start(step)
        gpus = [] if delta.is_cpu else [delta.device]
        for _ in range(self.steps - 1):
            with torch.random.fork_rng(gpus, self.same_dropout, device_type=delta.device.type):
                gradient = step.backward_at(delta, 1 / self.steps)
            delta = self.ascend(step, delta, gradient)
        step.backward_at(delta, 1 / self.steps)


@dataclass(frozen=True)
class FreeLBPlusPlus(FreeLB):
    """FreeLB with many steps and no bound on the perturbation."""

    steps: int = field(default=10, metadata={"min": 1})
