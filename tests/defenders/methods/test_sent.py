import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

from textsiege.defenders.methods.sent import FILTERED, SENT, negative_loss


def test_with_two_classes_the_negative_loss_is_cross_entropy():
    logits = torch.randn(20, 2, generator=torch.Generator().manual_seed(0), requires_grad=True)
    labels = torch.arange(20) % 2
    ours, plain = (
        torch.autograd.grad(loss(logits, labels), logits) for loss in (negative_loss, cross_entropy)
    )
    torch.testing.assert_close(ours, plain)


def test_the_negative_loss_by_hand_and_where_a_wrong_class_is_certain():
    loss = negative_loss(torch.tensor([[0.2, 0.3, 0.5]]).log(), torch.tensor([0]))
    assert loss.item() == pytest.approx(-np.log(0.7) - np.log(0.5))
    certain = torch.tensor([[0.0, 500, 0]], requires_grad=True)
    negative_loss(certain, torch.tensor([0])).backward()
    assert certain.grad.isfinite().all() and certain.grad[0, 1] > 0


def test_refining_by_hand():
    chances = np.array([[0.8, 0.1, 0.1], [0.3, 0.6, 0.1], [0.1, 0.8, 0.1], [0.1, 0.5, 0.4]])
    assert SENT().refine(chances, np.zeros(4, int)).tolist() == [0, 0, 1, FILTERED]


@pytest.mark.parametrize("seed", range(5))
def test_what_refining_leaves_alone(seed):
    rng = np.random.default_rng(seed)
    chances, labels = rng.dirichlet([0.2] * 4, 60), np.arange(60) % 4
    assert (SENT(doubt_below=0).refine(chances, labels) == labels).all()
    never_relabelled = SENT(relabel_above=1).refine(chances, labels)
    assert set(never_relabelled[never_relabelled != labels]) == {FILTERED}
    tops = [np.where(labels == n, chances[:, n], 0).argmax() for n in range(4)]
    assert SENT(doubt_below=1).refine(chances, labels)[tops].tolist() == [0, 1, 2, 3]
