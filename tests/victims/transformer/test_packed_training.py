"""The packed training pass beside transformers' own."""

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from support.reviews import reviews
from support.steps import PAIRS, model_gradient, new_classifier, new_step, take_gradient
from textsiege.defenders.methods.adversarial_training import PGD, TAVAT, FreeLB
from textsiege.defenders.methods.ascc import ASCC
from textsiege.defenders.methods.infobert import InfoBERT
from textsiege.defenders.methods.stabilizer import Stabilizer
from textsiege.victims.transformer import packed_training
from textsiege.victims.transformer.packed_training import fast_dropout

TEXTS = [" ".join(text.split()[: 1 + n % 9]) for n, (text, _) in enumerate(reviews(19))]
LABELS = [n % 2 for n in range(19)]


def packing(classifier, packed=True, in_bfloat16=False):
    return classifier.training_mode(packed=packed, in_bfloat16=in_bfloat16, sparse_lookup=True)


def logits_and_gradients(step, **options):
    torch.manual_seed(3)
    delta = step.zero_delta().normal_(0, 0.01).requires_grad_()
    with packing(step.classifier, **options):
        logits = step.logits(delta)
    step.loss_of(logits).backward()
    return logits, delta.grad, take_gradient(step.classifier)


@pytest.mark.parametrize("case", ["texts", "pairs", "one", "holes"])
def test_logits_and_gradients_are_the_model_s_own(case, backbone, monkeypatch):
    texts = {"pairs": PAIRS, "one": TEXTS[:1]}.get(case, TEXTS)
    step = new_step(new_classifier(backbone), texts, LABELS[: len(texts)], extra_padding=2)
    if case == "holes":
        step.batch.mask[::2, 1] = 0
    expected = logits_and_gradients(step, packed=False)
    monkeypatch.setattr(type(step.model), "forward", None)
    assert_close(logits_and_gradients(step), expected)


@pytest.mark.parametrize(
    "defender", [FreeLB(steps=2), PGD(steps=2), TAVAT(), ASCC(steps=1), InfoBERT(steps=1)], ids=repr
)
def test_a_defender_s_gradient_is_unchanged(defender, backbones):
    def gradient(packed):
        with packing(classifier := new_classifier(backbones["bert"]), packed):
            return model_gradient(defender, classifier, TEXTS, LABELS)

    assert_close(gradient(True), gradient(False))


def test_a_prefix_is_attended_to(backbone, monkeypatch):
    classifier = new_classifier(backbone)
    classifier.attach(Stabilizer().build(classifier.model).double())

    def gradient(packed):
        torch.manual_seed(1)
        with packing(classifier, packed):
            Stabilizer(steps=1).train_step(new_step(classifier, TEXTS, LABELS))
        return take_gradient(classifier)

    expected = gradient(False)
    monkeypatch.setattr(type(classifier.model), "forward", None)
    assert_close(gradient(True), expected)


def test_a_hook_sees_the_model_s_own_pass(backbone):
    step = new_step(new_classifier(backbone), TEXTS, LABELS)
    shapes = []
    embeddings = step.model.base_model.embeddings
    with packing(step.classifier):
        embeddings.register_forward_hook(lambda *call: shapes.append(call[2].shape[:2]))
        step.logits()
    assert shapes == [step.batch.ids.shape]


def test_a_changed_mask_is_noticed(backbones):
    step = new_step(new_classifier(backbones["bert"]), TEXTS, LABELS)
    with packing(step.classifier):
        step.logits()
        step.batch.mask[:, 2:] = 0
        found = step.logits()
    assert_close(found, step.logits())


def test_dropout_falls_where_the_model_has_it(backbone, monkeypatch):
    """Each place scales by its own factor, in place of dropping at random."""
    classifier = new_classifier(backbone)
    kind = type(classifier.model)
    classifier.model = kind.from_pretrained(backbone, attn_implementation="eager").double()
    for module in classifier.train().modules():
        if isinstance(module, nn.Dropout):
            module.p = torch.rand(()).item()
    monkeypatch.setattr(
        nn.functional, "dropout", lambda states, p, *_, **__: states * (0.5 + p) ** bool(p)
    )
    monkeypatch.setattr(packed_training, "fast_dropout", lambda states, dropout: dropout(states))
    step = new_step(classifier, TEXTS, LABELS)
    assert_close(logits_and_gradients(step), logits_and_gradients(step, packed=False))


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_has_its_rate_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    states = fast_dropout(torch.ones(250_001, 4), nn.Dropout(rate))
    assert states.unique().tolist() == pytest.approx([0, 1 / (1 - rate)], rel=1e-3)
    assert (states == 0).double().mean(dim=0).tolist() == pytest.approx([rate] * 4, abs=0.004)
    assert (states.T.corrcoef() - torch.eye(4)).abs().max() < 0.01
    assert fast_dropout(states, nn.Dropout(rate).eval()) is states


@pytest.mark.parametrize("packed", [False, True])
def test_bfloat16_is_close_and_its_results_are_float32(packed, backbone):
    step = new_step(new_classifier(backbone).float(), TEXTS, LABELS)
    exact = logits_and_gradients(step, packed=False)
    rounded = logits_and_gradients(step, packed=packed, in_bfloat16=True)
    for found, expected in zip(rounded, exact, strict=True):
        assert found.dtype == torch.float32
        assert 1e-4 < (found - expected).norm() / expected.norm() < 0.1
