"""The `[model]` keys that shape a training."""

import random
from dataclasses import dataclass
from functools import partial

import pytest
import torch
import transformers

from support.reviews import reviews
from support.steps import new_classifier, new_step
from textsiege.defenders.base import Baseline, Defender, Labelled, Training
from textsiege.defenders.methods.adversarial_training import FreeLB
from textsiege.defenders.snapshots import Snapshots
from textsiege.defenders.training_loop import adam_w, epoch_batches, make_schedule, train
from textsiege.tasks.classification.task import Classification

EXAMPLES = Labelled(*zip(*reviews(32), strict=True))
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


@pytest.mark.parametrize("key", FAST)
def test_each_key_changes_the_weights(key, backbones):
    plain, changed = (fit(Baseline(), backbones["bert"], **each) for each in ({}, {key: FAST[key]}))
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
