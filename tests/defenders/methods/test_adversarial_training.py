"""Adversarial training on embeddings, InfoBERT, MixADA and the losses, by their identities."""

import math
import weakref
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

import pytest
import torch
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

from support.steps import (
    PAIRS,
    TEXTS,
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
from textsiege.defenders.methods.adversarial_training import (
    FGM,
    FGSM,
    PGD,
    TAVAT,
    FreeAT,
    FreeLB,
    FreeLBPlusPlus,
    distance_scale,
    favour_largest_token,
)
from textsiege.defenders.methods.infobert import InfoBERT, anchors, information, spread
from textsiege.defenders.methods.losses import Flooding, Temperature
from textsiege.defenders.step import Objective
from textsiege.victims.transformer.architectures import last_layer_on_first_token

each_method = pytest.mark.parametrize(
    "method", [PGD(steps=3), FreeLB(steps=3), FreeLBPlusPlus(steps=4), TAVAT(steps=3)], ids=repr
)


@pytest.fixture
def classifier(backbone):
    return new_classifier(backbone)


def sizes(delta):
    return delta.flatten(1).norm(dim=1)


@pytest.mark.parametrize("texts", [TEXTS, PAIRS], ids=["single", "pair"])
@pytest.mark.parametrize(
    "method",
    [
        Baseline(),
        PGD(steps=0, sigma=0),
        PGD(alpha=0, sigma=0),
        FreeLB(steps=1, sigma=0),
        FreeLB(steps=4, alpha=0, sigma=0),
        TAVAT(steps=1, sigma=0),
    ],
    ids=repr,
)
def test_with_no_perturbation_the_gradient_is_plain_transformers(method, texts, classifier):
    inputs = classifier.tokenizer(texts, padding=True, return_tensors="pt")
    classifier.model(**inputs, labels=torch.tensor([1, 0])).loss.backward()
    assert_close(take_gradient(classifier), gradient(method, new_step(classifier, texts)))


@each_method
def test_padding_is_never_perturbed_and_changes_nothing(method, classifier):
    padded = new_step(classifier, extra_padding=5)
    for delta in deltas(method, padded):
        assert delta[padded.batch.mask == 0].abs().max() == 0 < delta.abs().max()
    classifier.zero_grad()
    quiet = replace(method, sigma=0)
    assert_close(
        gradient(quiet, new_step(classifier)),
        gradient(quiet, new_step(classifier, extra_padding=5)),
    )


@each_method
def test_an_example_is_perturbed_alike_alone_and_in_a_batch(method, classifier):
    quiet = replace(method, sigma=0)
    [alone] = deltas(quiet, new_step(classifier, TEXTS[:1], [1]))[-1]
    assert_close(deltas(quiet, new_step(classifier))[-1][0, : len(alone)], alone)


@each_method
def test_the_bound_holds_after_every_ascent_and_scales_with_the_backbone(method, classifier):
    found = deltas(replace(method, alpha=1, epsilon=0.1), new_step(classifier, scale=2))
    for delta in found[1:]:
        assert_close(sizes(delta), torch.full((2,), 0.2).double())


@pytest.mark.parametrize("method", [PGD(alpha=0.001), FreeLB(alpha=0.001)], ids=repr)
def test_each_ascent_moves_by_alpha_and_raises_the_loss(method, classifier):
    step = new_step(classifier)
    for before, after in pairwise(deltas(method, step)):
        assert_close(sizes(after - before), torch.full((2,), 0.001).double())
        assert step.loss(after) > step.loss(before)


def test_the_first_noise_has_norm_sigma_over_root_three(classifier):
    torch.manual_seed(0)
    noise = torch.stack([sizes(PGD(sigma=0.6).start(new_step(classifier))) for _ in range(50)])
    assert noise.mean(dim=0).tolist() == pytest.approx([0.6 / 3**0.5] * 2, rel=0.03)


@each_method
def test_the_embedding_table_trains(method, classifier):
    method.train_step(new_step(classifier))
    assert classifier.table.grad.abs().max() > 0


def test_pgd_makes_k_plus_one_passes_and_only_the_last_trains(classifier):
    step = new_step(classifier)
    found = deltas(PGD(steps=3), step)
    trained = take_gradient(classifier)
    step.loss(found[-1]).backward()
    assert len(found) == 4
    assert_close(trained, take_gradient(classifier))


def test_one_pgd_step_is_the_fast_gradient_method(classifier):
    step = new_step(classifier)
    embeddings = classifier.table[step.batch.ids].detach().requires_grad_()
    classifier.model(
        inputs_embeds=embeddings, attention_mask=step.batch.mask, labels=step.labels
    ).loss.backward()
    expected = 0.15 * embeddings.grad / sizes(embeddings.grad).view(-1, 1, 1)
    assert_close(deltas(PGD(steps=1, alpha=0.15, sigma=0), step)[-1], expected)


@pytest.mark.parametrize("method", [FreeLB(steps=3), TAVAT(steps=3)], ids=repr)
def test_the_gradient_is_the_mean_over_k_points(method, classifier):
    step = new_step(classifier)
    found = deltas(method, step)
    trained, separate = take_gradient(classifier), []
    for delta in found:
        step.loss(delta).backward()
        separate.append(take_gradient(classifier))
    assert len(found) == 3
    assert_close(trained, torch.stack(separate).mean(dim=0))


@pytest.mark.parametrize("same", [True, False])
def test_freelb_can_reuse_one_dropout_mask(same, classifier):
    logits = []
    classifier.train().register_forward_hook(lambda _, __, output: logits.append(output))
    FreeLB(steps=3, alpha=0, same_dropout=same).train_step(new_step(classifier))
    assert [torch.equal(logits[0], each) for each in logits[1:]] == [same, same]


def test_freelb_plus_plus_is_freelb_with_a_bound_out_of_reach(classifier):
    unbounded = gradient(FreeLBPlusPlus(steps=6), new_step(classifier))
    assert_close(unbounded, gradient(FreeLB(steps=6), new_step(classifier)))
    assert_close(unbounded, gradient(FreeLB(steps=6, epsilon=0.21), new_step(classifier)))


def test_freelb_keeps_no_earlier_pass_alive(classifier):
    passes, alive = [], []

    def count(_, args):
        alive.append(sum(earlier() is not None for earlier in passes))
        passes.append(weakref.ref(args[1]))

    classifier.register_forward_pre_hook(count)
    FreeLBPlusPlus(steps=12).train_step(new_step(classifier))
    assert alive == [0] * 12


def test_tavat_rewrites_only_the_rows_of_real_tokens(classifier):
    before = torch.rand_like(classifier.table) / 100
    step = new_step(classifier, state={"token_perturbations": before.clone()})
    TAVAT().train_step(step)
    changed = (step.state["token_perturbations"] != before).any(dim=1).nonzero().flatten()
    assert changed.tolist() == step.batch.ids[step.batch.mask == 1].unique().tolist()


def test_tavat_stores_the_mean_over_a_tokens_positions(classifier):
    step = new_step(classifier)
    slope = step.gradient_at(step.zero_delta())
    TAVAT(steps=1, sigma=0, alpha=0.01, epsilon=100).train_step(step)
    starts = 0.01 * torch.nn.functional.normalize(slope[:, 0], dim=-1)  # one token starts both
    assert_close(step.state["token_perturbations"][step.batch.ids[0, 0]], starts.mean(dim=0))


def test_tavat_keeps_the_largest_token_and_shrinks_the_rest():
    eta = torch.tensor([[[3.0, 4.0], [0.0, 1.0], [0.0, 0.0]]])
    assert_close(favour_largest_token(eta), torch.tensor([[[3.0, 4.0], [0.0, 0.2], [0.0, 0.0]]]))


def test_the_distance_scale_ignores_a_shared_offset():
    table = torch.tensor([[2.088, 7.0], [-2.088, 7.0]])
    assert distance_scale(table) == pytest.approx(2)


EQUALLY_LONG = ["the film is good.", "the cast is dull."]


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
            step.apply_gradients()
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
