"""The pretend GPU refuses what CUDA refuses, or the `cuda` tests on it would show nothing."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from support.pretend_cuda import Launches
from support.steps import TEXTS, new_classifier
from textsiege.victims.transformer import packed

pytestmark = pytest.mark.usefixtures("pretend_gpu")


def test_it_catches_a_mix_planted_in_the_packed_pass(backbones, monkeypatch):
    classifier = new_classifier(backbones["bert"]).to("cuda")
    classifier.logits(TEXTS)
    monkeypatch.setattr(packed.Pack, "tensor", lambda _, values: torch.from_numpy(values))
    with pytest.raises(RuntimeError, match="same device"):
        classifier.logits(TEXTS)
    classifier.cpu().logits(TEXTS)  # where the same mistake is harmless


@pytest.mark.parametrize(
    "mix",
    [
        lambda there, here: there + here,
        lambda there, here: torch.cat([here, there[1:]]),
        lambda there, here: torch.add(here, other=there),
        lambda there, here: here[there.long()],
        lambda there, here: there.index_put((torch.arange(3),), here),
        lambda there, here: torch.nn.Linear(3, 1).cuda()(here),
        lambda there, here: torch.nn.Linear(3, 1)(there),
        lambda there, here: there.numpy(),
        lambda there, here: np.asarray(there),
    ],
)
def test_it_refuses(mix):
    with pytest.raises((RuntimeError, TypeError), match="cuda:0"):
        mix(torch.ones(3, device="cuda"), torch.ones(3))


def test_the_device_follows_views_copies_and_gradients_and_no_source():
    here = torch.ones(3)
    layer = deepcopy(torch.nn.Linear(3, 1).to(here.cuda()))
    output = layer(here.to("cuda")[[0, 1, 2]] * torch.tensor(2.0))
    output.backward()
    for tensor in (output, layer.weight.data.T, layer.weight.grad, output.new_zeros(2)):
        assert (tensor.device.type, tensor.is_cuda, tensor.is_cpu) == ("cuda", True, False)
    assert torch.as_tensor(here, device="cuda").is_cuda
    assert here.is_cpu and output.cpu().is_cpu and output.is_cuda


def test_it_counts_copies_and_launches(pretend_gpu):
    with Launches(pretend_gpu):
        there = (torch.ones(2, 3) + 1).to("cuda")
        total = (there.T * 2).sum(dim=0)
        total.cpu()
        total[0].item()
    assert pretend_gpu.counts == {
        "copies to the device": 1,
        "bytes to the device": 24,
        "launches": 3,  # the product, the sum and the read
        "copies to the host": 2,
        "bytes to the host": 12,
    }
