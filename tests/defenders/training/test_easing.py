import math
import random
from dataclasses import replace

import pytest
from torch.testing import assert_close

from support.reviews import reviews
from support.steps import model_gradient, new_classifier
from textsiege.defenders.base import Baseline, Labelled, PerturbationWarmup, Training
from textsiege.defenders.methods.adversarial_training import PGD
from textsiege.defenders.model.heads import SEQUENCE
from textsiege.defenders.registry import DEFENDERS
from textsiege.defenders.training_loop import next_strength, train
from textsiege.tasks.classification.task import Classification

# InfoBERT adds other losses, Stabilizer trains no model, and FreeAT updates within a step.
PLAIN_AT_ZERO = [
    kind
    for kind, method in DEFENDERS.items()
    if issubclass(method, PerturbationWarmup) and kind not in ("infobert", "stabilizer", "freeat")
]


def test_the_constant_loss_is_the_labels_entropy():
    assert SEQUENCE.constant_loss([""] * 4, [0, 1, 2, 3]) == pytest.approx(math.log(4))
    assert SEQUENCE.constant_loss([""] * 4, [0, 0, 0, 1]) == pytest.approx(0.5623, abs=1e-4)


def test_the_strength_never_grows_while_the_model_does_no_better_than_a_constant():
    rng = random.Random(0)
    for _ in range(200):
        strength, constant = rng.random(), rng.uniform(0.1, 3)
        assert 0 <= next_strength(strength, constant * rng.uniform(1, 9), constant) < strength
        assert strength < next_strength(strength, constant * rng.uniform(0, 0.9), constant) <= 1


@pytest.mark.parametrize("kind", PLAIN_AT_ZERO)
def test_at_no_strength_a_step_is_the_baseline_s(kind, backbones):
    def gradient(method, strength):
        return model_gradient(method, new_classifier(backbones["bert"]), strength=strength)

    plain = gradient(Baseline(), 1)
    assert_close(gradient(DEFENDERS[kind](), 0), plain)
    assert not gradient(DEFENDERS[kind](), 1).allclose(plain)


def test_a_perturbation_that_stops_a_model_from_learning_does_not_when_eased_in(pretrained):
    examples, held_out = (Labelled(*zip(*reviews(n, seed=n), strict=True)) for n in (320, 100))

    def accuracy(method):
        classifier, _ = train(
            method,
            Training(str(pretrained), epochs=3, batch_size=16, learning_rate=5e-4),
            task=Classification(("negative", "positive")),
            examples=examples,
            validation=examples,
            seed=0,
        )
        return (classifier.logits(held_out.texts).argmax(axis=1) == held_out.labels).mean()

    strong = PGD(steps=2, alpha=2)
    assert accuracy(replace(strong, ease_in=False)) < 0.7
    assert accuracy(strong) > 0.9
