"""FGM, FGSM, FreeAT, InfoBERT, MixADA and the losses, against hand calculations."""

import math
from collections import defaultdict

import pytest
import torch
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

from support.steps import (
    deltas,
    gradient,
    model_gradient,
    new_classifier,
    new_step,
    prepared,
    take_gradient,
)
from textsiege.defenders.base import Baseline
from textsiege.defenders.methods.ada import mixed_logits
from textsiege.defenders.methods.adversarial_training import FGM, FGSM, PGD, FreeAT, FreeLB
from textsiege.defenders.methods.infobert import InfoBERT, anchors, information, spread
from textsiege.defenders.methods.losses import Flooding, Temperature
from textsiege.defenders.step import Objective
from textsiege.victims.transformer.architectures import last_layer_on_first_token

EQUALLY_LONG = ["the film is good.", "the cast is dull."]


@pytest.fixture
def classifier(backbone):
    return new_classifier(backbone)


def test_fgm_averages_the_clean_loss_and_one_pgd_step(classifier):
    one_step, step = PGD(steps=1, alpha=0.15, sigma=0), new_step(classifier, scale=2)
    both = gradient(Baseline(), step) + gradient(one_step, step)
    assert_close(gradient(FGM(), step), both / 2)
    assert deltas(FGM(), step)[-1].norm(dim=(1, 2)).tolist() == pytest.approx([0.3, 0.3])


def test_fgsm_moves_every_real_entry_by_epsilon_for_this_width(classifier):
    step = new_step(classifier, scale=2, extra_padding=2)
    size = 0.001 * 2 * math.sqrt(768 / 16)
    expected = size * step.gradient_at(step.zero_delta()).sign()
    assert_close(deltas(FGSM(), step)[-1], expected)
    assert_close(expected.abs(), size * step.mask.expand_as(expected))


def test_freeat_with_no_perturbation_is_several_baseline_steps(backbone):
    def descended(method, batches):
        classifier = new_classifier(backbone)
        optimiser = torch.optim.SGD(classifier.parameters(), 0.1)
        step = new_step(
            classifier, apply_gradients=lambda: (optimiser.step(), optimiser.zero_grad())
        )
        for _ in range(batches):
            method.train_step(step)
            step.update()
        return list(classifier.parameters())

    assert_close(descended(FreeAT(steps=3, alpha=0, sigma=0), 1), descended(Baseline(), 3))


def test_freeat_climbs_as_freelb_does_while_the_weights_stand_still(classifier):
    step = new_step(classifier)
    assert_close(deltas(FreeAT(steps=3), step), deltas(FreeLB(steps=3), step))


def test_infobert_anchors_are_the_middle_ranks_of_real_tokens():
    torch.manual_seed(0)
    real = torch.arange(40) < torch.arange(1, 41).unsqueeze(1)
    slopes = torch.rand(40, 40, 3) * real.unsqueeze(-1)
    for count, (own, found) in enumerate(zip(slopes, anchors(slopes, real), strict=True), 1):
        ranked = own[:count].norm(dim=-1).argsort()
        expected = ranked[math.ceil(count / 2) : math.ceil(9 * count / 10)]
        assert found.nonzero().flatten().tolist() == sorted(expected.tolist())


def test_infobert_s_information_is_at_most_the_log_of_the_group():
    def critic(pairs):
        return 50 * (pairs[..., :8] * pairs[..., 8:]).sum(dim=-1, keepdim=True)

    tokens = torch.eye(8)
    assert float(information(critic, tokens, tokens, 4)) == pytest.approx(math.log(4))
    assert float(information(critic, tokens, torch.ones(8, 8), 4)) == pytest.approx(0, abs=1e-5)
    assert float(information(critic, tokens[:0], tokens[:0], 4)) == 0


def test_infobert_s_bottleneck_is_the_tokens_variance():
    torch.manual_seed(0)
    assert float(spread(3 * torch.randn(20_000, 2))) == pytest.approx(2 * 9, rel=0.05)


def test_infobert_trains_its_critic(classifier):
    classifier, _ = prepared(InfoBERT(), classifier)
    InfoBERT().train_step(new_step(classifier))
    assert take_gradient(classifier.module).abs().max() > 0


@pytest.mark.parametrize("depth", [1, 2])
def test_mixing_with_itself_or_at_full_weight_gives_the_plain_logits(depth, classifier):
    same, swapped = torch.tensor([0, 1]), torch.tensor([1, 0])
    with last_layer_on_first_token(classifier.model):
        assert_close(*mixed_logits(new_step(classifier), same, 0.3, depth))
        step = new_step(classifier, EQUALLY_LONG)
        assert_close(*mixed_logits(step, swapped, 1, depth))
        plain, mixed = mixed_logits(step, swapped, 0, depth)
        assert_close(mixed, plain[swapped])
        _, halves = mixed_logits(new_step(classifier), swapped, 0.5, depth)
        assert_close(halves[0], halves[1])  # under the union of their masks


def test_smoothed_targets_and_their_loss():
    logits, labels = torch.tensor([[2.0, 0, -1], [0, 1, 3]]), torch.tensor([0, 1])
    smoothed = Objective(0.3)
    assert_close(smoothed.targets(logits, labels), torch.tensor([[0.8, 0.1, 0.1], [0.1, 0.8, 0.1]]))
    assert_close(
        smoothed.loss(logits, labels, defaultdict(list)),
        cross_entropy(logits, labels, label_smoothing=0.3),
    )
    lowest = Objective(0.3, smooths_to_lowest=True).targets(logits, labels)
    assert_close(lowest, torch.tensor([[0.7, 0, 0.3], [0.3, 0.7, 0]]))


def test_flooding_reverses_the_gradient_only_below_its_level(backbone):
    plain = model_gradient(Baseline(), new_classifier(backbone))
    assert_close(model_gradient(Flooding(level=5), new_classifier(backbone)), -plain)
    assert_close(model_gradient(Flooding(level=0.01), new_classifier(backbone)), plain)


@pytest.mark.parametrize("objective", [Objective(smoothing=0.99), Objective(flood_level=5)])
@pytest.mark.parametrize("method", [FGM(), PGD(), FreeLB()], ids=repr)
def test_an_ascent_makes_the_model_wrong_whatever_the_objective(method, objective, classifier):
    labels = new_step(classifier).logits().argmax(dim=1).tolist()  # surer than the smoothed target
    assert_close(
        deltas(method, new_step(classifier, labels=labels, objective=objective)),
        deltas(method, new_step(classifier, labels=labels)),
    )


def test_temperature_divides_the_logits_in_training_and_at_inference(classifier):
    plain = new_step(classifier).logits()
    step = new_step(Temperature().prepare(classifier, None))
    assert_close(step.loss(), cross_entropy(plain / 10, step.labels))
    assert_close(torch.from_numpy(classifier.logits(step.texts)), plain.detach() / 10)
