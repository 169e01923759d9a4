"""The `[model]` keys that shape a training, and the warm-up of a perturbation."""

import math
import random
from dataclasses import dataclass, replace
from functools import partial

import pytest
import torch
import transformers
from torch.testing import assert_close

from support.reviews import reviews
from support.steps import model_gradient, new_classifier, new_step
from textsiege.defenders.base import Baseline, Defender, LabelledTexts, PerturbationWarmup, Training
from textsiege.defenders.methods.adversarial_training import PGD, FreeLB
from textsiege.defenders.snapshots import Snapshots
from textsiege.defenders.training_loop import (
    adam_w,
    epoch_batches,
    make_schedule,
    next_strength,
    train,
)
from textsiege.tasks.classification.task import Classification
from textsiege.tasks.defender_kinds import DEFENDERS
from textsiege.victims.transformer import precision

EXAMPLES = LabelledTexts(*zip(*reviews(32), strict=True))
FAST = {"batching": "packed", "precision": "bfloat16", "warmup": 0.25, "schedule": "linear"}


def fit(method, backbone, options=None, **settings):
    training = Training(str(backbone), epochs=2, batch_size=8, learning_rate=0.01, **settings)
    task = Classification(("no", "yes"))
    data = {"examples": EXAMPLES, "validation": EXAMPLES}
    return train(method, training, task=task, seed=0, **data, **options or {})[0]


def rates(schedule_for):
    optimiser = adam_w([torch.nn.Parameter(torch.ones(2, 2))], 0.5, 0)
    schedule = schedule_for(optimiser)
    found = []
    for _ in range(20):
        found.append(schedule.get_last_lr()[0])
        optimiser.step()
        schedule.step()
    return found


@pytest.mark.parametrize(("warmup", "rising"), [(0, 0), (0.12, 3), (1, 20)])
@pytest.mark.parametrize("name", ["cosine", "linear", "constant"])
def test_a_schedule_is_that_of_transformers(name, warmup, rising):
    training = Training(schedule=name, warmup=warmup)
    their_name = name.replace("constant", "constant_with_warmup")
    theirs = partial(
        transformers.get_scheduler, their_name, num_warmup_steps=rising, num_training_steps=20
    )
    assert rates(lambda optimiser: make_schedule(optimiser, training, 20)) == pytest.approx(
        rates(theirs)
    )


@dataclass(frozen=True)
class Still(Defender):
    def train_step(self, step):
        loss = step.loss()
        step.model.zero_grad()  # as many a plug-in does
        (0 * loss).backward()


def test_weight_decay_shrinks_only_the_matrices(backbones):
    before, after = (
        fit(Still(), backbones["bert"], weight_decay=decay, schedule="constant", batching="packed")
        for decay in (0, 2)
    )
    for old, new in zip(before.parameters(), after.parameters(), strict=True):
        torch.testing.assert_close(new, old * (0.98**8 if old.ndim > 1 else 1))


def test_a_layer_that_a_plug_in_puts_in_runs_although_packing_is_the_default(backbones):
    calls = []

    class Counting(Defender):
        module_predicts = False

        def build(self, model):
            layer = model.bert.encoder.layer[0]

            class Counted(type(layer)):
                def forward(self, *args, **kwargs):
                    calls.append(self.training)
                    return super().forward(*args, **kwargs)

            layer.__class__ = Counted

    fit(Counting(), backbones["bert"])
    assert calls.count(True) == 8


def test_packed_batches_are_drawn_without_regard_to_length():
    def batches(lengths):
        return list(epoch_batches(lengths, 2, Training(batching="packed"), random.Random(0)))

    found = batches(list(range(70)))
    assert found == batches([1] * 70)
    assert list(map(len, found)) == [32, 32, 6] * 2
    assert sorted(number for batch in found[:3] for number in batch) == list(range(70))


def test_a_stopped_training_resumes_to_the_same_weights(backbones, tmp_path):
    def stop(done, total):
        if done == 3:
            raise KeyboardInterrupt

    trained = partial(fit, FreeLB(steps=2), backbones["bert"], **FAST)
    with pytest.raises(KeyboardInterrupt):
        trained({"progress": stop, "snapshots": Snapshots(tmp_path / "state", always=True)})
    updates = []
    saved = Snapshots(tmp_path / "state")
    resumed = trained({"snapshots": saved, "progress": lambda done, _: updates.append(done)})
    assert updates[0] == 4
    torch.testing.assert_close(resumed.state_dict(), trained().state_dict(), rtol=0, atol=0)
    assert resumed.table.dtype == torch.float32


@pytest.mark.parametrize(("key", "value"), (FAST | {"batching": "by-length"}).items())
def test_each_key_changes_the_weights(key, value, backbones):
    plain, changed = (fit(Baseline(), backbones["bert"], **each) for each in ({}, {key: value}))
    assert not torch.equal(plain.table, changed.table)


@pytest.mark.parametrize("packed", [False, True])
def test_an_ascent_computes_no_gradient_of_a_weight(packed, backbones):
    step = new_step(new_classifier(backbones["bert"]))

    def products(work):
        passes = step.classifier.training_mode(packed=packed, in_bfloat16=False)
        with passes, torch.profiler.profile() as profile:
            work(step.zero_delta())
        return sum(event.name in ("aten::mm", "aten::addmm") for event in profile.events())

    forward = products(step.logits)
    assert (products(step.gradient_at), products(step.backward_at)) == (2 * forward, 3 * forward)


# InfoBERT adds other losses, Stabilizer trains no model, and FreeAT updates within a step.
PLAIN_AT_ZERO = [
    kind
    for kind, method in DEFENDERS.items()
    if issubclass(method, PerturbationWarmup) and kind not in ("infobert", "stabilizer", "freeat")
]


def test_the_constant_loss_is_the_labels_entropy(backbones):
    constant_loss = new_classifier(backbones["bert"]).constant_loss
    assert constant_loss([""] * 4, [0, 1, 2, 3]) == pytest.approx(math.log(4))
    assert constant_loss([""] * 4, [0, 0, 0, 1]) == pytest.approx(0.5623, abs=1e-4)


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


@pytest.mark.long
def test_a_perturbation_that_stops_a_model_from_learning_does_not_when_eased_in(pretrained):
    examples, held_out = (LabelledTexts(*zip(*reviews(n, seed=n), strict=True)) for n in (320, 100))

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


@pytest.mark.parametrize(
    ("method", "settings", "is_native", "width", "expected"),
    [
        (PGD(steps=1), {}, True, 1, "bfloat16"),
        (PGD(steps=1), {}, False, 1, "float32"),
        (PGD(steps=1), {}, True, 256, "float32"),  # the model is narrower
        (PGD(steps=1), {"batching": "by-length"}, True, 1, "float32"),
        (PGD(steps=1), {"precision": "float32"}, True, 1, "float32"),
        (Still(), {}, True, 1, "float32"),  # a plug-in
    ],
)
def test_by_default_bfloat16_is_used_where_it_gains(
    method, settings, is_native, width, expected, backbones, monkeypatch
):
    monkeypatch.setattr(precision, "has_bfloat16", lambda device: is_native)
    monkeypatch.setattr(precision, "MIN_WIDTH", width)
    found = fit(method, backbones["bert"], **settings)
    named = fit(method, backbones["bert"], **settings | {"precision": expected})
    assert_close(found.state_dict(), named.state_dict(), rtol=0, atol=0)
    other = {"float32": "bfloat16", "bfloat16": "float32"}[expected]
    if not isinstance(method, Still):
        assert not fit(method, backbones["bert"], **settings | {"precision": other}).table.equal(
            found.table
        )
