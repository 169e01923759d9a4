"""A classifier's copy in low precision, for searches whose verdicts float32 then confirms."""

from copy import deepcopy
from typing import Literal

import torch
from torch import Tensor, nn

from .anatomy import anatomy_of
from .classifier import Classifier

# Without VNNI a CPU adds pairs of products in 16 bits, which full-range weights would overflow.
WEIGHT_LEVELS = 63
INPUT_LEVELS = 127
INPUT_ZERO = 128


class Int8Linear(nn.Module):
    """A linear layer in int8. It scales each token alone, so that the batch changes no result."""

    def __init__(self, exact: nn.Linear) -> None:
        super().__init__()
        self.scales = _largest(exact.weight.detach()).squeeze(1) / WEIGHT_LEVELS
        quantised = (exact.weight.detach() / self.scales.unsqueeze(1)).round().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(quantised, None)
        self.zero_points = torch.zeros(len(quantised), dtype=torch.long)
        self.bias = exact.bias

    def forward(self, inputs: Tensor) -> Tensor:
        scales = _largest(inputs) / INPUT_LEVELS
        quantised = (inputs / scales).add_(INPUT_ZERO + 0.5).to(torch.uint8)
        products = torch.ops.onednn.qlinear_pointwise(
            quantised, 1.0, INPUT_ZERO, self.packed, self.scales, self.zero_points,
            None, 1.0, 0, torch.float32, "none", [], "",
        ).mul_(scales)  # fmt: skip
        return products if self.bias is None else products.add_(self.bias)


def in_low_precision(classifier: Classifier, precision: Literal["bfloat16", "int8"]) -> Classifier:
    shared = (classifier.tokenizer, *classifier.parameters())
    low_precision = deepcopy(classifier, {id(part): part for part in shared})
    if precision == "bfloat16":
        low_precision.in_bfloat16 = True
        return low_precision
    # The packed pass reads these weights itself.
    anatomy = anatomy_of(low_precision.model)
    kept = anatomy.layers[-1].projections if anatomy else ()
    for module in list(low_precision.model.base_model.modules()):
        for name, child in module.named_children():
            if type(child) is nn.Linear and child not in kept:
                setattr(module, name, Int8Linear(child))
    return low_precision


def _largest(rows: Tensor) -> Tensor:
    return rows.abs().amax(dim=-1, keepdim=True).clamp_min(1e-12)
