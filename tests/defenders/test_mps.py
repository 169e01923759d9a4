"""What Apple's GPU needs, as far as a CPU can show it."""

from unittest.mock import Mock

import pytest
import torch
from torch import Tensor
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from support.reviews import reviews
from textsiege.defenders.methods.love_mimics import AttentionMimic
from textsiege.defenders.snapshots import Snapshots
from textsiege.victims.seeding import preserve_random_state
from textsiege.victims.transformer.batching import TokenBudget
from textsiege.victims.transformer.loading import from_backbone
from textsiege.victims.transformer.tokens import Tokens

STATE = torch.tensor([1, 2, 3], dtype=torch.uint8)


class WithoutFloat64(TorchDispatchMode):
    """Refuses arithmetic in float64. A cast passes, since logits are widened on the CPU."""

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        is_cast = operation.overloadpacket.__name__ in ("_to_copy", "to", "detach", "lift_fresh")
        dtypes = [argument.dtype for argument in arguments if isinstance(argument, Tensor)]
        assert is_cast or torch.float64 not in dtypes, operation
        return operation(*arguments, **options or {})


@pytest.fixture
def restored(monkeypatch):
    """Gives the GPU's generator a state, and records what it is set to."""
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.mps, "get_rng_state", lambda device="mps": STATE)
    monkeypatch.setattr(torch.mps, "set_rng_state", recorder := Mock())
    return recorder


def test_scoring_needs_no_float64(backbone, monkeypatch):
    texts = [f"{text} fiml" for text, _ in reviews(8)]
    classifier = from_backbone(backbone, ("no", "yes"), 64)
    classifier.mimic = AttentionMimic(len(classifier.tokenizer) + 1, classifier.table.shape[1])
    on_cpu = classifier.logits(texts)
    assert classifier.mimic.cache_state
    classifier.mimic.restore_cache([], torch.empty(0))
    monkeypatch.setattr(Tensor, "is_mps", True)
    monkeypatch.setattr(Tensor, "is_cpu", False)
    with WithoutFloat64():
        logits = classifier.logits(texts)
    assert_close(logits, on_cpu, atol=1e-4, rtol=0)


def test_a_batch_shrinks_when_memory_runs_out():
    def run(batch):
        if len(batch) > 2:
            raise RuntimeError("MPS backend out of memory (MPS allocated: 9.00 GiB)")

    batches = TokenBudget().batches([Tokens([1], [0])] * 4, run, torch.device("mps"))
    assert [numbers for numbers, _ in batches] == [[0, 1], [2, 3]]


def test_a_snapshot_keeps_the_generator_for_mps_alone(restored, tmp_path):
    snapshots = Snapshots(tmp_path / "snapshot", always=True)
    snapshots.save_if_due(lambda: {"done": 1}, "mps:0")
    assert snapshots.latest("cpu") == snapshots.latest("cuda") == {"done": 1}
    restored.assert_not_called()
    snapshots.latest("mps")
    assert torch.equal(restored.call_args.args[0], STATE)


def test_the_caller_s_generator_is_put_back(restored):
    with preserve_random_state():
        restored.assert_not_called()
    assert restored.call_args.args[0] is STATE
