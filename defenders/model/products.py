"""A linear layer's product, by the faster of PyTorch's two CPU libraries."""

import torch
from torch import Tensor, nn

from textsiege.defenders.model.anatomy import Map

# oneDNN uses AVX-512 wherever there is any. MKL leaves it unused on AMD's, at half the speed.
HAS_WIDE_VECTORS = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")  # private, so a release may drop it
)
MIN_WIDTH = 256  # below it, compiling a kernel for each new shape costs more than it saves


def product(linear: Map, rows: Tensor) -> Tensor:
    """For inference. The choice ignores the number of rows, so that their rounding does too."""
    if (
        HAS_WIDE_VECTORS
        and type(linear) is nn.Linear
        and min(linear.weight.shape) >= MIN_WIDTH
        and rows.is_cpu
        and rows.dtype == torch.float32
        and not torch.is_autocast_enabled("cpu")
    ):
        return torch.ops.mkldnn._linear_pointwise(rows, linear.weight, linear.bias, "none", [], "")
    return linear(rows)
