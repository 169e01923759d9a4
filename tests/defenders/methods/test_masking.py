"""RSMI, and RanMASK's certificate."""

import random
from itertools import combinations

import numpy as np
import pytest
import torch
from scipy.special import softmax
from scipy.stats import binomtest

from support.steps import TEXTS, new_classifier, new_step
from textsiege.defenders.methods.rsmi import RSMI
from textsiege.defenders.methods.smoothing import RanMASK, certified_radius
from textsiege.victims.randomised import SmoothedVictim
from textsiege.victims.transformer.architectures import encoder_layers
from textsiege.victims.transformer.gradients import saliencies
from textsiege.victims.transformer.loading import from_backbone


@pytest.fixture
def classifier(backbone):
    return new_classifier(backbone)


def plain_saliency(classifier, text, label=None):
    ids = classifier.tokenizer([text], return_tensors="pt")["input_ids"]
    embeddings = classifier.table[ids].detach().requires_grad_()
    logits = classifier.model(inputs_embeds=embeddings).logits
    target = logits.argmax(dim=1) if label is None else torch.tensor([label])
    loss = torch.nn.functional.cross_entropy(logits, target)
    return ids, torch.autograd.grad(loss, embeddings)[0][0].norm(dim=-1)


def masked_by_hand(classifier, text, count, label=None):
    ids, saliency = plain_saliency(classifier, text, label)
    ids[0, 1 + saliency[1:-1].topk(count).indices] = classifier.tokenizer.mask_token_id
    return ids


def test_saliency_is_in_proportion_to_the_cross_entropy_s(classifier):
    for text, found in zip(TEXTS, saliencies(classifier, classifier.read(TEXTS)), strict=True):
        expected = plain_saliency(classifier, text)[1].numpy()
        assert found / found.sum() == pytest.approx(expected / expected.sum())


@pytest.mark.parametrize(("text", "count"), list(zip(TEXTS, (1, 2), strict=True)))
def test_rsmi_masks_the_most_salient_tokens(text, count, classifier):
    victim, before = SmoothedVictim(RSMI(noise=0), classifier), classifier.table.clone()
    expected = classifier.model(masked_by_hand(classifier, text, count)).logits.softmax(dim=1)
    assert np.exp(victim.logits([text])[0]) == pytest.approx(expected[0].tolist())
    assert victim.passes == 1 + 5  # with no noise the five agree
    assert torch.equal(classifier.table, before)
    assert all(each.grad is None for each in classifier.parameters())
    batches = []
    classifier.register_forward_pre_hook(lambda _, given: batches.append(given[0]))
    RSMI().train_step(new_step(classifier, [text], [1]))
    assert torch.equal(batches[-1].ids, masked_by_hand(classifier, text, count, 1))


def test_rsmi_with_no_noise_or_masks_is_its_classifier(classifier):
    found = SmoothedVictim(RSMI(noise=0, masks=0), classifier).logits(TEXTS)
    assert np.exp(found) == pytest.approx(softmax(classifier.logits(TEXTS), axis=1))


@pytest.mark.parametrize("layers", [1, 2])
def test_rsmi_s_noise_lands_where_the_training_s_does(layers, backbone):

    classifier = from_backbone(backbone, ("no", "yes"), 64, layers).double().eval()
    method, [row] = RSMI(masks=0, first_draws=1), classifier.read(TEXTS[:1])
    noise = method._noise(classifier, 0, [row._replace(noise_seed=(7, 0))])
    assert float(noise.std()) == pytest.approx(0.2, rel=0.25)
    found = SmoothedVictim(method, classifier).drawn([(TEXTS[1], 7, True), (TEXTS[0], 7, True)])
    end = encoder_layers(classifier.model).layers[0].output_norm
    with end.register_forward_hook(lambda _, __, states: states + noise):
        expected = classifier.model(torch.tensor([row.ids])).logits.log_softmax(dim=1)
    assert found[1] == pytest.approx(expected[0].tolist())


def test_rsmi_takes_fifty_more_draws_only_when_the_five_disagree(classifier):
    classifier.model.classifier.requires_grad_(False)
    [*classifier.model.classifier.parameters()][-1].sub_(torch.tensor(classifier.logits(TEXTS)[1]))
    victim, passes = SmoothedVictim(RSMI(noise=1), classifier), set()
    for seed in range(60):
        if len(passes) > 1:
            break
        victim.passes = 0
        victim.drawn([(TEXTS[1], seed, True)])
        passes.add(victim.passes)
    assert passes == {6, 56}


def test_the_radius_is_the_largest_that_counting_all_masks_allows():
    rng = random.Random(0)
    for _ in range(200):
        words = rng.randint(2, 12)
        kept, votes = rng.randint(1, min(3, words)), rng.randint(40, 100)
        share = binomtest(votes, 100, alternative="greater").proportion_ci(0.95).low
        masks = list(combinations(range(words), kept))
        swayed = [np.mean([min(mask) < n for mask in masks]) for n in range(words + 1)]
        held = [n for n, each in enumerate(swayed) if share - each > 0.5]
        assert certified_radius(votes, 100, words, kept) == max(held, default=None)


def test_the_radius_never_falls_as_the_votes_rise():
    radii = [certified_radius(votes, 500, 40, 4) for votes in range(501)]
    assert radii[:260] == [None] * 260
    assert radii[280:] == sorted(radii[280:])
    assert radii[-1] == 6  # C(34, 4) / C(40, 4) is 0.5074, and the bound on the share 0.994


def test_a_certified_vote_survives_the_worst_replacements():
    class FooledByOneWord:
        device = torch.device("cpu")
        tokenizer = type("Tokenizer", (), {"mask_token": "#"})

        def logits(self, texts):
            return np.eye(2)[[int("poison" in text) for text in texts]]

    method, words = RanMASK(mask_rate=0.9, draws=20_001), ["fine"] * 20
    radius = method.certificate(FooledByOneWord(), " ".join(words), 0, " ".join(words), 0)["radius"]
    poisoned = [" ".join(["poison"] * n + words[n:]) for n in (radius, radius + 1)]
    assert SmoothedVictim(method, FooledByOneWord()).logits(poisoned).argmax(1).tolist() == [0, 1]
