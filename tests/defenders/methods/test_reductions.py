"""Switched off, each method gives its parent's gradient. With its defaults, it does not."""

from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from support.steps import PAIRS, TEXTS, model_gradient, new_classifier
from textsiege.defenders.base import Baseline
from textsiege.defenders.composition import compose
from textsiege.defenders.methods.ada import MixADA
from textsiege.defenders.methods.adversarial_training import FGM, FGSM, PGD, FreeAT, FreeLB
from textsiege.defenders.methods.ascc import ASCC
from textsiege.defenders.methods.dne import DNE
from textsiege.defenders.methods.infobert import InfoBERT
from textsiege.defenders.methods.losses import Flooding, LabelSmoothing, Temperature
from textsiege.defenders.methods.rsmi import RSMI
from textsiege.defenders.methods.smoothing import SAFER, RanMASK

# Each with the settings that switch it off, and its parent.
METHODS = [
    (FGM(), {"epsilon": 0}, Baseline()),
    (FGSM(), {"epsilon": 0}, Baseline()),
    (FreeAT(), {"steps": 1, "sigma": 0}, Baseline()),
    (InfoBERT(), {"bottleneck_weight": 0, "anchor_weight": 0}, FreeLB(3, 0.04, 0.08)),
    (InfoBERT(bottleneck_weight=0), {"anchor_weight": 0}, FreeLB(3, 0.04, 0.08)),
    (InfoBERT(anchor_weight=0), {"bottleneck_weight": 0}, FreeLB(3, 0.04, 0.08)),
    (DNE(), {"max_synonyms": 0}, Baseline()),
    (ASCC(), {"max_synonyms": 0}, Baseline()),
    (ASCC(), {"beta": 0}, Baseline()),
    (SAFER(), {"set_size": 1}, Baseline()),
    (RanMASK(), {"mask_rate": 0}, Baseline()),
    (RSMI(), {"noise": 0, "masks": 0, "gradient_weight": 0}, Baseline()),
    (RSMI(masks=0, gradient_weight=0), {"noise": 0}, Baseline()),
    (RSMI(noise=0, gradient_weight=0), {"masks": 0}, Baseline()),
    (RSMI(noise=0, masks=0), {"gradient_weight": 0}, Baseline()),
    (Flooding(level=5), {"level": 0}, Baseline()),
    (LabelSmoothing(), {"amount": 0}, Baseline()),
    (LabelSmoothing(adversarial=True), {"amount": 0}, Baseline()),
    (Temperature(), {"temperature": 1}, Baseline()),
]


@pytest.mark.parametrize("texts", [TEXTS, PAIRS], ids=["single", "pair"])
@pytest.mark.parametrize(("method", "off", "parent"), METHODS, ids=lambda each: repr(each)[:60])
def test_a_method_is_its_parent_only_when_switched_off(method, off, parent, texts, backbone):
    expected = model_gradient(parent, new_classifier(backbone), texts)
    assert_close(model_gradient(replace(method, **off), new_classifier(backbone), texts), expected)
    assert not torch.allclose(model_gradient(method, new_classifier(backbone), texts), expected)


def test_mixada_is_not_ada(backbone):
    texts, labels = TEXTS * 3, (1, 0) * 3
    mixed, plain = (
        model_gradient(each, new_classifier(backbone), texts, labels)
        for each in (MixADA(), Baseline())
    )
    assert not torch.allclose(mixed, plain)


@pytest.mark.parametrize(
    "method", [FGM(), FGSM(), ASCC(steps=0, max_synonyms=0), RSMI(noise=0)], ids=repr
)
def test_extra_padding_changes_no_gradient(method, backbone):
    plain, padded = (
        model_gradient(method, new_classifier(backbone), extra_padding=n) for n in (0, 5)
    )
    assert_close(padded, plain)


@pytest.mark.parametrize("trainer", [FGM(), PGD(steps=2), FreeLB(steps=2), DNE()], ids=repr)
def test_each_part_of_a_composition_counts_and_can_be_switched_off(trainer, backbones):
    def gradient(*parts):
        return model_gradient(compose([trainer, *parts]), new_classifier(backbones["bert"]))

    on, off = [LabelSmoothing(), Temperature()], [LabelSmoothing(0), Temperature(1)]
    if not trainer.changes_prediction:
        on, off = [*on, RanMASK()], [*off, RanMASK(mask_rate=0)]
    assert_close(gradient(*off), gradient())
    for number in range(len(on)):
        assert not torch.allclose(gradient(*on), gradient(*on[:number], *on[number + 1 :]))
