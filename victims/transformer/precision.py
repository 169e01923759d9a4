"""Low precision: where training gains from it, and a copy for searches that float32 confirms."""

from copy import deepcopy
from typing import Literal

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from textsiege.core.errors import ModelError
from textsiege.victims.transformer.architectures import encoder_layers
from textsiege.victims.transformer.classifier import PROBE_TEXTS, Classifier
from textsiege.victims.transformer.packed import MIN_WIDTH

# Without VNNI a CPU adds pairs of products in 16 bits, which full-range weights would overflow.
WEIGHT_LEVELS = 63
INPUT_LEVELS = 127
INPUT_ZERO = 128
IN_FLOAT32 = 'Use precision = "float32".'


class Int8Linear(nn.Module):
    """A linear layer in int8. It scales each token alone, so that the batch changes no result."""

    weight = None  # T5 looks here for a type to cast its inputs to

    def __init__(self, exact: nn.Linear | Conv1D) -> None:
        super().__init__()
        weight = exact.weight.detach()
        if isinstance(exact, Conv1D):  # GPT-2's linear layer, which is stored transposed
            weight = weight.T.contiguous()
        self.scales = _largest(weight).squeeze(1) / WEIGHT_LEVELS
        quantised = (weight / self.scales.unsqueeze(1)).round().to(torch.int8)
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


def gains_from_bfloat16(classifier: Classifier) -> bool:
    """Whether its packed training is mostly products, on a device with instructions for them."""
    return (
        type(classifier) is Classifier  # the other heads' accuracy has not been compared
        and classifier.may_pack
        and encoder_layers(classifier.model) is not None
        and classifier.table.shape[1] >= MIN_WIDTH
        and has_bfloat16(classifier.device)
    )


def has_bfloat16(device: torch.device) -> bool:
    """PyTorch's own tests also pass a device that only emulates it, which is slower."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    # Every processor with AMX has this too. PyTorch 2.4 cannot tell.
    is_native = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)
    return device.type == "cpu" and torch.backends.mkldnn.is_available() and is_native()


def low_precision_copy(
    classifier: Classifier, precision: Literal["bfloat16", "int8"]
) -> Classifier:
    shared = (classifier.tokenizer, *classifier.parameters())
    low_precision = deepcopy(classifier, {id(part): part for part in shared})
    if precision == "bfloat16":
        low_precision.in_bfloat16 = True
        return low_precision
    # The packed pass reads these weights itself.
    encoder = encoder_layers(low_precision.model)
    kept = encoder.layers[-1].projections if encoder else ()
    for module in list(low_precision.model.base_model.modules()):
        for name, child in module.named_children():
            if type(child) in (nn.Linear, Conv1D) and child not in kept:
                setattr(module, name, Int8Linear(child))
    return low_precision


def check_int8(classifier: Classifier) -> None:
    """Refuse a model whose searches would be labelled int8, and yet run in float32."""
    try:
        quantised = low_precision_copy(classifier, "int8")
        quantised.logits(PROBE_TEXTS)
    except Exception as error:  # as when its own code multiplies by a layer's `weight`
        raise ModelError(
            f"it does not run in int8 ({type(error).__name__}). {IN_FLOAT32}"
        ) from error
    if 2 * _multiplied_floats(quantised) > _multiplied_floats(classifier):
        raise ModelError(f"most of its layers have no form in int8. {IN_FLOAT32}")


def _multiplied_floats(classifier: Classifier) -> int:
    """The size of the body's weight matrices, without the tables that are only looked up."""
    return sum(
        weights.numel()
        for module in classifier.model.base_model.modules()
        if not isinstance(module, nn.Embedding)
        for weights in module.parameters(recurse=False)
        if weights.dim() > 1
    )


def _largest(rows: Tensor) -> Tensor:
    return rows.abs().amax(dim=-1, keepdim=True).clamp_min(1e-12)
